#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "format/limits.h"
#include "pg/option_value.h"
#include "pg/source/behaviors.h"
#include "pg/source/source_options.h"

#define BEHAVIORS_HINT(example) "Use a list of up to 32 behaviors, such as " example "."
StaticAssertDecl(LIMIT_BEHAVIORS == 32, "the hint states the limit");

bool is_source_option(const char *name)
{
    static const char *const names[] = {"behaviors",       "live",  "no_interest", "rejections",
                                        "tenant_settings", "window"};

    for (size_t n = 0; n < lengthof(names); n++)
        if (strcmp(name, names[n]) == 0)
            return true;
    return false;
}

LiveMode option_live(const Jsonb *options)
{
    JsonbValue *value = option_given(options, "live");

    if (!value)
        return LIVE_AUTO;
    if (value->type != jbvBool)
        option_refuse("live", value,
                      "Use true, false, or null to let the source's indexes decide.");
    return value->val.boolean ? LIVE_ON : LIVE_OFF;
}

/* Each name is in lower case and without blanks around it. */
static NameList name_list(const Jsonb *options, const char *name, uint32 least, const char *hint)
{
    JsonbValue *value = option_given(options, name);
    NameList list = {value != NULL, NIL};

    if (!value)
        return list;
    if (value->type != jbvBinary || !JsonContainerIsArray(value->val.binary.data))
        option_refuse(name, value, hint);

    uint32 count = JsonContainerSize(value->val.binary.data);

    if (count < least || count > LIMIT_BEHAVIORS)
        option_refuse(name, value, hint);
    for (uint32 n = 0; n < count; n++) {
        JsonbValue *element = getIthJsonbValueFromContainer(value->val.binary.data, n);

        if ((element->type != jbvString && element->type != jbvNumeric) ||
            strlen(option_text(element)) > LIMIT_ID_BYTES)
            option_refuse(name, value, hint);
        list.names = lappend(list.names, behavior_label(option_text(element)));
    }
    return list;
}

List *option_behaviors(const Jsonb *options)
{
    return name_list(options, "behaviors", 1, BEHAVIORS_HINT("[\"view\", \"buy\"]")).names;
}

NameList option_rejections(const Jsonb *options)
{
    return name_list(options, "rejections", 0, BEHAVIORS_HINT("[\"dislike\"]"));
}

NameList option_no_interest(const Jsonb *options)
{
    return name_list(options, "no_interest", 0, BEHAVIORS_HINT("[\"return\", \"impression\"]"));
}

NameList option_tenant_settings(const Jsonb *options)
{
    return name_list(options, "tenant_settings", 0,
                     "Use a list of up to 32 settings, such as [\"app.tenant\"].");
}

static void name_the_window(void *unused)
{
    errcontext("the option \"window\", which takes an interval such as \"90 days\" or a number");
}

static WindowLength window_length(const Jsonb *options)
{
    JsonbValue *value = option_given(options, "window");
    ErrorContextCallback context = {error_context_stack, name_the_window, NULL};
    double length = 0;

    if (!value)
        return (WindowLength){0};
    error_context_stack = &context;
    if (value->type == jbvNumeric)
        length = DatumGetFloat8(
            DirectFunctionCall1(numeric_float8, NumericGetDatum(value->val.numeric)));
    else if (value->type == jbvString)
        length = DatumGetFloat8(DirectFunctionCall2(
            interval_part, CStringGetTextDatum("epoch"),
            DirectFunctionCall3(interval_in, CStringGetDatum(option_text(value)),
                                ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
    error_context_stack = context.previous;
    if (!(length > 0 && length < 1e18))
        option_refuse("window", value,
                      "Use an interval such as \"90 days\", or a positive number.");
    return (WindowLength){length, value->type == jbvString};
}

WindowLength option_window(const Jsonb *options, const Source *source)
{
    WindowLength window = window_length(options);

    if (window.length > 0 && !source->columns[COLUMN_TIME])
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the option \"window\" needs a time column"),
                errhint("Name one as time_column in dpt_define."));
    return window;
}

void source_options_check(const Jsonb *options)
{
    (void)option_live(options);
    (void)option_behaviors(options);
    (void)option_rejections(options);
    (void)option_no_interest(options);
    (void)option_tenant_settings(options);
    (void)window_length(options);
}
