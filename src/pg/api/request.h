/* One call of a serving function. The same C function is behind its bigint, uuid and text forms. */
#ifndef DPT_PG_API_REQUEST_H
#define DPT_PG_API_REQUEST_H

#include "pg/api/model_cache.h"
#include "pg/cache/loaded.h"
#include "pg/live/live.h"
#include "pg/source/id_datum.h"
#include "ranker/merchandising.h"

typedef enum : uint8 {
    ARGUMENT_END, /* terminates a signature */
    ARGUMENT_USER_ID,
    ARGUMENT_ITEM_ID,
    ARGUMENT_ITEMS,
    ARGUMENT_K,
    ARGUMENT_MODEL,
    ARGUMENT_VERSION,
    ARGUMENT_AMONG,
    ARGUMENT_EXCLUDE,
    ARGUMENT_EXCLUDE_BEHAVIORS,
    ARGUMENT_AMONG_BEHAVIORS,
    ARGUMENT_BASKET,
    ARGUMENT_FILTER,
    ARGUMENT_MAX_PER,
    ARGUMENT_BOOST,
    ARGUMENT_SKIP,
    ARGUMENT_AT,
    ARGUMENT_EVENTS,
    ARGUMENT_CONTEXT,
    ARGUMENT_PIN,
    ARGUMENT_EXPLORE,
    ARGUMENT_RELEVANCE,
    ARGUMENT_COUNT
} Argument;

/* What open_request must know of a SQL function. */
typedef struct {
    Argument arguments[ARGUMENT_COUNT]; /* in the order of the SQL signature */
    Access access;
    bool lists_users; /* otherwise it returns items */
    bool checks_stock;
} Signature;

typedef struct {
    FunctionCallInfo fcinfo;
    int8 positions[ARGUMENT_COUNT]; /* -1 for an argument that the function lacks */

    ModelCacheEntry *cache_entry;
    const Model *model;
    const Version *version;
    const LoadedVersion *loaded;
    IdKind form;             /* of all ids in the arguments and the result */
    bool serves_popular_arm; /* the user's events only exclude items */

    uint32 k;
    uint32 item; /* of item_id; ID_UNKNOWN for NULL */
    double at;   /* in the model's time; infinity for NULL */
    uint32 among_behaviors;
    Restrictions restrictions;
    Merchandising merchandising;
    ItemList basket;
    AttributeRow attributes;
    const PendingEvent *events;
    uint32 event_count;
} Request;

/* Opens the version, parses all arguments but `items` and `relevance`, and begins the result. */
Request *open_request(FunctionCallInfo fcinfo, const Signature *signature);

/* An argument that the function lacks is NULL. */
static inline NullableDatum get_argument(const Request *request, Argument argument)
{
    int8 position = request->positions[argument];

    return position >= 0 ? request->fcinfo->args[position] : (NullableDatum){.isnull = true};
}

static inline bool has_value(const Request *request, Argument argument)
{
    return !get_argument(request, argument).isnull;
}

static inline Datum get_value(const Request *request, Argument argument)
{
    return get_argument(request, argument).value;
}

/* Gathers the user's events, and adds to the restrictions the items that they hide. */
UserContext read_user(Request *request);

/* ID_UNKNOWN for an id that the version lacks. */
static inline uint32 get_item_number(const Request *request, Datum id)
{
    const Names *names = &request->loaded->names;

    return id_number(names, &names->items, request->form, id);
}

Datum get_item_id(const Request *request, uint32 item);

/* Adds a row (rank, item_id, score, reason) to the result. */
void add_list_row(const Request *request, uint32 rank, Datum item_id, float score,
                  const char *reason);

#endif
