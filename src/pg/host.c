/* The engine's errors and memory, mapped onto ereport and the current memory context. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/shmem.h"

#include "util/host.h"

void host_fail(const char *sqlstate, const char *hint, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* A long message may have been cut inside a character. */
    message[pg_encoding_verifymbstr(GetDatabaseEncoding(), message, (int)strlen(message))] = 0;
    ereport(ERROR,
            errcode(MAKE_SQLSTATE(sqlstate[0], sqlstate[1], sqlstate[2], sqlstate[3], sqlstate[4])),
            errmsg("%s", message), hint && *hint ? errhint("%s", hint) : 0);
    pg_unreachable();
}

void host_allow_cancel(void)
{
    CHECK_FOR_INTERRUPTS();
}

void *host_alloc(size_t count, size_t size)
{
    return palloc_extended(mul_size(count, size), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

void host_free(const void *memory)
{
    if (memory)
        pfree((void *)memory);
}
