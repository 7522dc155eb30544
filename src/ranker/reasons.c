#include "ranker/reasons.h"

#include "util/host.h"

/* A reason must not depend on k, so each entry is compared with a list of at least this length. */
constexpr uint32_t DEFAULT_LIST_LENGTH = 10;
/* Scoring an item takes as long as testing this many entries of the order of all items. */
constexpr uint32_t TESTS_PER_SCORE = 40;

/* The first `length` eligible items for an anonymous user. There must be as many. */
static Scored *list_for_anonymous_user(Ranker *ranker, const ItemFilter *eligible, uint32_t length)
{
    uint64_t test_count = (uint64_t)length * eligible->items / eligible->count;
    bool scores_items = (uint64_t)eligible->count * TESTS_PER_SCORE < test_count;
    Scored *list = NEW(Scored, scores_items ? eligible->count : length);

    if (scores_items) {
        item_filter_list(eligible, list);
        ranker_set_user(ranker, &(UserContext){.user = NO_USER});
        score_items(ranker, list, eligible->count);
        top_sort(list, eligible->count, length);
        return list;
    }

    PermutationCursor trending = open_trending_items(&ranker->model.popularity);

    for (uint32_t count = 0; count < length;) {
        list[count].item = permutation_read_next(&trending);
        count += item_filter_passes(eligible, list[count].item);
    }
    return list;
}

/* An item is popular if the list would hold it without the user's events too. */
static void mark_popular_entries(Ranker *ranker, const ItemFilter *eligible, Page page)
{
    /* Among few items, any list holds all, so only the order can show the events' effect. */
    uint32_t min_length = MIN(DEFAULT_LIST_LENGTH, eligible->count / 4);
    uint32_t length = MAX(min_length, page.skip + page.count);
    Scored *anonymous_list = list_for_anonymous_user(ranker, eligible, length);

    for (uint32_t n = 0, marked = 0; n < page.count; n++) {
        for (; marked < MAX(min_length, page.skip + n + 1); marked++)
            ranker->slots[anonymous_list[marked].item] = 1;
        if (page.relations[n] == RELATION_RELATED && ranker->slots[page.entries[n].item])
            page.entries[n].reason = "popular";
    }
    for (uint32_t n = 0; n < length; n++)
        ranker->slots[anonymous_list[n].item] = 0;
    host_free(anonymous_list);
}

void set_reasons(Ranker *ranker, const ItemFilter *eligible, Page page)
{
    static const char *const reasons[] = {[RELATION_NONE] = "popular",
                                          [RELATION_RELATED] = "similar",
                                          [RELATION_COMPLEMENT] = "similar",
                                          [RELATION_HISTORY] = "history"};
    bool has_related_entry = false;

    for (uint32_t n = 0; n < page.count; n++) {
        page.entries[n].reason = reasons[page.relations[n]];
        has_related_entry |= page.relations[n] == RELATION_RELATED;
    }
    if (has_related_entry && ranker->model.constants.strict_reasons)
        mark_popular_entries(ranker, eligible, page);
}
