#include "check.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/host.h"

static int checks;
static int failures;

static jmp_buf *catcher;
static const char *caught;
static bool cancel_pending;

/* The allocations made under check_raises, which an error would otherwise leak. */
static void *pending[1 << 16];
static size_t pending_count;
static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;

bool check(bool passed, const char *format, ...)
{
    va_list arguments;

    failures += !passed;
    printf("%sok %d - ", passed ? "" : "not ", ++checks);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    return passed;
}

void check_skip(const char *what, const char *reason)
{
    printf("ok %d - %s # SKIP %s\n", ++checks, what, reason);
}

int check_done(void)
{
    printf("1..%d\n", checks);
    return failures > 0;
}

bool check_raises(const char *sqlstate, void (*body)(void *), void *argument)
{
    static jmp_buf here;

    caught = "";
    catcher = &here;
    if (setjmp(here) == 0)
        body(argument);
    else
        while (pending_count > 0)
            free(pending[--pending_count]);
    catcher = NULL;
    pending_count = 0;
    return strcmp(caught, sqlstate) == 0;
}

void host_fail(const char *sqlstate, const char *hint, const char *format, ...)
{
    va_list arguments;

    if (catcher) {
        caught = sqlstate;
        longjmp(*catcher, 1);
    }
    printf("Bail out! ");
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf(" (%s) %s\n", sqlstate, hint);
    exit(1);
}

bool check_cancels(void (*body)(void *), void *argument)
{
    cancel_pending = true;

    bool cancelled = check_raises("57014", body, argument);

    cancel_pending = false;
    return cancelled;
}

void host_allow_cancel(void)
{
    if (cancel_pending)
        host_fail("57014", "", "cancelled");
}

void *host_alloc(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), size);

    if (!memory)
        abort();
    pthread_mutex_lock(&pending_lock);
    if (catcher && pending_count < LENGTH(pending))
        pending[pending_count++] = memory;
    pthread_mutex_unlock(&pending_lock);
    return memory;
}

void host_free(const void *memory)
{
    pthread_mutex_lock(&pending_lock);
    for (size_t n = 0; n < pending_count; n++)
        if (pending[n] == memory)
            pending[n] = pending[--pending_count];
    pthread_mutex_unlock(&pending_lock);
    free((void *)memory);
}
