/*
 * The sizes of the sequence encoder's input and parameters. Stored models rely on them. It compiles
 * as C and as CUDA.
 */
#ifndef DPT_FORMAT_SEQUENCE_SHAPE_H
#define DPT_FORMAT_SEQUENCE_SHAPE_H

#include <stddef.h>
#include <stdint.h>

constexpr int WINDOW_EVENTS = 48;
constexpr int MEAN_COUNT = 4;

/* What determines an event's weight in each mean. The logarithms are log₂(1 + x). */
enum {
    INPUT_LOG_RANK, /* x is the number of newer events */
    INPUT_LOG_AGE,  /* before the user's newest event, in short time scales */
    INPUT_LOG_TIES, /* the number of other events with the same time */
    INPUT_IS_PURCHASE,
    INPUT_IS_INTENT,
    INPUT_IS_IN_BASKET,
    INPUT_COUNT,
    INPUT_STRIDE = 8
};

/* What the encoder predicts, which is always an item that its window lacks. Each has a prompt. */
enum {
    PREDICT_NEXT_EVENT,
    PREDICT_LATER_EVENT, /* in a later session */
    PREDICT_LATER_PURCHASE,
    PREDICT_REST_OF_BASKET,
    PREDICTION_COUNT
};

/* The basket's items, and then a user's newest events, newest first. */
typedef struct {
    float inputs[INPUT_COUNT][WINDOW_EVENTS]; /* finite even past `count` */
    uint32_t items[WINDOW_EVENTS];
    int count;
    uint32_t padding[3]; /* a GPU reads `inputs` in aligned groups of four */
} EventWindow;

/* Offsets into the array of parameters. The hidden layer has as many units as a vector has columns.
 */
typedef struct {
    size_t attention;      /* [MEAN_COUNT × INPUT_STRIDE] */
    size_t mix;            /* [PREDICTION_COUNT × MEAN_COUNT] */
    size_t prompts;        /* [PREDICTION_COUNT × width] */
    size_t hidden_weights; /* [MEAN_COUNT · width × width] */
    size_t output_weights; /* [width × width] */
    size_t count;
} EncoderLayout;

static inline EncoderLayout get_encoder_layout(size_t width)
{
    EncoderLayout layout = {};

    layout.mix = (size_t)MEAN_COUNT * INPUT_STRIDE;
    layout.prompts = layout.mix + (size_t)PREDICTION_COUNT * MEAN_COUNT;
    layout.hidden_weights = layout.prompts + PREDICTION_COUNT * width;
    layout.output_weights = layout.hidden_weights + MEAN_COUNT * width * width;
    layout.count = layout.output_weights + width * width;
    return layout;
}

#endif
