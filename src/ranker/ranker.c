#include "ranker/exclusions.h"

#include "retrievers/links/serve.h"
#include "retrievers/tokens/serve.h"

static const Float8 first_feature = {1};
static const Network trend = {GROUP_BIT(GROUP_item_counts),
                              .linear = {[GROUP_item_counts] = &first_feature}};

static size_t align_to_cache_line(size_t bytes)
{
    return bytes + -bytes % CACHE_LINE;
}

Ranker *ranker_new(const RankerModel *model)
{
    size_t offsets[RETRIEVER_COUNT + 1] = {align_to_cache_line(sizeof(Ranker))};

    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        offsets[id + 1] = offsets[id] + align_to_cache_line(retrievers[id]->state_bytes);

    char *allocation = NEW(char, offsets[RETRIEVER_COUNT] + CACHE_LINE);
    Ranker *ranker = (Ranker *)(allocation + -(uintptr_t)allocation % CACHE_LINE);

    ranker->allocation = allocation;
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        ranker->states[id] = (char *)ranker + offsets[id];
    ranker->item_capacity = model->shape.items;
    ranker->token_capacity = model->tokens.of_item.columns;
    ranker->filter = item_filter_new(ranker->item_capacity);
    ranker->slots = NEW(uint16_t, (size_t)ranker->item_capacity +
                                      MAX(ranker->item_capacity, ranker->token_capacity));
    ranker->item_sums = (ItemSum *)ranker->slots;
    ranker->token_slots = ranker->slots + ranker->item_capacity;
    ranker_set_model(ranker, model);
    return ranker;
}

void ranker_free(Ranker *ranker)
{
    item_filter_free(&ranker->filter);
    host_free(ranker->slots);
    host_free(ranker->allocation);
}

bool ranker_has_capacity(const Ranker *ranker, const RankerModel *model)
{
    return model->shape.items <= ranker->item_capacity &&
           model->tokens.of_item.columns <= ranker->token_capacity;
}

void ranker_set_model(Ranker *ranker, const RankerModel *model)
{
    ranker->model = *model;
    ranker->configuration = get_configuration(&model->constants);
    ranker->filter.items = model->shape.items;
}

static void prepare_retrievers(Ranker *ranker, const UserContext *context)
{
    for (RetrieverId id = 0; id < RETRIEVER_COUNT; id++)
        if (retrievers[id]->prepare_query)
            retrievers[id]->prepare_query(ranker, context);
}

void ranker_prepare_query(Ranker *ranker, const UserContext *context)
{
    build_profile(&ranker->profile, &ranker->model, context, ranker->slots);
    prepare_retrievers(ranker, context);
}

static bool is_profile_anonymous(const Ranker *ranker)
{
    return ranker->configuration->uses_noisy_events
               ? ranker->profile.count == 0
               : ranker->profile.weight_sums[WEIGH_EVENLY] == 0;
}

/* The retrievers skip what only a network reads, so this precedes prepare_retrievers. */
static void select_network(Ranker *ranker)
{
    const Configuration *configuration = ranker->configuration;

    ranker->is_anonymous = is_profile_anonymous(ranker);
    if (ranker->is_anonymous && ranker->model.constants.trend_for_anonymous_users)
        ranker->network = &trend;
    else
        ranker->network =
            configuration->fixed_network ? configuration->fixed_network : &ranker->model.network;
}

void ranker_set_user(Ranker *ranker, const UserContext *context)
{
    block_basket_and_rejections(ranker, context, nullptr);
    build_profile(&ranker->profile, &ranker->model, context, ranker->slots);
    select_network(ranker);
    prepare_retrievers(ranker, context);
}

void ranker_apply_exclusions(Ranker *ranker, const UserContext *context, Exclusion exclusion,
                             const ColumnIndex *variants)
{
    block_basket_and_rejections(ranker, context, variants);
    build_profile(&ranker->profile, &ranker->model, context, ranker->slots);
    block_purchases(ranker, context, exclusion, variants);
}

void ranker_begin_scoring(Ranker *ranker, const UserContext *context)
{
    UserContext scored = get_scoring_context(context);

    if (context->is_exclusion_only)
        build_profile(&ranker->profile, &ranker->model, &scored, ranker->slots);
    select_network(ranker);
    prepare_retrievers(ranker, &scored);
}

void ranker_begin_list(Ranker *ranker, const UserContext *context, const Restrictions *restrictions)
{
    item_filter_set(&ranker->filter, context, restrictions);
    block_products(ranker, restrictions->variants, restrictions->hidden);
    ranker_apply_exclusions(ranker, context, restrictions->exclusion, restrictions->variants);
    ranker_begin_scoring(ranker, context);
}

bool ranker_set_item(Ranker *ranker, uint32_t item)
{
    const RankerModel *model = &ranker->model;
    UserContext context = {.user = NO_USER, .basket = {&item, 1}};

    block_basket_and_rejections(ranker, &context, nullptr);
    build_profile(&ranker->profile, model, &context, ranker->slots);
    ranker->is_anonymous = is_profile_anonymous(ranker);
    ranker->network = nullptr;
    prepare_retrievers(ranker, &context);

    /* Without a graph there are no links to tell by. */
    return !(ranker->configuration->retrievers & RETRIEVER_BIT(RETRIEVER_links)) ||
           !model->links.graphs[GRAPH_TOUCHED].start || get_link_state(ranker)->linked_count > 0 ||
           get_token_state(ranker)->token_count > 0;
}
