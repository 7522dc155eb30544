/* dpt_recommend, dpt_similar and dpt_explain. */
#include "postgres.h"

#include "pg/api/call.h"
#include "pg/api/request.h"
#include "pg/cache/shared_ranker.h"
#include "pg/source/id_datum.h"
#include "ranker/reordering.h"
#include "util/host.h"

static uint32 get_list_length(const Request *request)
{
    return Min(request->k, request->loaded->names.items.count);
}

static void add_page_rows(const Request *request, const Ranked *page, uint32 count)
{
    for (uint32 n = 0; n < count; n++)
        __builtin_prefetch(ids_get(&request->loaded->names.items, page[n].item).bytes);
    for (uint32 n = 0; n < count; n++)
        add_list_row(request, request->restrictions.rules.skip + n + 1,
                     get_item_id(request, page[n].item), page[n].score, page[n].reason);
}

PG_FUNCTION_INFO_V1(dpt_recommend);
Datum dpt_recommend(PG_FUNCTION_ARGS)
{
    static const Signature signature = {
        {ARGUMENT_USER_ID, ARGUMENT_K, ARGUMENT_MODEL, ARGUMENT_AMONG, ARGUMENT_EXCLUDE,
         ARGUMENT_EXCLUDE_BEHAVIORS, ARGUMENT_VERSION, ARGUMENT_BASKET, ARGUMENT_AMONG_BEHAVIORS,
         ARGUMENT_FILTER, ARGUMENT_MAX_PER, ARGUMENT_BOOST, ARGUMENT_SKIP, ARGUMENT_AT,
         ARGUMENT_EVENTS, ARGUMENT_CONTEXT, ARGUMENT_PIN, ARGUMENT_EXPLORE},
        ACCESS_GRANTED,
        .checks_stock = true};
    Request *request = open_request(fcinfo, &signature);
    uint32 k = get_list_length(request);

    if (k == 0)
        return 0;

    UserContext user = read_user(request);
    Ranked *page = NEW(Ranked, k);

    add_page_rows(request, page,
                  recommend_with_merchandising(shared_ranker(&request->loaded->ranker), &user,
                                               &request->restrictions, &request->merchandising, k,
                                               page));
    return 0;
}

PG_FUNCTION_INFO_V1(dpt_similar);
Datum dpt_similar(PG_FUNCTION_ARGS)
{
    static const Signature signature = {{ARGUMENT_ITEM_ID, ARGUMENT_K, ARGUMENT_MODEL,
                                         ARGUMENT_AMONG, ARGUMENT_EXCLUDE, ARGUMENT_VERSION,
                                         ARGUMENT_FILTER, ARGUMENT_MAX_PER, ARGUMENT_BOOST,
                                         ARGUMENT_SKIP, ARGUMENT_USER_ID},
                                        ACCESS_GRANTED,
                                        .checks_stock = true};
    Request *request = open_request(fcinfo, &signature);
    uint32 k = get_list_length(request);

    if (k == 0 || request->item == ID_UNKNOWN)
        return 0;

    UserContext user = read_user(request);
    Ranked *page = NEW(Ranked, k);

    add_page_rows(request, page,
                  list_similar_for_user(shared_ranker(&request->loaded->ranker), request->item,
                                        &user, &request->restrictions, k, page));
    return 0;
}

PG_FUNCTION_INFO_V1(dpt_explain);
Datum dpt_explain(PG_FUNCTION_ARGS)
{
    static const Signature signature = {
        {ARGUMENT_USER_ID, ARGUMENT_ITEM_ID, ARGUMENT_MODEL, ARGUMENT_K, ARGUMENT_VERSION},
        .access = ACCESS_GRANTED};
    const unsigned time_column = 1U << 3;
    Request *request = open_request(fcinfo, &signature);
    const LoadedVersion *loaded = request->loaded;
    UserContext user = read_user(request);
    uint32 k = user.is_exclusion_only ? 0 : Min(request->k, user.count);

    if (k == 0 || request->item == ID_UNKNOWN)
        return 0;

    Evidence *top = NEW(Evidence, k);
    bool cites_catalog_only = loaded->has_catalog && loaded->ranker.constants.strict_reasons;
    uint32 count = ranker_explain(shared_ranker(&loaded->ranker), &user, request->item,
                                  cites_catalog_only ? loaded->catalog.listed : nullptr, k, top);

    for (uint32 n = 0; n < count; n++) {
        Event event = user.events[top[n].event];

        rows_add(
            fcinfo,
            (Datum[]){UInt32GetDatum(n + 1), get_item_id(request, event.item),
                      id_value(&loaded->names, &loaded->names.behaviors, event.behavior, ID_TEXT),
                      Float8GetDatum(event.time), Float4GetDatum(top[n].gain)},
            event.time == NO_TIME ? time_column : 0);
    }
    return 0;
}
