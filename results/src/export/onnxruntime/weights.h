// Packs a node's weights as its session loads, and gives back the memory of the originals.

#pragma once

#include <stdatomic.h>

#include "pages.h"
#include "tensor.h"

// What a session keeps for a node. Runs change only `threads`, so they may overlap.
struct node {
    const struct layer *layer;
    struct shared *packed;
    uint32_t *column_sums;  // Of an integer product's weights, as signed bytes.
    atomic_int threads;     // Of the session, or 0 before the first run.
};

// A copy of unsigned bytes, each 128 less.
static void *as_signed(const struct tensor *tensor) {
    int64_t count = count_of(tensor);
    uint8_t *copy = malloc(count), *bytes = tensor->data;
    for (int64_t at = 0; copy && at < count; at++) copy[at] = bytes[at] ^ 0x80;
    return copy;
}

// A copy of 4-bit zero points, with a byte for each. In the original, each column starts a byte.
static void *unpacked_zeros(const struct tensor *tensor, int64_t columns, int64_t groups) {
    uint8_t *copy = malloc(columns * groups), *bytes = tensor->data;
    for (int64_t column = 0; copy && column < columns; column++, bytes += (groups + 1) / 2)
        for (int64_t group = 0; group < groups; group++)
            copy[column * groups + group] = bytes[group / 2] >> group % 2 * 4 & 15;
    return copy;
}

static uint32_t *sum_columns(const int8_t *weights, int64_t n, int64_t k) {
    uint32_t *sums = calloc(n, sizeof *sums);
    for (int64_t row = 0; sums && row < k; row++)
        for (int64_t column = 0; column < n; column++) sums[column] += weights[row * n + column];
    return sums;
}

static int64_t groups_of(const struct layer *layer) {
    return (layer->k + layer->group - 1) / layer->group;
}

// Whether the weights, and any scales and zero points, have the types and the sizes of the layer.
static bool fit_layer(const struct layer *layer, const struct tensor *it) {
    if (!layer->group) {
        bool is_byte = it[0].element == UINT8 || it[0].element == INT8;
        bool has_type = layer->kind == INTEGER_PRODUCT ? is_byte : it[0].element == FLOAT;
        return has_type && count_of(it) == layer->n * layer->k;
    }
    int64_t n = layer->n, groups = groups_of(layer), zero_bytes = (groups * layer->bits + 7) / 8;
    return it[0].element == UINT8 && count_of(it) == n * groups * layer->group * layer->bits / 8 &&
           it[1].element == FLOAT && count_of(it + 1) == n * groups &&
           (!layer->has_zeros || (it[2].element == UINT8 && count_of(it + 2) == n * zero_bytes));
}

// Kernels take signed bytes, and whole bytes for zero points. Fails only without memory.
static bool pack(struct node *node, const struct tensor *stored, int count) {
    const struct layer *layer = node->layer;
    void *operands[3];
    bool has_memory = true;
    for (int at = 0; at < count; at++) {
        operands[at] = stored[at].data;
        if (stored[at].element == UINT8 && layer->bits == 8) operands[at] = as_signed(stored + at);
        if (at == 2 && layer->bits == 4)
            operands[at] = unpacked_zeros(stored + at, layer->n, groups_of(layer));
        has_memory &= operands[at] != NULL;
    }
    struct arguments arguments = {.operands = operands, .sizes = {1, 1, layer->n, layer->k}};
    size_t bytes = layer->packed_bytes(&arguments);
    if (has_memory && (arguments.packed = allocate_pages(bytes))) {
        layer->pack_b(&arguments);
        node->packed = share_pages(arguments.packed, bytes);
    }
    has_memory = node->packed;
    if (has_memory && layer->kind == INTEGER_PRODUCT)
        has_memory = (node->column_sums = sum_columns(operands[0], layer->n, layer->k));
    for (int at = 0; at < count; at++)
        if (operands[at] != stored[at].data) free(operands[at]);
    return has_memory;
}

static OrtStatus *load_weights(struct node *node, const OrtKernelInfo *info) {
    const struct layer *layer = node->layer;
    struct tensor stored[3];
    int count = 1 + (layer->group > 0) + layer->has_zeros;
    for (int at = 0; at < count; at++) {
        const OrtValue *value;
        int is_constant;
        TRY(KernelInfoGetConstantInput_tensor(info, 1 + at, &is_constant, &value));
        if (!is_constant) return fail("the weights of %s are no longer constant", layer->problem);
        TRY(read_tensor(value, stored + at));
    }
    if (!fit_layer(layer, stored)) return mismatch(layer);
    if (!pack(node, stored, count)) return out_of_memory();
    for (int at = 0; at < count; at++)
        drop_file_pages(stored[at].data, count_of(stored + at) * bytes_of(stored[at].element));
    return NULL;
}
