/* The patches that release 0.2.0 stored give the right bytes, and damage to one is an error. */
#include <string.h>

#include "check.h"
#include "format/patch.h"
#include "util/host.h"

static const char base[] = "the quick brown fox";
static const char expected[] = "a quick red fox";

/* Each step is the sizes of an insertion, a skip and a copy, followed by the inserted bytes. */
static unsigned char patch[] = "dptpatch\x14\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0"
                               "\1\0\0\0\3\0\0\0\7\0\0\0a"
                               "\3\0\0\0\5\0\0\0\5\0\0\0red";

typedef struct {
    ByteStream stream;
    const unsigned char *end;
} PieceStream;

/* The pieces end in the middle of steps. */
static bool read_piece(ByteStream *stream)
{
    stream->left = MIN((size_t)(((PieceStream *)stream)->end - stream->data), 5);
    return stream->left > 0;
}

static PieceStream open_stream(const void *data, size_t bytes)
{
    return (PieceStream){{read_piece, bytes, data, 0}, (const unsigned char *)data + bytes};
}

typedef struct {
    ByteSink sink;
    size_t base_bytes;
    size_t patch_bytes;
    size_t result_bytes;
    char result[sizeof base + sizeof patch];
} Trial;

static void append_piece(ByteSink *sink, const void *data, size_t bytes)
{
    Trial *trial = (Trial *)sink;

    memcpy(trial->result + trial->result_bytes, data, bytes);
    trial->result_bytes += bytes;
}

static void apply_patch(void *argument)
{
    Trial *trial = argument;
    PieceStream base_stream = open_stream(base, trial->base_bytes);
    PieceStream patch_stream = open_stream(patch, trial->patch_bytes);

    trial->sink = (ByteSink){append_piece, 0};
    trial->result_bytes = 0;
    patch_apply(&base_stream.stream, &patch_stream.stream, &trial->sink);
}

int main(void)
{
    Trial trial = {.base_bytes = sizeof base, .patch_bytes = sizeof patch - 1};
    bool is_within_size = true;

    apply_patch(&trial);
    check(trial.result_bytes == sizeof expected && strcmp(trial.result, expected) == 0,
          "a patch inserts, skips and copies");
    for (size_t offset = 0; offset < trial.patch_bytes; offset++) {
        patch[offset] ^= 0x41;
        (void)check_raises(SQLSTATE_CORRUPT, apply_patch, &trial);
        is_within_size &= trial.result_bytes <= trial.sink.size;
        patch[offset] ^= 0x41;
    }
    check(is_within_size, "a damaged patch yields no more than the size that it states");
    trial.patch_bytes--;
    check(check_raises(SQLSTATE_CORRUPT, apply_patch, &trial), "a short patch is refused");
    trial.patch_bytes++;
    trial.base_bytes--;
    check(check_raises(SQLSTATE_CORRUPT, apply_patch, &trial), "so is one for another base");
    return check_done();
}
