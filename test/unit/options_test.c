#include "check.h"
#include "toy.h"
#include "util/host.h"

static void parse(void *settings)
{
    toy_options(settings);
}

/* A copy of a struct need not keep its padding, which Options has only before `recency`. */
static void clear_padding(Options *options)
{
    size_t offset = offsetof(Options, readout) + sizeof options->readout;

    memset((char *)options + offset, 0, offsetof(Options, recency) - offset);
}

/* Whether the options that a version of `preset` records, applied to another preset, restore it. */
static bool recorded_whole(const char *preset, const char *other)
{
    Options wanted = toy_options(preset);
    char *json = options_json(&wanted);
    Setting settings[64];
    size_t count = 0;
    char *rest = NULL;

    for (char *name = strtok_r(json, "{\":,}", &rest); name; name = strtok_r(NULL, "\":,}", &rest))
        settings[count++] = (Setting){name, strtok_r(NULL, "\":,}", &rest)};
    settings[count++] = (Setting){"preset", other};

    Options restored = options_parse(settings, count, 0);

    host_free(json);
    restored.preset = wanted.preset;
    clear_padding(&restored);
    clear_padding(&wanted);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding is cleared */
    return memcmp(&restored, &wanted, sizeof wanted) == 0;
}

static bool has_work(const char *settings, size_t event_count, int neighbors, int steps,
                     int tune_steps, int sequence_steps)
{
    Options options = parse_options_for_log(settings, event_count);

    return options.neighbors == neighbors && options.steps == steps &&
           options.tune_steps == tune_steps && options.sequence_steps == sequence_steps;
}

static void check_work_budget(void)
{
    check(has_work("", 1'500'000, 10, 12, 5, 200), "a log within budget_events keeps the defaults");
    check(has_work("", 24'000'000, 2, 3, 1, 100), "16 times the events get a quarter of the steps");
    check(has_work("budget_events=1", 1'000'000'000, 1, 1, 0, 1), "only tune_steps falls to zero");
    check(has_work("steps=12 neighbors=null", 24'000'000, ALL_NEIGHBORS, 12, 1, 100),
          "a given value is kept, even if it equals the default");
    check(has_work("preset=fast", 24'000'000, 0, 0, 0, 100), "a count of zero stays zero");
    check(has_work("budget_events=null", 24'000'000, 10, 12, 5, 200) &&
              has_work("preset=accurate", 24'000'000, 10, 12, 5, 600) &&
              has_work("preset=paper", 24'000'000, 10, 300, 300, 0),
          "null turns the budget off, as do accurate and paper");
}

int main(void)
{
    static const char *const refused[] = {
        "dims=8",      "dim=0",      "dim=257",      "dim=8.5",           "dim=8x",
        "dim=null",    "dim=nan",    "neighbors=-1", "learning_rate=1e9", "delta=0.6",
        "preset=best", "device=tpu", "screening=1"};
    Options late = toy_options("dim=16 preset=paper");

    for (size_t n = 0; n < LENGTH(refused); n++)
        check(check_raises(SQLSTATE_BAD_OPTION, parse, (void *)refused[n]), "%s is refused",
              refused[n]);
    check(late.dim == 16 && late.layers == 3 && late.schedule == SCHEDULE_CYCLIC,
          "an option overrides a preset that follows it");
    check(toy_options("neighbors=null").neighbors == ALL_NEIGHBORS, "null keeps all neighbors");
    check(toy_options("prompt=projection").prompt == PROMPT_PROJECTION, "a choice is read");
    check(!toy_options("screening=false").screening, "a boolean is read");
    check(recorded_whole("preset=paper", "default") && recorded_whole("preset=default", "paper") &&
              recorded_whole("preset=fast", "paper"),
          "a preset only sets options, and a version records them all");
    check(options_last_stage("neighbors") == 0 && options_last_stage("dim") == 1,
          "an option is fixed once a stage has used it");
    check_work_budget();
    return check_done();
}
