#include "postgres.h"

#include "format/limits.h"
#include "pg/report/json_text.h"
#include "pg/report/set_aside.h"
#include "pg/source/behaviors.h"
#include "pg/store/parts.h"
#include "pg/store/tables.h"
#include "pg/store/workspace.h"
#include "ranker/ranker.h"

/* Each event counts under the first cause that applies. */
typedef struct {
    int64 event_count;
    int64 outlier_count;
    int64 no_interest_count;
    int64 noise_count;
} BehaviorCounts;

/* Returns the number of outlier users. */
static int64 count_events(const Names *names, const History *history, const Archive *stage1,
                          BehaviorCounts counts[LIMIT_BEHAVIORS])
{
    const uint8 *is_outlier = archive_optional(stage1, "user.outlier", 1, names->shape.users);
    const float *probabilities =
        archive_exact(stage1, "event.probability", sizeof(float), history_size(history));
    const float *threshold = archive_exact(stage1, "threshold", sizeof(float), 1);
    int64 outlier_user_count = 0;

    for (uint32 user = 0; user < names->shape.users; user++) {
        UserContext context = get_user_context(history, user);
        bool is_outlier_user = is_outlier && is_outlier[user];

        host_allow_cancel_at(user);
        outlier_user_count += is_outlier_user;
        for (const Event *event = context.events; event < context.events + context.count; event++) {
            BehaviorCounts *behavior = &counts[event->behavior];

            behavior->event_count++;
            if (is_outlier_user)
                behavior->outlier_count++;
            else if (names->negative.no_interest >> event->behavior & 1)
                behavior->no_interest_count++;
            else if (event->behavior != names->shape.target)
                behavior->noise_count += probabilities[event - history->events] < *threshold;
        }
    }
    return outlier_user_count;
}

void store_set_aside_counts(const char *model, int version, const char *directory)
{
    Archive ids = workspace_map_archive(part_path(directory, PART_IDS));
    Archive stored_history = workspace_map_archive(part_path(directory, PART_HISTORY));
    Archive stage1 = workspace_map_archive(part_path(directory, PART_STAGE1));
    Names names = part_checked_names(&ids);
    History history = part_checked_history(&stored_history, &names);
    BehaviorCounts counts[LIMIT_BEHAVIORS] = {};
    int64 outlier_user_count = count_events(&names, &history, &stage1, counts);
    List *behaviors = NIL;

    for (uint32 n = 0; n < names.behaviors.count; n++)
        behaviors = lappend(
            behaviors,
            psprintf("{\"name\": %s, \"events\": " INT64_FORMAT ", \"outliers\": " INT64_FORMAT
                     ", \"no_interest\": " INT64_FORMAT ", \"noise\": " INT64_FORMAT "}",
                     format_json_string(behavior_name(&names, n)), counts[n].event_count,
                     counts[n].outlier_count, counts[n].no_interest_count, counts[n].noise_count));
    TABLES_RUN("UPDATE dpt_private.versions SET set_aside ="
               " jsonb_build_object('outlier_users', $3::bigint, 'behaviors', $4::jsonb)"
               " WHERE model = $1 AND version = $2::int",
               model, number_text(version), number_text(outlier_user_count),
               format_json_list('[', behaviors, ']'));
}
