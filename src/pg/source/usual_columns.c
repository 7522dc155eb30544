#include "postgres.h"

#include "utils/lsyscache.h"

#include "pg/source/usual_columns.h"
#include "pg/source/usual_names.h"
#include "pg/wording.h"

/* clang-format off */
static const struct {
    const char *surest[6];
    const char *others[16]; /* by preference; these count only with a type that fits */
} usual_columns[COLUMN_COUNT] = {
    {{"user_id", "customer_id", "visitor_id"},
     {"user", "customer", "visitor", "uid", "buyer_id", "member_id", "client_id", "account_id",
      "session_id", "session"}},
    {{"item_id", "product_id"},
     {"item", "product", "sku", "sku_id", "article_id", "iid"}},
    {{"behavior", "behaviour", "event_type", "event"},
     {"behavior_type", "behaviour_type", "event_name", "action", "action_type", "interaction",
      "interaction_type", "activity", "activity_type"}},
    {{"ts", "timestamp", "event_time", "created_at"},
     {"event_timestamp", "event_ts", "occurred_at", "event_at", "datetime", "time", "event_date",
      "ordered_at", "purchased_at", "order_date", "date"}},
};
/* clang-format on */

static bool type_fits(Oid relation, Column column, const char *name)
{
    Source source = {.relation = relation};

    source.columns[column] = name;
    /* Text under a name such as "time" may be only the hour of the day. */
    return !source_describe(&source) && !source.time_is_text;
}

static bool ends_with(const char *name, const char *end)
{
    return strlen(name) >= strlen(end) &&
           pg_strcasecmp(name + strlen(name) - strlen(end), end) == 0;
}

static const char *other_usual_column(Oid relation, Column column)
{
    List *names = source_column_names(relation);
    ListCell *cell;

    for (const char *const *usual = usual_columns[column].others; *usual; usual++)
        foreach (cell, names)
            if (names_match(lfirst(cell), *usual) && type_fits(relation, column, lfirst(cell)))
                return lfirst(cell);
    return NULL;
}

const char *source_usual_column(Oid relation, Column column)
{
    List *matches = NIL;
    ListCell *cell;

    foreach (cell, source_column_names(relation))
        if (name_is_usual(lfirst(cell), usual_columns[column].surest))
            matches = lappend(matches, lfirst(cell));
    if (list_length(matches) > 1)
        ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
                errmsg("\"%s\" has several columns that could be the %s: %s",
                       get_rel_name(relation), source_column_job(column), quoted_list(matches)),
                errhint("Name one as %s_column in dpt_define.", source_column_job(column)));
    return matches ? linitial(matches) : other_usual_column(relation, column);
}

static bool is_in_use(const Source *source, const char *name)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (source->columns[column] && strcmp(source->columns[column], name) == 0)
            return true;
    return false;
}

const char *source_possible_time(const Source *source)
{
    static const char *const endings[] = {"timestamp", "time", "date", "_at", "_ts", "_ms", "day"};
    const char *by_name = NULL;
    ListCell *cell;

    foreach (cell, source_column_names(source->relation)) {
        Source trial = {.relation = source->relation, .columns[COLUMN_TIME] = lfirst(cell)};

        if (is_in_use(source, lfirst(cell)) || source_describe(&trial))
            continue;
        if (source_has_calendar_time(&trial))
            return lfirst(cell);
        for (size_t n = 0; !by_name && n < lengthof(endings); n++)
            if (ends_with(lfirst(cell), endings[n]))
                by_name = lfirst(cell);
    }
    return by_name;
}
