/* An error ends the trainer. Its last message carries the error to the caller. */
#include <stdarg.h>
#include <stdlib.h>

#include "protocol/report.h"
#include "util/host.h"

void host_fail(const char *sqlstate, const char *hint, const char *format, ...)
{
    char message[REPORT_LINE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    report_error(sqlstate, message, hint);
    /* Other threads may be at work, so the exit handlers must not run. */
    _Exit(EXIT_FAILURE);
}

/* The trainer is cancelled by killing it. */
void host_allow_cancel(void)
{
}
