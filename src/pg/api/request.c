#include "postgres.h"

#include "pg/api/behavior_arguments.h"
#include "pg/api/call.h"
#include "pg/api/call_site.h"
#include "pg/api/event_argument.h"
#include "pg/api/item_arguments.h"
#include "pg/api/list_time.h"
#include "pg/api/merchandising_arguments.h"
#include "pg/api/request.h"
#include "pg/catalog/restrictions.h"
#include "pg/experiment/assignment.h"
#include "pg/json_argument.h"
#include "pg/source/id_datum.h"
#include "pg/users/context.h"
#include "util/host.h"

Datum get_item_id(const Request *request, uint32 item)
{
    const Names *names = &request->loaded->names;

    return id_value(names, &names->items, item, request->form);
}

void add_list_row(const Request *request, uint32 rank, Datum item_id, float score,
                  const char *reason)
{
    rows_add(request->fcinfo,
             (Datum[]){UInt32GetDatum(rank), item_id, Float4GetDatum(score),
                       CStringGetTextDatum(reason)},
             0);
}

/* Returns nullptr for NULL, and for the JSON null that some drivers send in its place. */
static Jsonb *get_json(const Request *request, Argument argument, const char *name)
{
    Jsonb *json = has_value(request, argument)
                      ? get_json_argument(request->fcinfo, request->positions[argument], name)
                      : nullptr;
    JsonbValue scalar;

    return json && JsonbExtractScalar(&json->root, &scalar) && scalar.type == jbvNull ? nullptr
                                                                                      : json;
}

/* Fails unless the function's form can return the model's ids, its "users" or its "items". */
static void require_form(const Request *request, const char *ids, IdKind kind)
{
    IdKind form = request->form;

    if (form != ID_TEXT && form != kind && !(form == ID_INTEGER && kind == ID_NUMERIC))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("the %s of model \"%s\" are of type %s, but this form returns %s", ids,
                       request->model->name, id_kind_name(kind), id_kind_name(form)),
                errhint("Use the text form: cast the id that you pass to text."));
}

static void open_version(Request *request, const Signature *signature)
{
    FunctionCallInfo fcinfo = request->fcinfo;
    CallSite *site = get_call_site(fcinfo);
    const char *name = optional_text(fcinfo, request->positions[ARGUMENT_MODEL]);

    request->cache_entry =
        open_model_cache_entry(name ? name : get_default_model_name(site), signature->access);
    request->model = get_cached_model(request->cache_entry);
    request->form = site->form;

    int number = optional_positive(fcinfo, request->positions[ARGUMENT_VERSION], "version");

    if (number == 0 && has_value(request, ARGUMENT_USER_ID)) {
        ArmChoice choice = choose_experiment_arm(request->model, request->form,
                                                 get_value(request, ARGUMENT_USER_ID));

        number = choice.version;
        request->serves_popular_arm = choice.is_popular;
    }
    request->version = open_cached_version(request->cache_entry, number);
    request->loaded = loaded_open(request->version);
    if (signature->lists_users)
        require_form(request, "users", request->loaded->names.users.kind);
    else
        require_form(request, "items", request->loaded->names.items.kind);
}

/* A list holds one variant of each product, unless max_per names the variant column. */
static void cap_variants(const ColumnIndex *variants, ListRules *rules)
{
    Cap *caps = NEW(Cap, rules->cap_count + 1);

    for (uint32 n = 0; n < rules->cap_count; n++) {
        if (rules->caps[n].column == variants)
            return;
        caps[n] = rules->caps[n];
    }
    caps[rules->cap_count++] = (Cap){variants, 1};
    rules->caps = caps;
}

static void parse_restrictions(Request *request, const Signature *signature)
{
    const Names *names = &request->loaded->names;
    Restrictions *restrictions = &request->restrictions;

    if (has_value(request, ARGUMENT_AMONG))
        restrictions->among = parse_among(request);
    if (has_value(request, ARGUMENT_EXCLUDE))
        restrictions->exclude = parse_item_list(request, ARGUMENT_EXCLUDE, CurrentMemoryContext);
    if (has_value(request, ARGUMENT_AMONG_BEHAVIORS)) {
        request->among_behaviors =
            parse_behaviors(request->model, names, get_value(request, ARGUMENT_AMONG_BEHAVIORS));
        restrictions->among_behaviors = &request->among_behaviors;
    }
    restrictions->exclusion =
        parse_exclusion(request->model, names, get_argument(request, ARGUMENT_EXCLUDE_BEHAVIORS),
                        request->among_behaviors);
    if (signature->checks_stock)
        apply_catalog_restrictions(
            request->model, request->loaded, find_cached_catalog(request->cache_entry),
            (CatalogArguments){get_json(request, ARGUMENT_FILTER, "filter"),
                               get_json(request, ARGUMENT_MAX_PER, "max_per"),
                               get_json(request, ARGUMENT_BOOST, "boost"), request->fcinfo->flinfo},
            restrictions);
    if (restrictions->variants)
        cap_variants(restrictions->variants, &restrictions->rules);
    if (has_value(request, ARGUMENT_SKIP))
        restrictions->rules.skip =
            required_count(request->fcinfo, request->positions[ARGUMENT_SKIP], "skip", 0);
}

static void parse_attributes(Request *request)
{
    const Names *names = &request->loaded->names;
    Jsonb *context = get_json(request, ARGUMENT_CONTEXT, "context");

    if (has_value(request, ARGUMENT_USER_ID))
        request->attributes =
            find_user_attributes(names, request->form, get_value(request, ARGUMENT_USER_ID));
    if (context)
        request->attributes = apply_context(request->model, names, request->attributes, context);
}

Request *open_request(FunctionCallInfo fcinfo, const Signature *signature)
{
    Request *request = NEW(Request, 1);

    request->fcinfo = fcinfo;
    memset(request->positions, -1, sizeof request->positions);
    for (int8 position = 0; signature->arguments[position] != ARGUMENT_END; position++)
        request->positions[signature->arguments[position]] = position;
    open_version(request, signature);
    rows_begin(fcinfo);
    if (request->positions[ARGUMENT_K] >= 0)
        request->k = required_count(fcinfo, request->positions[ARGUMENT_K], "k", 0);
    request->item = has_value(request, ARGUMENT_ITEM_ID)
                        ? get_item_number(request, get_value(request, ARGUMENT_ITEM_ID))
                        : ID_UNKNOWN;
    request->at = INFINITY;
    if (has_value(request, ARGUMENT_AT))
        request->at = list_time_of_argument(request->model, &request->loaded->names,
                                            get_value(request, ARGUMENT_AT));
    parse_restrictions(request, signature);
    if (has_value(request, ARGUMENT_BASKET))
        request->basket = parse_basket(request);
    parse_events(request, get_json(request, ARGUMENT_EVENTS, "events"));
    parse_attributes(request);
    parse_pins(request, get_json(request, ARGUMENT_PIN, "pin"));
    if (has_value(request, ARGUMENT_EXPLORE))
        parse_explore(request);
    return request;
}

/* The other functions take the model first. */
static void notice_swapped_arguments(const Request *request)
{
    if (request->form == ID_TEXT && has_value(request, ARGUMENT_USER_ID) &&
        strcmp(TextDatumGetCString(get_value(request, ARGUMENT_USER_ID)), request->model->name) ==
            0)
        ereport(
            NOTICE,
            errmsg("there is no user \"%s\", but the model has that name", request->model->name),
            errhint("The user comes first, as in dpt_recommend(user, 10, model)."));
}

UserContext read_user(Request *request)
{
    const Names *names = &request->loaded->names;
    Restrictions *restrictions = &request->restrictions;
    UserContext user = {.user = NO_USER};
    LiveRequest live = {.kind = request->form,
                        .behaviors = get_excluded_behaviors(names, restrictions->exclusion) |
                                     request->among_behaviors,
                        .until = request->at,
                        .is_anonymous = !has_value(request, ARGUMENT_USER_ID),
                        .pending_events = request->events,
                        .pending_count = request->event_count};

    if (has_value(request, ARGUMENT_EXCLUDE_BEHAVIORS))
        live.excluded_labels = DatumGetArrayTypeP(get_value(request, ARGUMENT_EXCLUDE_BEHAVIORS));
    if (has_value(request, ARGUMENT_AMONG_BEHAVIORS))
        live.requested_labels = DatumGetArrayTypeP(get_value(request, ARGUMENT_AMONG_BEHAVIORS));
    if (!live.is_anonymous) {
        live.user = get_value(request, ARGUMENT_USER_ID);
        user = loaded_user_context(request->loaded, request->form, live.user);
    }
    if (!live.is_anonymous || live.pending_count > 0) {
        UntrainedItems untrained = live_update(request->model, names, &live, &user);

        restrictions->hidden = untrained.hidden;
        restrictions->also_touched = untrained.requested;
    }
    if (user.count == 0) {
        notice_swapped_arguments(request);
        user.user = NO_USER;
    }
    user.basket = request->basket;
    user.attributes = request->attributes;
    user.is_exclusion_only = request->serves_popular_arm;
    user.has_time = request->at < INFINITY;
    user.time = request->at;
    if (!user.has_time)
        list_time_follow_clock(request->version, request->loaded, &user);
    return user;
}
