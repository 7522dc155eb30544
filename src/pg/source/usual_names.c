#include "postgres.h"

#include "pg/source/usual_names.h"

static const char separators[] = "_- ";

bool names_match(const char *name, const char *other)
{
    for (;; name++, other++) {
        name += strspn(name, separators);
        other += strspn(other, separators);
        if (pg_ascii_tolower((unsigned char)*name) != pg_ascii_tolower((unsigned char)*other))
            return false;
        if (*name == '\0')
            return true;
    }
}

bool name_is_usual(const char *name, const char *const *usual_names)
{
    for (; *usual_names; usual_names++)
        if (names_match(name, *usual_names))
            return true;
    return false;
}

/* The separator '\0' joins the words. */
static char *with_separator(const char *name, char separator)
{
    char *spelling = palloc0(strlen(name) + 1);

    for (char *next = spelling; *name; name++)
        if (*name != '_')
            *next++ = *name;
        else if (separator)
            *next++ = separator;
    return spelling;
}

List *usual_spellings(const char *const *usual_names)
{
    List *spellings = NIL;

    for (; *usual_names; usual_names++)
        for (size_t n = 0; n < (strchr(*usual_names, '_') ? sizeof separators : 1); n++)
            spellings = lappend(spellings, with_separator(*usual_names, separators[n]));
    return spellings;
}
