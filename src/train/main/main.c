/*
 * dpt-trainer STEP[..LAST_STEP] DIRECTORY MEMORY_LIMIT_BYTES [OPTION=VALUE ...]
 *
 * Runs a step, or a range of steps, on the archives in DIRECTORY, and reports on its standard
 * output. It is a program of its own so that a crash or an out-of-memory kill cannot restart the
 * server.
 */
#include <stdlib.h>
#include <string.h>

#include "protocol/protocol.h"
#include "protocol/report.h"
#include "train/main/device_choice.h"
#include "train/main/process_limits.h"
#include "train/main/steps.h"
#include "util/host.h"

#define FIXED_ARGUMENTS 4

__attribute__((noreturn)) static void fail_on_usage(void)
{
    host_fail(SQLSTATE_BAD_OPTION,
              "STEP is graphs, stage1, stage2, stage3, ranker, index, join or refresh.",
              "usage: dpt-trainer STEP[..LAST_STEP] DIRECTORY MEMORY_LIMIT_BYTES"
              " [OPTION=VALUE ...]");
}

static Step parse_step(const char *name, size_t length)
{
    for (Step step = 0; step < STEP_COUNT; step++)
        if (strlen(step_table[step].name) == length &&
            memcmp(name, step_table[step].name, length) == 0)
            return step;
    fail_on_usage();
}

static StepRange parse_step_range(const char *text)
{
    const char *separator = strstr(text, STEP_RANGE_SEPARATOR);
    const char *last = separator ? separator + strlen(STEP_RANGE_SEPARATOR) : text;
    StepRange steps = {parse_step(text, separator ? (size_t)(separator - text) : strlen(text)),
                       parse_step(last, strlen(last))};

    if (steps.first > steps.last)
        fail_on_usage();
    return steps;
}

static Options parse_options(char **arguments, size_t count)
{
    Setting *settings = NEW(Setting, count);

    for (size_t n = 0; n < count; n++) {
        char *equals = strchr(arguments[n], '=');

        if (!equals)
            fail_on_usage();
        *equals = '\0';
        settings[n] = (Setting){arguments[n], equals + 1};
    }

    /* The extension has applied budget_events, since a version records the values that it used. */
    Options options = options_parse(settings, count, 0);

    host_free(settings);
    return options;
}

int main(int count, char **arguments)
{
    const char *protocol = getenv(PROTOCOL_VARIABLE);

    report_to(stdout);
    if (protocol)
        protocol_check(protocol);
    if (count < FIXED_ARGUMENTS)
        fail_on_usage();

    RunRequest request = {
        parse_step_range(arguments[1]), arguments[2], strtoull(arguments[3], NULL, 10),
        parse_options(arguments + FIXED_ARGUMENTS, (size_t)count - FIXED_ARGUMENTS)};

    yield_to_server();
    start_threads(request.options.threads,
                  request.steps.first <= STEP_STAGE1 && request.steps.last >= STEP_STAGE1);
    /* A refresh must work on a server without the GPU that trained the model. */
    if (step_table[request.steps.first].stage != REFRESH_STAGE)
        configure_gpu(&request.options);
    run_steps(&request);
    return EXIT_SUCCESS;
}
