#include "protocol/options.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/limits.h"
#include "util/host.h"

typedef enum {
    KIND_CHOICE,
    KIND_BOOLEAN,
    KIND_INTEGER,
    KIND_INTEGER_OR_ALL,
    KIND_REAL
} OptionKind;

typedef struct {
    const char *name;
    size_t offset;
    int last_stage;
    OptionKind kind;
    double least;
    double most;
    const char *choices[5];
} OptionRule;

#define FIELD(name) #name, offsetof(Options, name)

static const OptionRule rules[] = {
    {FIELD(preset), 0, KIND_CHOICE, 0, 0, {"default", "paper", "fast", "accurate"}},
    {FIELD(budget_events), 0, KIND_INTEGER_OR_ALL, 1, INT_MAX, {0}},
    {FIELD(neighbors), 0, KIND_INTEGER_OR_ALL, 0, 100000, {0}},
    {FIELD(dim), 1, KIND_INTEGER, 1, LIMIT_DIM, {0}},
    {FIELD(layers), 1, KIND_INTEGER, 1, LIMIT_LAYERS, {0}},
    {FIELD(steps), 1, KIND_INTEGER, 0, 1000000, {0}},
    {FIELD(dropout), 1, KIND_REAL, 0, 0.95, {0}},
    {FIELD(delta), 1, KIND_REAL, 0, 0.5, {0}},
    {FIELD(seed), 1, KIND_INTEGER, 0, INT_MAX, {0}},
    {FIELD(cases), 1, KIND_INTEGER, 100, 100000, {0}},
    {FIELD(initialization), 1, KIND_CHOICE, 0, 0, {"spectral", "xavier"}},
    {FIELD(self_weight), 1, KIND_REAL, 0, 1, {0}},
    {FIELD(recency), 1, KIND_REAL, 0, 2, {0}},
    {FIELD(degrees), 1, KIND_CHOICE, 0, 0, {"shared", "per_behavior"}},
    {FIELD(readout), 1, KIND_CHOICE, 0, 0, {"unit", "relu"}},
    {FIELD(positives), 1, KIND_CHOICE, 0, 0, {"hidden", "visible"}},
    {FIELD(decoder), 1, KIND_CHOICE, 0, 0, {"diagonal", "rank_one"}},
    {FIELD(decoder_weight), 1, KIND_REAL, 0.01, 10, {0}},
    {FIELD(screening), 1, KIND_BOOLEAN, 0, 0, {"false", "true"}},
    {FIELD(tune_steps), 3, KIND_INTEGER, 0, 1000000, {0}},
    {FIELD(learning_rate), 3, KIND_REAL, 1e-6, 1, {0}},
    {FIELD(weight_rate), 3, KIND_REAL, 0, 1, {0}},
    {FIELD(schedule), 3, KIND_CHOICE, 0, 0, {"linear", "cyclic"}},
    {FIELD(momentum), 3, KIND_REAL, 0, 0.99, {0}},
    {FIELD(weight_decay), 3, KIND_REAL, 0, 1, {0}},
    {FIELD(loss), 3, KIND_CHOICE, 0, 0, {"softmax", "bpr"}},
    {FIELD(temperature), 3, KIND_REAL, 0.03, 10, {0}},
    {FIELD(prompt), 3, KIND_CHOICE, 0, 0, {"add", "concat", "projection", "none"}},
    {FIELD(prompt_depth), 3, KIND_CHOICE, 0, 0, {"deep", "shallow"}},
    {FIELD(links), 3, KIND_INTEGER, 0, LIMIT_LINKS, {0}},
    {FIELD(similarity), 3, KIND_CHOICE, 0, 0, {"learned", "inner_product"}},
    {FIELD(sequence_dim), 3, KIND_INTEGER, 0, LIMIT_DIM, {0}},
    {FIELD(sequence_steps), 3, KIND_INTEGER, 0, 1000000, {0}},
    {FIELD(threads), 3, KIND_INTEGER, 1, 1024, {0}},
    {FIELD(device), 3, KIND_CHOICE, 0, 0, {"auto", "cpu", "cuda"}},
};

/* A choice that is not named is the first of its list. */
static const Options default_preset = {
    .preset = PRESET_DEFAULT,
    .budget_events = 1'500'000,
    .dim = 32,
    .layers = 2,
    .neighbors = 10,
    .links = LIMIT_LINKS,
    .steps = 12,
    .tune_steps = 5,
    .seed = 1,
    .delta = 0.07,
    .learning_rate = 0.03,
    .temperature = 0.2,
    .cases = 15000,
    .sequence_dim = 64,
    .sequence_steps = 200,
    .screening = true,
    .recency = 0.5,
    .momentum = 0.6,
    .decoder_weight = 0.2,
    .weight_rate = 0.02,
};

/* The text of the paper, with the departures that doc/model.md gives. */
static const Options paper_preset = {
    .preset = PRESET_PAPER,
    .budget_events = UNLIMITED,
    .dim = 32,
    .layers = 3,
    .neighbors = 10,
    .links = LIMIT_LINKS,
    .steps = 300,
    .tune_steps = 300,
    .similarity = SIMILARITY_INNER_PRODUCT,
    .seed = 1,
    .delta = 0.2,
    .learning_rate = 1e-3,
    .weight_decay = 1e-2,
    .dropout = 0.2,
    .temperature = 0.2,
    .cases = 4000,
    .initialization = INITIALIZATION_XAVIER,
    .positives = POSITIVES_VISIBLE,
    .decoder = DECODER_RANK_ONE,
    .schedule = SCHEDULE_CYCLIC,
    .self_weight = 0.5,
    .momentum = 0.9,
    .decoder_weight = 0.5,
    .weight_rate = 1,
};

static Options preset_options(int preset)
{
    Options options = preset == PRESET_PAPER ? paper_preset : default_preset;

    if (preset == PRESET_FAST) {
        options.preset = PRESET_FAST;
        options.neighbors = 0;
        options.links = 24;
        options.layers = 1;
        options.steps = 0;
        options.tune_steps = 0;
        options.cases = 3000;
        options.sequence_dim = 0;
    } else if (preset == PRESET_ACCURATE) {
        options.preset = PRESET_ACCURATE;
        options.budget_events = UNLIMITED;
        options.cases = 60000;
        options.sequence_dim = 128;
        options.sequence_steps = 600;
    }
    return options;
}

typedef struct {
    char text[600];
} Hint;

static void hint_list(Hint *hint, const char *word, bool first, bool last)
{
    size_t used = strlen(hint->text);

    (void)snprintf(hint->text + used, sizeof hint->text - used, "%s %s%s", first ? "" : ",", word,
                   last ? "." : "");
}

static const OptionRule *find_rule(const char *name)
{
    /* The extension takes these for itself. */
    Hint hint = {"The options are activate, behaviors, live, no_interest, rejections,"
                 " tenant_settings, window"};

    for (size_t n = 0; n < LENGTH(rules); n++)
        if (strcmp(rules[n].name, name) == 0)
            return &rules[n];
    for (size_t n = 0; n < LENGTH(rules); n++)
        hint_list(&hint, rules[n].name, false, n + 1 == LENGTH(rules));
    host_fail(SQLSTATE_BAD_OPTION, hint.text, "unknown option \"%s\"", name);
}

__attribute__((noreturn)) static void refuse(const OptionRule *rule, const char *value,
                                             const Hint *hint)
{
    host_fail(SQLSTATE_BAD_OPTION, hint->text, "invalid value \"%s\" for option \"%s\"", value,
              rule->name);
}

static int parse_choice(const OptionRule *rule, const char *value)
{
    Hint hint = {"Use one of"};

    for (int n = 0; rule->choices[n]; n++) {
        if (strcmp(rule->choices[n], value) == 0)
            return n;
        hint_list(&hint, rule->choices[n], n == 0, !rule->choices[n + 1]);
    }
    refuse(rule, value, &hint);
}

static double parse_number(const OptionRule *rule, const char *value)
{
    bool whole = rule->kind != KIND_REAL;
    bool nullable = rule->kind == KIND_INTEGER_OR_ALL;
    char *end;
    double number = strtod(value, &end);
    Hint hint;

    if (nullable && strcmp(value, "null") == 0)
        return UNLIMITED;
    if (end != value && *end == '\0' && number >= rule->least && number <= rule->most &&
        (!whole || number == floor(number)))
        return number;
    (void)snprintf(hint.text, sizeof hint.text, "Use a %snumber from %.10g to %.10g%s.",
                   whole ? "whole " : "", rule->least, rule->most,
                   nullable ? ", or null for all" : "");
    refuse(rule, value, &hint);
}

static void apply(Options *options, const Setting *setting)
{
    const OptionRule *rule = find_rule(setting->name);
    void *field = (char *)options + rule->offset;

    if (rule->choices[0])
        *(int *)field = parse_choice(rule, setting->value);
    else if (rule->kind == KIND_REAL)
        *(double *)field = parse_number(rule, setting->value);
    else
        *(int *)field = (int)parse_number(rule, setting->value);
}

static Options apply_settings(Options options, const Setting *settings, size_t count)
{
    for (size_t n = 0; n < count; n++)
        apply(&options, &settings[n]);
    return options;
}

static int scale_count(int count, double factor)
{
    return MAX((int)(count * factor), MIN(count, 1));
}

static Options lower_work(Options preset, double factor)
{
    preset.neighbors = scale_count(preset.neighbors, factor);
    preset.steps = scale_count(preset.steps, factor);
    preset.tune_steps = (int)(preset.tune_steps * factor);
    /* A step of the encoder already grows with only the square root of the log. */
    preset.sequence_steps = scale_count(preset.sequence_steps, sqrt(factor));
    return preset;
}

Options options_parse(const Setting *settings, size_t count, size_t event_count)
{
    /* The first pass finds the preset, wherever it stands. */
    Options given = apply_settings(default_preset, settings, count);
    Options preset = preset_options(given.preset);
    int budget = apply_settings(preset, settings, count).budget_events;

    /* Turning off a preset's relation graphs turns off the ranker's too. */
    if (given.neighbors == 0 && preset.neighbors != 0)
        preset.links = 0;
    if (budget != UNLIMITED && event_count > (size_t)budget)
        preset = lower_work(preset, sqrt(budget / (double)event_count));
    return apply_settings(preset, settings, count);
}

/* False for a value that no setting can give, which means that the option is not in use. */
static bool describe(const Options *options, const OptionRule *rule, char *json, size_t size)
{
    const void *field = (const char *)options + rule->offset;
    double number = rule->kind == KIND_REAL ? *(const double *)field : *(const int *)field;

    if (rule->kind == KIND_CHOICE)
        (void)snprintf(json, size, "\"%s\"", rule->choices[(int)number]);
    else if (rule->kind == KIND_BOOLEAN)
        (void)snprintf(json, size, "%s", rule->choices[(int)number]);
    else if (rule->kind == KIND_INTEGER_OR_ALL && number == UNLIMITED)
        (void)snprintf(json, size, "null");
    else if (number >= rule->least)
        (void)snprintf(json, size, "%.15g", number);
    else
        return false;
    return true;
}

char *options_json(const Options *options)
{
    char value[32];
    size_t size = LENGTH(rules) * 2 * sizeof value;
    char *json = NEW(char, size);
    size_t used = 0;

    for (size_t n = 0; n < LENGTH(rules); n++)
        if (describe(options, &rules[n], value, sizeof value))
            used += (size_t)snprintf(json + used, size - used, "%c\"%s\":%s", used ? ',' : '{',
                                     rules[n].name, value);
    json[used] = '}';
    return json;
}

int options_last_stage(const char *name)
{
    return find_rule(name)->last_stage;
}
