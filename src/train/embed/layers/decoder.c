#include "train/embed/layers/decoder.h"

#include "util/host.h"

Decoder decoder_new(Arena *arena, const Encoder *encoder, const Pairs *lists, uint32_t count,
                    bool trains)
{
    const EmbeddingModel *model = encoder->model;
    Decoder decoder = {.encoder = encoder};
    Pairs most = {0};

    for (const Pairs *list = lists; list < lists + count; list++) {
        most.count = MAX(most.count, list->count);
        for (Side side = 0; side < SIDES; side++)
            most.slot_count[side] = MAX(most.slot_count[side], list->slot_count[side]);
    }
    decoder.readout =
        readout_new(arena, model, most.slot_count[SIDE_USERS], most.slot_count[SIDE_ITEMS],
                    trains ? READOUT_TRAINS : READOUT_BY_LAYER);
    if (trains) {
        decoder.pieces = arena_matrix(arena, (size_t)PIECES * most.count, model->width);
        decoder.targets = arena_alloc(arena, (size_t)PIECES * most.count, sizeof(uint32_t));
    }
    return decoder;
}

static void mark(const Decoder *decoder, bool wanted)
{
    const EmbeddingModel *model = decoder->encoder->model;
    MarkArgs arguments = {decoder->pairs->slots, model->shape.behaviors, wanted,
                          decoder->encoder->slot_of};

    device_map(model->device, KERNEL_mark_slots, &arguments, readout_rows(&decoder->readout),
               model->width);
}

void decoder_select(Decoder *decoder, const Pairs *pairs)
{
    if (decoder->pairs)
        mark(decoder, false);
    decoder->pairs = pairs;
    if (!pairs)
        return;
    memcpy(decoder->readout.rows, pairs->slot_count, sizeof pairs->slot_count);
    mark(decoder, true);
}

static DecodeArgs decode_arguments(const Decoder *decoder)
{
    const Encoder *encoder = decoder->encoder;
    const EmbeddingModel *model = encoder->model;

    return (DecodeArgs){
        .pairs = decoder->pairs->pairs,
        .slots = decoder->pairs->slots,
        .h = decoder->readout.h,
        .behavior = model->weights + model->layout.behaviors,
        .diagonal = model->options->decoder == DECODER_DIAGONAL,
        .of_behavior = decoder->pairs->of_behavior,
        .pair_count = decoder->pairs->count,
        .first_channel = encoder->first_channel,
        .kind = encoder->kind,
        .start = encoder->gather.start,
        .column = encoder->gather.column,
        .pieces = decoder->pieces,
        .targets = decoder->targets,
    };
}

void decoder_predict(const Decoder *decoder, const uint8_t *pass_of_pair, uint32_t pass_index,
                     float *probability)
{
    const EmbeddingModel *model = decoder->encoder->model;
    DecodeArgs arguments = decode_arguments(decoder);

    arguments.pass_of_pair = pass_of_pair;
    arguments.pass_index = pass_index;
    arguments.probability = probability;
    activation_forward(model, &decoder->readout);
    device_map(model->device, KERNEL_decode_pairs, &arguments, arguments.pair_count, model->width);
}

void reconstruction_loss(const Decoder *decoder, int step)
{
    const EmbeddingModel *model = decoder->encoder->model;
    const Device *device = model->device;
    const Readout *readout = &decoder->readout;
    DecodeArgs arguments = decode_arguments(decoder);
    uint32_t count = arguments.pair_count;
    uint32_t of_slots = PIECE_BEHAVIOR * count;

    arguments.key = model_key(model, "non-edges", step);
    arguments.weight = (float)model->options->decoder_weight / (2.0f * (float)MAX(count, 1));
    activation_forward(model, readout);
    device_reduce(device, KERNEL_reconstruction_term, &arguments, count, model->width, model->loss,
                  1);
    device_zero(device, readout->gradient, readout_rows(readout), model->width);
    device->scatter(&(Scatter){.count = of_slots,
                               .to = decoder->targets,
                               .width = model->width,
                               .in = decoder->pieces,
                               .out = readout->gradient,
                               .out_rows = readout_rows(readout)});
    device->scatter(&(Scatter){.count = count,
                               .to = decoder->targets + of_slots,
                               .width = model->width,
                               .in = ROW(decoder->pieces, of_slots, model->width),
                               .out = model->gradients + model->layout.behaviors,
                               .out_rows = model->shape.behaviors});
    readout_backward(model, readout);
}
