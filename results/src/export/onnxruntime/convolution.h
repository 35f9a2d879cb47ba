// Computes a convolution with its epilogue.
//
// A kernel is for images of one size. Any other is cut into overlapping tiles of that size, and
// each gives the outputs whose windows see the same in the tile as in the image.

#pragma once

#include "image.h"
#include "run.h"

// A kernel's operands, in its order. A vector, such as a bias, has no images: its `count` is 0.
struct operands {
    int count;
    struct images of[MOST_OPERANDS];
};

enum { INPUT, OUTPUT };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// The size along an axis that the kernel has for one of its operands.
static int64_t tuned_size(const struct layer *layer, int operand, int axis) {
    return operand == INPUT ? layer->windows[axis].input : layer->windows[axis].output;
}

static OrtStatus *run_images(struct node *node, OrtKernelContext *context,
                             const struct operands *operands) {
    struct nest nest;
    nest.count = operands->count;
    for (int at = 0; at < nest.count; at++) {
        const struct images *it = operands->of + at;
        struct tensor members = {it->data, FLOAT, 3, {it->count ? it->count : 1, 1, 1}};
        nest.views[at] = view_of(&members, NULL, M, N);
        nest.views[at].strides[INNER + BATCH] *= floats_of_one(it);
    }
    return broadcast(&nest) ? run(node, context, &nest) : mismatch(node->layer);
}

// The next tile along one axis, from the output at `start` on. Sets what it reads and what it
// gives.
static void place_tile(const struct window *it, int64_t input, int64_t output, int64_t start,
                       struct span *reads, struct span *gives) {
    if (input + it->before + it->after - it->extent < it->stride) {
        // The one output that the image has may be broadcast against an operand of the epilogue.
        *reads = (struct span){0, 0, least(it->input, input)};
        *gives = (struct span){start, 0, 1};
        return;
    }
    // The tile's own padding is right only where the image ends too.
    int64_t first = start == 0 ? 0 : (it->before + it->stride - 1) / it->stride;
    int64_t origin = (start - first) * it->stride, end = it->output;
    if (origin + it->input < input) end = (it->input + it->before - it->extent) / it->stride + 1;
    *reads = (struct span){origin, 0, least(it->input, input - origin)};
    *gives = (struct span){start, first, least(end - first, output - start)};
}

static OrtStatus *run_tile(struct node *node, OrtKernelContext *context,
                           const struct operands *whole, int64_t index, const struct operands *tile,
                           struct span spans[2][2]) {
    if (spans[OUTPUT][0].length < 1 || spans[OUTPUT][1].length < 1) return mismatch(node->layer);
    memset(tile->of[INPUT].data, 0, floats_of_one(tile->of + INPUT) * sizeof(float));
    for (int at = 0; at < tile->count; at++)
        if (at != OUTPUT && tile->of[at].count)
            copy_tile(whole->of + at, index, tile->of + at, spans[at != INPUT], true);
    TRY(run_images(node, context, tile));
    copy_tile(whole->of + OUTPUT, index, tile->of + OUTPUT, spans[OUTPUT], false);
    return NULL;
}

static OrtStatus *run_tiles(struct node *node, OrtKernelContext *context,
                            const struct operands *whole, const struct operands *tile) {
    const struct window *windows = node->layer->windows;
    const int64_t *input = whole->of[INPUT].sizes, *output = whole->of[OUTPUT].sizes;
    struct span spans[2][2], *reads = spans[INPUT], *gives = spans[OUTPUT];
    for (int64_t index = 0; index < whole->of[OUTPUT].count; index++) {
        for (int64_t row = 0; row < output[0]; row += gives[0].length) {
            place_tile(windows, input[0], output[0], row, reads, gives);
            for (int64_t column = 0; column < output[1]; column += gives[1].length) {
                place_tile(windows + 1, input[1], output[1], column, reads + 1, gives + 1);
                TRY(run_tile(node, context, whole, index, tile, spans));
            }
        }
    }
    return NULL;
}

static OrtStatus *run_in_tiles(struct node *node, OrtKernelContext *context,
                               const struct operands *whole) {
    struct operands tile = *whole;
    bool has_memory = true;
    for (int at = 0; at < tile.count; at++) {
        struct images *it = tile.of + at;
        if (!it->count) continue;
        for (int axis = 0; axis < 2; axis++) it->sizes[axis] = tuned_size(node->layer, at, axis);
        it->count = 1;
        has_memory &= (it->data = calloc(floats_of_one(it), sizeof(float))) != NULL;
    }
    OrtStatus *outcome = has_memory ? run_tiles(node, context, whole, &tile) : out_of_memory();
    for (int at = 0; at < tile.count; at++)
        if (tile.of[at].count) free(tile.of[at].data);
    return outcome;
}

// Sets the sizes of the output from those of the input, if a window fits.
static bool slide(const struct layer *layer, const struct images *input, struct images *output) {
    *output = images_with(layer, layer->n, 0, 0);
    output->count = input->count;
    for (int axis = 0; axis < 2; axis++) {
        const struct window *it = layer->windows + axis;
        int64_t room = input->sizes[axis] + it->before + it->after - it->extent;
        if (room < 0) return false;
        output->sizes[axis] = room / it->stride + 1;
    }
    return true;
}

// An operand of the epilogue is a value for each filter, or images that broadcast with the output.
static bool read_operand(const struct layer *layer, const struct tensor *tensor, bool is_vector,
                         struct images *it, struct images *output) {
    *it = (struct images){.data = tensor->data};
    if (is_vector) return tensor->element == FLOAT && count_of(tensor) == layer->n;
    return read_images(layer, tensor, layer->n, it) && broadcast_size(&output->count, it->count) &&
           broadcast_size(output->sizes, it->sizes[0]) &&
           broadcast_size(output->sizes + 1, it->sizes[1]);
}

static bool have_tuned_sizes(const struct layer *layer, const struct operands *all) {
    for (int at = 0; at < all->count; at++)
        for (int axis = 0; all->of[at].count && axis < 2; axis++)
            if (all->of[at].sizes[axis] != tuned_size(layer, at, axis)) return false;
    return true;
}

static OrtStatus *convolve(struct node *node, OrtKernelContext *context,
                           const struct tensor *inputs) {
    const struct layer *layer = node->layer;
    struct operands all = {.count = layer->operands};
    struct images *input = all.of + INPUT, *output = all.of + OUTPUT;
    bool are_valid =
        read_images(layer, inputs, layer->channels, input) && slide(layer, input, output);
    for (int at = OUTPUT + 1; are_valid && at < all.count; at++) {
        bool is_vector = layer->kernels->operands[at].stride == 0;
        are_valid = read_operand(layer, inputs + at, is_vector, all.of + at, output);
    }
    if (!are_valid) return mismatch(layer);

    struct tensor result = *inputs;
    result.sizes[0] = output->count;
    result.sizes[channel_axis(layer, inputs)] = layer->n;
    for (int from_last = 0; from_last < result.rank - 2; from_last++)
        result.sizes[width_axis(layer, inputs) - from_last] = output->sizes[1 - from_last];
    TRY(allocate_output(context, 0, &result));
    output->data = result.data;
    if (count_of(&result) == 0) return NULL;
    return (have_tuned_sizes(layer, &all) ? run_images : run_in_tiles)(node, context, &all);
}
