#include "format/patch.h"

#include <stdint.h>
#include <string.h>

#include "util/host.h"

typedef struct {
    char magic[8];
    uint64_t base_bytes;
    uint64_t result_bytes;
} PatchHeader;

typedef struct {
    uint32_t insert;
    uint32_t skip;
    uint32_t copy;
} PatchStep;

static const char patch_magic[8] = {'d', 'p', 't', 'p', 'a', 't', 'c', 'h'};

/* With neither a sink nor a buffer, the bytes are skipped. */
static void read_stream(ByteStream *stream, size_t bytes, ByteSink *sink, void *buffer)
{
    for (size_t done = 0, piece; done < bytes; done += piece) {
        if (stream->left == 0 && !stream->refill(stream))
            archive_corrupt("patch");
        piece = MIN(bytes - done, stream->left);
        if (sink)
            sink->take(sink, stream->data, piece);
        if (buffer)
            memcpy((char *)buffer + done, stream->data, piece);
        stream->data += piece;
        stream->left -= piece;
    }
}

void patch_apply(ByteStream *base, ByteStream *patch, ByteSink *result)
{
    PatchHeader header;
    PatchStep step;

    read_stream(patch, sizeof header, NULL, &header);
    if (memcmp(header.magic, patch_magic, sizeof patch_magic) != 0 ||
        header.base_bytes != base->size || header.result_bytes > base->size + patch->size)
        archive_corrupt("patch");
    result->size = header.result_bytes;
    for (size_t left = result->size; left > 0; left -= (size_t)step.insert + step.copy) {
        read_stream(patch, sizeof step, NULL, &step);
        if ((size_t)step.insert + step.copy > left)
            archive_corrupt("patch");
        read_stream(patch, step.insert, result, NULL);
        read_stream(base, step.skip, NULL, NULL);
        read_stream(base, step.copy, result, NULL);
    }
}
