#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "pg/compat.h"
#include "pg/source/id_datum.h"
#include "pg/source/id_equality.h"

bool id_kind_of_type(Oid type, IdKind *kind)
{
    if (type == INT2OID || type == INT4OID || type == INT8OID)
        *kind = ID_INTEGER;
    else if (type == UUIDOID)
        *kind = ID_UUID;
    else if (type == NUMERICOID)
        *kind = ID_NUMERIC;
    else if (type == TEXTOID || TypeCategory(type) == TYPCATEGORY_STRING)
        *kind = ID_TEXT;
    else
        return false;
    return true;
}

Oid id_datum_type(IdKind kind)
{
    return kind == ID_INTEGER ? INT8OID : kind == ID_UUID ? UUIDOID : TEXTOID;
}

const char *id_kind_name(IdKind kind)
{
    static const char *const names[] = {"bigint", "uuid", "text", "numeric"};

    return names[kind];
}

IdKind id_form(FunctionCallInfo fcinfo, int id_position)
{
    IdKind form = ID_TEXT;
    Oid *types;
    int count;

    (void)get_func_signature(fcinfo->flinfo->fn_oid, &types, &count);
    (void)id_kind_of_type(types[id_position], &form);
    return form;
}

Id id_of_datum(IdKind kind, Datum value, int64 *integer)
{
    if (kind == ID_INTEGER) {
        *integer = DatumGetInt64(value);
        return (Id){integer, sizeof *integer};
    }
    if (kind == ID_UUID)
        return (Id){DatumGetUUIDP(value), UUID_LEN};

    const text *string = DatumGetTextPP(value);

    return (Id){VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)};
}

void id_check(IdKind kind, Id id, const char *column)
{
    const char *digits = id.bytes;

    if (id.length > LIMIT_ID_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a value of column \"%s\" has %zu bytes, and the limit is %u", column,
                       id.length, LIMIT_ID_BYTES),
                errhint("Use a view that shortens it, for example with md5."));
    /* The "." of a fraction, or the letters of NaN and Infinity. */
    if (kind == ID_NUMERIC && (memchr(digits, '.', id.length) || digits[id.length - 1] > '9'))
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("the id %.*s in column \"%s\" is not a whole number", (int)id.length, digits,
                       column),
                errhint("Use a view that casts the column to text."));
}

Datum datum_of_id(IdKind kind, Id id)
{
    if (kind == ID_INTEGER) {
        int64 integer;

        memcpy(&integer, id.bytes, sizeof integer);
        return Int64GetDatum(integer);
    }
    if (kind == ID_UUID)
        return PointerGetDatum(id.bytes);
    return PointerGetDatum(cstring_to_text_with_len(id.bytes, (int)id.length));
}

static char *id_text(IdKind kind, Datum value)
{
    if (kind == ID_INTEGER)
        return DatumGetCString(DirectFunctionCall1(int8out, value));
    if (kind == ID_UUID)
        return DatumGetCString(DirectFunctionCall1(uuid_out, value));
    return TextDatumGetCString(value);
}

/* As in SQL, a number may have blanks around it. */
static const char *after_blanks(const char *string)
{
    return string + strspn(string, " \t\r\n");
}

/* The input functions raise errors, where a malformed id is merely an unknown one. */
static bool parse_integer(const char *string, Datum *value)
{
    char *end;

    errno = 0;
    *value = Int64GetDatum(strtoi64(string, &end, 10));
    return errno == 0 && end != string && *after_blanks(end) == '\0';
}

static bool parse_whole_number(const char *string, Datum *value)
{
    string = after_blanks(string);

    const char *digits = string + (*string == '-' || *string == '+');
    size_t length = strspn(digits, "0123456789");
    const char *rest = digits + length;

    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0");
    if (length == 0 || length > LIMIT_ID_BYTES || *after_blanks(rest) != '\0')
        return false;
    for (; length > 1 && *digits == '0'; length--)
        digits++;
    *value = CStringGetTextDatum(
        psprintf("%s%.*s", *string == '-' && *digits != '0' ? "-" : "", (int)length, digits));
    return true;
}

static bool parse_uuid(const char *string, Datum *value)
{
    char digits[2 * UUID_LEN + 1] = {0};
    size_t count = 0;

    for (; *string; string++)
        if (isxdigit((unsigned char)*string) && count < sizeof digits - 1)
            digits[count++] = *string;
        else if (!strchr("-{}", *string))
            return false;
    if (count < sizeof digits - 1)
        return false;
    *value = DirectFunctionCall1(uuid_in, CStringGetDatum(digits));
    return true;
}

bool id_convert(IdKind kind, Datum value, IdKind wanted, Datum *converted)
{
    *converted = value;
    if (kind == wanted)
        return true;

    const char *string = id_text(kind, value);

    if (wanted == ID_INTEGER)
        return parse_integer(string, converted);
    if (wanted == ID_UUID)
        return parse_uuid(string, converted);
    if (wanted == ID_NUMERIC)
        return parse_whole_number(string, converted);
    *converted = CStringGetTextDatum(string);
    return true;
}

uint32 id_number(const Names *names, const IdTable *table, IdKind kind, Datum value)
{
    int64 integer;

    if (!id_convert(kind, value, table->kind, &value))
        return ID_UNKNOWN;
    return ids_find_equal(table, (int)names->encoding, id_of_datum(table->kind, value, &integer));
}

Datum id_value(const Names *names, const IdTable *table, uint32 number, IdKind wanted)
{
    Id id = ids_get(table, number);
    Datum converted;

    if (table->kind == ID_TEXT)
        id = id_recode(id, (int)names->encoding, GetDatabaseEncoding());

    Datum value = datum_of_id(table->kind, id);

    if (!id_convert(table->kind, value, wanted, &converted))
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("id %s is out of range for type %s", id_text(table->kind, value),
                       id_kind_name(wanted)),
                errhint("Use the text form: cast the id that you pass to text."));
    return converted;
}
