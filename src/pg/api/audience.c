/* dpt_audience. It searches the stored history, and then looks at the best users' live events. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/api/behavior_arguments.h"
#include "pg/api/call.h"
#include "pg/api/list_time.h"
#include "pg/api/request.h"
#include "pg/cache/shared_ranker.h"
#include "pg/catalog/column_argument.h"
#include "pg/live/live.h"
#include "pg/source/id_datum.h"
#include "ranker/audience.h"
#include "util/host.h"

/* One user in so many is found in reserve, for those who have since bought. More spares a search.
 */
#define USERS_PER_SPARE 8u

typedef struct {
    const Version *version;
    const LoadedVersion *loaded;
    ArrayType *excluded_labels;
    AudienceRequest request;
} AudienceCall;

/* Scores the user by the events of now, or returns false for one who is now left out. */
static bool confirm(const AudienceCall *call, Scored *user)
{
    const Names *names = &call->loaded->names;
    UserContext context = get_user_context(&call->loaded->history, user->item);
    IdKind kind = names->users.kind;
    LiveRequest live = {.kind = kind,
                        .user = id_value(names, &names->users, user->item, kind),
                        .behaviors = get_excluded_behaviors(names, call->request.exclusion),
                        .excluded_labels = call->excluded_labels,
                        .until = INFINITY};
    ItemList hidden = live_update(call->version->model, names, &live, &context).hidden;

    for (size_t n = 0; n < hidden.count; n++)
        if (hidden.items[n] == call->request.item)
            return false;
    list_time_follow_clock(call->version, call->loaded, &context);
    return audience_score(shared_ranker(&call->loaded->ranker), &call->request, &context,
                          &user->score);
}

static uint32 confirm_all(const AudienceCall *call, Scored *users, uint32 count)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "dpt audience", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    uint32 kept = 0;

    for (uint32 n = 0; n < count; n++) {
        CHECK_FOR_INTERRUPTS();
        if (confirm(call, &users[n]))
            users[kept++] = users[n];
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    return kept;
}

static uint32 find_audience(const AudienceCall *call, uint32 k, Scored **users)
{
    const History *history = &call->loaded->history;

    for (uint64 wanted = k + k / USERS_PER_SPARE + USERS_PER_SPARE;; wanted *= 4) {
        uint32 room = Min(wanted, history->shape.users);

        *users = NEW(Scored, room);

        uint32 found = audience_search(shared_ranker(&call->loaded->ranker), &call->request,
                                       history, room, *users);
        uint32 kept = confirm_all(call, *users, found);

        if (kept >= k || found < wanted)
            return top_sort(*users, kept, k);
        host_free(*users);
    }
}

PG_FUNCTION_INFO_V1(dpt_audience);
Datum dpt_audience(PG_FUNCTION_ARGS)
{
    static const Signature signature = {{ARGUMENT_ITEM_ID, ARGUMENT_K, ARGUMENT_MODEL,
                                         ARGUMENT_EXCLUDE_BEHAVIORS, ARGUMENT_VERSION},
                                        ACCESS_OWNER,
                                        .lists_users = true};
    Request *request = open_request(fcinfo, &signature);
    const Names *names = &request->loaded->names;
    AudienceCall call = {request->version,
                         request->loaded,
                         has_value(request, ARGUMENT_EXCLUDE_BEHAVIORS)
                             ? DatumGetArrayTypeP(get_value(request, ARGUMENT_EXCLUDE_BEHAVIORS))
                             : nullptr,
                         {.item = request->item, .exclusion = request->restrictions.exclusion}};
    const CatalogDefinition *catalog = catalog_find(request->model);
    UserContext anybody = {.user = NO_USER, .time = request->loaded->ranker.end};
    Scored *users;

    /* A mailing announces an item, so by default it goes to none of the item's buyers. */
    if (call.request.exclusion.undue_purchases)
        call.request.exclusion = (Exclusion){.behaviors = 1U << names->shape.target};
    if (request->k == 0 || request->item == ID_UNKNOWN)
        return 0;
    list_time_follow_clock(request->version, request->loaded, &anybody);
    call.request.time = anybody.time;
    if (catalog && catalog->variant_column)
        call.request.variants = find_stored_column(request->loaded, catalog->variant_column);

    uint32 k = find_audience(&call, request->k, &users);

    for (uint32 n = 0; n < k; n++)
        rows_add(fcinfo,
                 (Datum[]){UInt32GetDatum(n + 1),
                           id_value(names, &names->users, users[n].item, request->form),
                           Float4GetDatum(users[n].score)},
                 0);
    return 0;
}
