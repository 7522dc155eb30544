#include "postgres.h"

#include "utils/builtins.h"

#include "pg/job/job_options.h"
#include "pg/json_argument.h"
#include "pg/option_value.h"
#include "pg/source/source_options.h"
#include "pg/wording.h"
#include "protocol/options.h"
#include "util/host.h"

#define LONGEST_VALUE 100

char *options_text(const Jsonb *options)
{
    return DatumGetCString(DirectFunctionCall1(jsonb_out, JsonbPGetDatum(options)));
}

static bool is_own_option(const char *name)
{
    return is_source_option(name) || strcmp(name, "activate") == 0;
}

static List *option_names(const Jsonb *options)
{
    JsonbIterator *iterator = JsonbIteratorInit((JsonbContainer *)&options->root);
    JsonbIteratorToken token;
    JsonbValue key;
    List *names = NIL;

    while ((token = JsonbIteratorNext(&iterator, &key, true)) != WJB_DONE)
        if (token == WJB_KEY)
            names = lappend(names, option_text(&key));
    return names;
}

Activation option_activation(const Jsonb *options)
{
    JsonbValue *value = option_given(options, "activate");

    if (!value || strcmp(option_text(value), "auto") == 0)
        return ACTIVATE_AUTO;
    if (value->type != jbvBool)
        option_refuse("activate", value,
                      "Use true, false, or \"auto\" to activate a sound version.");
    return value->val.boolean ? ACTIVATE_ALWAYS : ACTIVATE_NEVER;
}

static Options parse_for_trainer(const Jsonb *options, size_t event_count)
{
    List *names = option_names(options);
    Setting *settings = NEW(Setting, list_length(names));
    size_t count = 0;
    ListCell *cell;

    foreach (cell, names) {
        JsonbValue *value = option_find(options, lfirst(cell));
        const char *name = shorten_value(lfirst(cell)); /* a long name is unknown either way */

        if (is_own_option(name))
            continue;
        settings[count++] = (Setting){name, option_text(value)};
        if (strlen(option_text(value)) > LONGEST_VALUE)
            option_refuse(name, value, "Use a shorter value.");
    }
    return options_parse(settings, count, event_count);
}

List *options_for_trainer(const Jsonb *options, int max_threads)
{
    int threads = parse_for_trainer(options, 0).threads;
    List *arguments = NIL;
    ListCell *cell;

    foreach (cell, option_names(options)) {
        const char *name = lfirst(cell);

        if (!is_own_option(name) && strcmp(name, "threads") != 0)
            arguments = lappend(arguments,
                                psprintf("%s=%s", name, option_text(option_find(options, name))));
    }
    return lappend(arguments,
                   psprintf("threads=%d", threads > 0 ? Min(threads, max_threads) : max_threads));
}

Jsonb *options_argument(FunctionCallInfo fcinfo, int position)
{
    Jsonb *options = get_json_argument(fcinfo, position, "options");

    if (!options)
        options = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum("{}")));
    if (!JB_ROOT_IS_OBJECT(options))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("options must be a JSON object"), errhint("For example: '{\"dim\": 32}'."));
    (void)parse_for_trainer(options, 0);
    source_options_check(options);
    (void)option_activation(options);
    return options;
}

Jsonb *options_merge(const Jsonb *earlier, const Jsonb *later)
{
    return DatumGetJsonbP(
        DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(earlier), JsonbPGetDatum(later)));
}

static void report_lowered_options(const Options *used, const Options *unlimited)
{
    if (used->neighbors != unlimited->neighbors || used->steps != unlimited->steps ||
        used->tune_steps != unlimited->tune_steps ||
        used->sequence_steps != unlimited->sequence_steps)
        ereport(NOTICE,
                errmsg("the log exceeds budget_events, so training uses neighbors %s, steps %d,"
                       " tune_steps %d and sequence_steps %d",
                       used->neighbors == ALL_NEIGHBORS ? "null" : psprintf("%d", used->neighbors),
                       used->steps, used->tune_steps, used->sequence_steps));
}

Jsonb *options_resolve(const Jsonb *options, size_t event_count)
{
    Options unlimited = parse_for_trainer(options, 0);
    Options all = parse_for_trainer(options, event_count);
    Datum json = DirectFunctionCall1(jsonb_in, CStringGetDatum(options_json(&all)));

    report_lowered_options(&all, &unlimited);
    return options_merge(DatumGetJsonbP(json), options);
}

static Jsonb *without_option(const Jsonb *options, const char *name)
{
    return DatumGetJsonbP(
        DirectFunctionCall2(jsonb_delete, JsonbPGetDatum(options), CStringGetTextDatum(name)));
}

Jsonb *options_inherited(const Version *base, const Jsonb *used)
{
    Jsonb *options = without_option(used, "live");

    if (base->state == VERSION_DRAFT)
        return options;

    JsonbValue *usual = option_given(base->model->options, "activate");

    options = without_option(options, "activate");
    if (!usual)
        return options;
    return DatumGetJsonbP(
        jsonb_set_element(options, (Datum[]){CStringGetTextDatum("activate")}, 1, usual));
}

static int last_stage_of(const char *name)
{
    if (!is_own_option(name))
        return options_last_stage(name);
    return strcmp(name, "live") == 0 || strcmp(name, "activate") == 0 ? LAST_STAGE : 0;
}

void options_check_changes(const Jsonb *used, const Jsonb *changes, int stage)
{
    ListCell *cell;

    foreach (cell, option_names(changes)) {
        const char *name = lfirst(cell);
        JsonbValue *before = option_find(used, name);
        int last = last_stage_of(name);

        if (last < stage &&
            (!before || strcmp(option_text(before), option_text(option_find(changes, name))) != 0))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("option \"%s\" cannot change in stage %d", name, stage),
                    last == 0 ? errhint("Pass it to dpt_build_graphs.")
                              : errhint("Pass it to dpt_train_stage for stage %d.", last));
    }
}
