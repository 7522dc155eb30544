/* The values of a JSON object of options. */
#ifndef DPT_PG_OPTION_VALUE_H
#define DPT_PG_OPTION_VALUE_H

#include "utils/jsonb.h"

/* NULL when the option is absent. */
JsonbValue *option_find(const Jsonb *options, const char *name);

/* As above, with JSON null counting as absent. */
JsonbValue *option_given(const Jsonb *options, const char *name);

/* A string's contents, and the JSON of anything else. */
char *option_text(JsonbValue *value);

__attribute__((noreturn)) void option_refuse(const char *name, JsonbValue *value, const char *hint);

#endif
