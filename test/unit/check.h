/* The unit tests' harness. Each test program prints TAP and is its own host to the engine. */
#ifndef DPT_TEST_CHECK_H
#define DPT_TEST_CHECK_H

#include <stdbool.h>

__attribute__((format(printf, 2, 3))) bool check(bool passed, const char *format, ...);
void check_skip(const char *what, const char *reason);

/* Prints the plan and returns the exit status. */
int check_done(void);

/* Whether body(argument) raises an error with this SQLSTATE. What it had allocated is freed. */
bool check_raises(const char *sqlstate, void (*body)(void *), void *argument);

/* Whether body(argument) notices a pending cancel. */
bool check_cancels(void (*body)(void *), void *argument);

#endif
