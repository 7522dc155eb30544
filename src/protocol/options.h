/* Training options and presets. The extension checks them and the trainer reads them here. */
#ifndef DPT_PROTOCOL_OPTIONS_H
#define DPT_PROTOCOL_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

/* The value null of an integer option. */
constexpr int UNLIMITED = -1;
constexpr int ALL_NEIGHBORS = UNLIMITED;

enum {
    PRESET_DEFAULT,
    PRESET_PAPER,
    PRESET_FAST,
    PRESET_ACCURATE
};

enum {
    INITIALIZATION_SPECTRAL,
    INITIALIZATION_XAVIER
};

enum {
    DEGREES_SHARED,
    DEGREES_PER_BEHAVIOR
};

enum {
    READOUT_UNIT,
    READOUT_RELU
};

enum {
    DECODER_DIAGONAL,
    DECODER_RANK_ONE
};

enum {
    POSITIVES_HIDDEN,
    POSITIVES_VISIBLE
};

enum {
    LOSS_SOFTMAX,
    LOSS_BPR
};

enum {
    SCHEDULE_LINEAR,
    SCHEDULE_CYCLIC
};

enum {
    PROMPT_ADD,
    PROMPT_CONCAT,
    PROMPT_PROJECTION,
    PROMPT_NONE
};

enum {
    PROMPT_DEEP,
    PROMPT_SHALLOW
};

enum {
    SIMILARITY_LEARNED,
    SIMILARITY_INNER_PRODUCT
};

enum {
    DEVICE_AUTO,
    DEVICE_CPU,
    DEVICE_CUDA
};

/* Each field is the option of its name in doc/model.md or doc/sql.md. */
typedef struct {
    int preset; /* only a record of where the other values started */
    int budget_events;
    int neighbors;
    int links;
    int cases;
    int seed;

    int dim;
    int layers;
    int initialization;
    int degrees;
    int readout;
    double recency;
    double self_weight;
    double dropout;

    int decoder;
    int screening;
    double decoder_weight;
    double delta;

    int prompt;
    int prompt_depth;
    int similarity;

    int steps;
    int tune_steps;
    int positives;
    int loss;
    int schedule;
    double temperature;
    double learning_rate;
    double weight_rate;
    double momentum;
    double weight_decay;

    int sequence_dim;
    int sequence_steps;

    int threads; /* 0: as many as allowed */
    int device;
} Options;

/* A value as text: a JSON number or string without its quotes, or "null". */
typedef struct {
    const char *name;
    const char *value;
} Setting;

/*
 * Applies the preset, then the other settings. Fails on an unknown name or a bad value. An
 * `event_count` above budget_events lowers the preset's step counts and `neighbors`.
 */
Options options_parse(const Setting *settings, size_t count, size_t event_count);

/* An object with each option that can be set and is in use. The caller frees it. */
char *options_json(const Options *options);

/* The last stage that may still change the option; 0 is the building of the graphs. */
int options_last_stage(const char *name);

#endif
