#include "format/ranker_weights.h"

#include <math.h>
#include <string.h>

#include "util/host.h"

#define FIELD(name) offsetof(RankerConstants, name), sizeof(((RankerConstants *)0)->name)

/* A constant that a stored model lacks is zero, so a new one must mean the old behavior by it. */
static const struct {
    const char *name;
    size_t offset;
    size_t size;
} constant_table[] = {
    {"constant.moment", FIELD(short_time_scale)},
    {"constant.pause", FIELD(medium_time_scale)},
    {"constant.season", FIELD(long_time_scale)},
    {"constant.learned", FIELD(learned)},
    {"constant.sight", FIELD(max_history_events)},
    {"constant.breadth", FIELD(link_candidate_count)},
    {"constant.links", FIELD(links)},
    {"constant.reach", FIELD(max_links_visited)},
    {"constant.noisy", FIELD(noisy)},
    {"constant.no_interest", FIELD(no_interest)},
    {"constant.rejections", FIELD(rejections)},
    {"constant.behavior_class", FIELD(behavior_class)},
    {"constant.behavior_lane", FIELD(behavior_feature_index)},
    {"constant.calibration", FIELD(calibration)},
    {"constant.stored_user_vectors", FIELD(stored_user_vectors)},
    {"constant.unlinked_own_items", FIELD(unlinked_own_items)},
    {"constant.trend_for_strangers", FIELD(trend_for_anonymous_users)},
    {"constant.strict_reasons", FIELD(strict_reasons)},
    {"constant.likeness_by_attributes", FIELD(likeness_by_attributes)},
    {"constant.fades_later_trends", FIELD(fades_later_trends)},
};

#define GROUP_STORED_NAME(name, stored_name, subject) stored_name,

static const char *const group_names[] = {FEATURE_GROUPS(GROUP_STORED_NAME)};

/* The array "network.shape". The arrays "linear.NAME" list the groups that it counts. */
typedef struct {
    uint32_t group_count;
    uint32_t features_per_group;
    uint32_t hidden_units; /* 0 without a hidden layer */
} NetworkShape;

static ArchiveName get_weights_name(const char *layer, FeatureGroup group)
{
    return group < GROUP_BEHAVIOR ? archive_name("%s.%s", layer, group_names[group])
                                  : archive_name("%s.behavior.%d", layer, group - GROUP_BEHAVIOR);
}

static NetworkShape get_network_shape(const Network *network)
{
    return (NetworkShape){(uint32_t)__builtin_popcountg(network->groups), SIMD_WIDTH,
                          network->block_count * HIDDEN_UNITS};
}

void ranker_weights_put(FILE *file, const RankerConstants *constants, const Network *network)
{
    NetworkShape shape = get_network_shape(network);

    for (size_t n = 0; n < LENGTH(constant_table); n++)
        archive_put(file, constant_table[n].name,
                    (const char *)constants + constant_table[n].offset, constant_table[n].size, 1);
    archive_put(file, "network.shape", &shape, sizeof shape, 1);
    for (FeatureGroup group = 0; group < GROUP_COUNT; group++) {
        archive_put_optional(file, get_weights_name("linear", group).text, network->linear[group],
                             sizeof(Float8), 1);
        archive_put_optional(file, get_weights_name("hidden", group).text, network->hidden[group],
                             sizeof(HiddenWeights), network->block_count);
    }
    archive_put_optional(file, "network.bias", network->bias, sizeof(float), shape.hidden_units);
    archive_put_optional(file, "network.output", network->output, sizeof(float),
                         shape.hidden_units);
}

/* Format 1 stores two structs, and fixes the other constants. */
static void view_format_1(const Archive *archive, RankerConstants *constants, Network *network)
{
    static const FeatureGroup groups[] = {
        GROUP_affinity,        GROUP_link_strength,       GROUP_link_sum,
        GROUP_link_recent_sum, GROUP_link_recent_largest, GROUP_bought_links,
        GROUP_two_hop_links,   GROUP_own_weights,         GROUP_own_classes,
        GROUP_item_counts,     GROUP_user_weights};
    const struct {
        double short_time_scale, medium_time_scale, long_time_scale;
        uint32_t small, unused, learned, noisy;
        uint8_t behavior_class[LIMIT_BEHAVIORS];
    } *traits = archive_exact(archive, "served.traits", sizeof *traits, 1);
    const struct {
        Float8 linear[LENGTH(groups)];
        HiddenWeights hidden[LENGTH(groups)];
        float bias[HIDDEN_UNITS], output[HIDDEN_UNITS];
    } *weights = archive_exact(archive, "served.network", sizeof *weights, 1);

    *constants = (RankerConstants){.short_time_scale = traits->short_time_scale,
                                   .medium_time_scale = traits->medium_time_scale,
                                   .long_time_scale = traits->long_time_scale,
                                   .learned = traits->learned,
                                   .max_history_events = 512,
                                   .link_candidate_count = 250,
                                   .max_links_visited = 4000,
                                   .noisy = traits->noisy,
                                   .stored_user_vectors = 1,
                                   .unlinked_own_items = traits->small,
                                   .trend_for_anonymous_users = 1};
    memcpy(constants->behavior_class, traits->behavior_class, LIMIT_BEHAVIORS);
    *network = (Network){.bias = weights->bias, .output = weights->output, .block_count = 1};
    for (size_t n = 0; n < LENGTH(groups); n++) {
        network->groups |= GROUP_BIT(groups[n]);
        network->linear[groups[n]] = &weights->linear[n];
        network->hidden[groups[n]] = &weights->hidden[n];
    }
}

/* Scoring without a part of the network would give wrong lists. */
[[noreturn]] static void raise_unsupported_shape(const NetworkShape *shape)
{
    host_fail(SQLSTATE_UNSUPPORTED, "Install the release of dpt that trained it, or a later one.",
              "this release cannot score the stored model's network (%u feature groups of %u "
              "features, %u hidden units)",
              shape->group_count, shape->features_per_group, shape->hidden_units);
}

static Network view_network(const Archive *archive)
{
    const NetworkShape *shape = archive_optional(archive, "network.shape", sizeof *shape, 1);
    /* Release 0.2.0 stored no shape, and at most one block. */
    Network network = {.block_count = shape ? shape->hidden_units / HIDDEN_UNITS
                                            : archive_has(archive, "network.bias")};
    size_t unit_count = (size_t)network.block_count * HIDDEN_UNITS;

    if (shape && (shape->features_per_group != SIMD_WIDTH || shape->hidden_units != unit_count ||
                  network.block_count > MAX_HIDDEN_BLOCKS))
        raise_unsupported_shape(shape);
    if (unit_count > 0) {
        network.bias = archive_exact(archive, "network.bias", sizeof(float), unit_count);
        network.output = archive_exact(archive, "network.output", sizeof(float), unit_count);
    }
    for (FeatureGroup group = 0; group < GROUP_COUNT; group++) {
        network.linear[group] =
            archive_optional(archive, get_weights_name("linear", group).text, sizeof(Float8), 1);
        if (!network.linear[group])
            continue;
        network.groups |= GROUP_BIT(group);
        if (unit_count > 0)
            network.hidden[group] =
                archive_optional(archive, get_weights_name("hidden", group).text,
                                 sizeof(HiddenWeights), network.block_count);
    }
    if (shape && shape->group_count != get_network_shape(&network).group_count)
        raise_unsupported_shape(shape);
    return network;
}

void ranker_weights_view(const Archive *archive, RankerConstants *constants, Network *network)
{
    /* Not by the header, which dpt_forget writes anew around the same arrays. */
    if (archive_has(archive, "served.network")) {
        view_format_1(archive, constants, network);
        return;
    }
    *constants = (RankerConstants){0};
    for (size_t n = 0; n < LENGTH(constant_table); n++) {
        const void *value =
            archive_optional(archive, constant_table[n].name, constant_table[n].size, 1);

        if (value)
            memcpy((char *)constants + constant_table[n].offset, value, constant_table[n].size);
    }
    *network = view_network(archive);
}

static bool is_duration(double time)
{
    return isfinite(time) && time > 0;
}

void ranker_weights_check(const RankerConstants *constants, const Network *network)
{
    bool valid =
        is_duration(constants->short_time_scale) && is_duration(constants->medium_time_scale) &&
        is_duration(constants->long_time_scale) &&
        constants->max_history_events <= LIMIT_HISTORY_EVENTS &&
        constants->link_candidate_count <= LIMIT_LINK_CANDIDATES &&
        constants->links <= LIMIT_LINKS && constants->max_links_visited <= LIMIT_LINKS_VISITED;

    for (size_t behavior = 0; behavior < LIMIT_BEHAVIORS; behavior++)
        valid &= constants->behavior_class[behavior] < CLASS_COUNT &&
                 constants->behavior_feature_index[behavior] < SIMD_WIDTH;
    if (!valid)
        archive_corrupt("constant");
    archive_check_floats(constants->calibration, sizeof constants->calibration);
    for (FeatureGroup group = 0; group < GROUP_COUNT; group++) {
        archive_check_floats(network->linear[group], sizeof(Float8));
        archive_check_floats(network->hidden[group], network->block_count * sizeof(HiddenWeights));
    }
    archive_check_floats(network->bias, network->block_count * sizeof(float[HIDDEN_UNITS]));
    archive_check_floats(network->output, network->block_count * sizeof(float[HIDDEN_UNITS]));
}
