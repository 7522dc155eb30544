#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "pg/api/call_site.h"
#include "pg/settings.h"
#include "pg/source/id_datum.h"

CallSite *get_call_site(FunctionCallInfo fcinfo)
{
    FmgrInfo *function = fcinfo->flinfo;

    if (!function->fn_extra) {
        CallSite *site = MemoryContextAllocZero(function->fn_mcxt, sizeof *site);

        site->form = id_form(fcinfo, 0);
        function->fn_extra = site;
    }
    return function->fn_extra;
}

const char *get_default_model_name(CallSite *site)
{
    OnlyModel *cached = &site->only_model;
    OnlyModel current = {.role = GetUserId(),
                         .snapshot = GetActiveSnapshot(),
                         .command = GetActiveSnapshot()->curcid};

    if (setting_model[0] != '\0')
        return setting_model;
    if (cached->role != current.role || cached->snapshot != current.snapshot ||
        cached->command != current.command) {
        strlcpy(current.name, model_open(nullptr, ACCESS_GRANTED, AS_OF_QUERY)->name,
                sizeof current.name);
        *cached = current;
    }
    return cached->name;
}
