/*
 * What the engine needs from the program around it. The extension maps these onto ereport and
 * memory contexts, the trainer onto its message stream and a counted heap.
 */
#ifndef DPT_UTIL_HOST_H
#define DPT_UTIL_HOST_H

#include <stddef.h>

#define SQLSTATE_UNSUPPORTED "0A000"
#define SQLSTATE_BAD_DATA "22000"
#define SQLSTATE_DIVERGED "22003"
#define SQLSTATE_BAD_OPTION "22023"
#define SQLSTATE_DISK_FULL "53100"
#define SQLSTATE_OUT_OF_MEMORY "53200"
#define SQLSTATE_PAST_LIMIT "54000"
#define SQLSTATE_WRONG_STATE "55000"
#define SQLSTATE_DEVICE "58000"
#define SQLSTATE_IO "58030"
#define SQLSTATE_CORRUPT "XX001"

__attribute__((noreturn, format(printf, 3, 4))) void
host_fail(const char *sqlstate, const char *hint, const char *format, ...);

/* Raises an error if the caller has cancelled. Long loops that run in a backend call it. */
void host_allow_cancel(void);

/* The same for one in many rounds of a loop that does little in each. */
static inline void host_allow_cancel_at(size_t round)
{
    if (round % 1024 == 1023)
        host_allow_cancel();
}

/* Zeroed memory; never NULL. Only the trainer aligns it to cache lines. */
__attribute__((returns_nonnull)) void *host_alloc(size_t count, size_t size);

/* Accepts NULL. */
void host_free(const void *memory);

#define CACHE_LINE 64u

#define NEW(type, count) ((type *)host_alloc((count), sizeof(type)))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
