#include "ranker/relations.h"

#include "retrievers/links/serve.h"

/* Without a link, an item is related to the user from this affinity on. */
constexpr float MIN_RELATED_AFFINITY = 0.2f;
/* The squared cosine of two items' orders from which popularity cannot explain the overlap. */
constexpr float MIN_COMPLEMENT_OVERLAP = 0.15f;

ItemRelation get_relation(const Ranker *ranker, uint32_t row, float affinity)
{
    const LinkState *links = get_link_state(ranker);
    const Profile *profile = &ranker->profile;

    if (ranker->is_anonymous)
        return RELATION_NONE;
    if (is_history_row(ranker, row))
        return RELATION_HISTORY;
    if (ranker->model.constants.strict_reasons && profile->basket_count > 0) {
        const Float8 *shared_orders = &links->basket_sums[row + 1].largest;

        if ((*shared_orders)[LINK_TWIN] >= LINK_GAIN * MIN_COMPLEMENT_OVERLAP)
            return RELATION_COMPLEMENT;
        if ((*shared_orders)[LINK_CONFIDENCE] > 0)
            return RELATION_RELATED;
        /* Only shared orders relate an item to a basket. */
        if (profile->count == profile->basket_count)
            return RELATION_NONE;
    }
    return links->sums[row + 1].sum[LINK_STRENGTH] > 0 || affinity >= MIN_RELATED_AFFINITY
               ? RELATION_RELATED
               : RELATION_NONE;
}
