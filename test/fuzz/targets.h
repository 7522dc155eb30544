/* What the fuzzers and the quick mutation test feed their bytes to. A finding aborts. */
#ifndef DPT_TEST_FUZZ_TARGETS_H
#define DPT_TEST_FUZZ_TARGETS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both return whether the readers accepted the input. */
bool fuzz_messages(const uint8_t *data, size_t size);
bool fuzz_stored(const uint8_t *data, size_t size);

typedef struct {
    uint8_t *data; /* the caller frees it */
    size_t size;
} Sample;

/* Valid inputs to start from. The stored ones are the parts of a tiny trained model. */
#define STORED_SAMPLES 6
Sample message_sample(void);
void stored_samples(Sample samples[STORED_SAMPLES]);

#endif
