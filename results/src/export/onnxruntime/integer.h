// Computes a dynamically quantised product, whose zero points and scales change with each run.
//
// With za and zb for the zero points, the sum of (a - za) (b - zb) along K is the kernel's sum of
// a b, plus the addend -za sum(b) - zb sum(a - za). Like the kernel's sums, that wraps around.

#pragma once

#include "product.h"

enum { A_ZERO = 2, B_ZERO, FIRST_SCALE, SECOND_SCALE };

static int byte_at(const struct tensor *tensor, int64_t at) {
    return tensor->element == INT8 ? ((int8_t *)tensor->data)[at] : ((uint8_t *)tensor->data)[at];
}

// From one column's value to the next, in a tensor that may have one for all.
static int64_t step_of(const struct tensor *tensor) { return count_of(tensor) > 1; }

static bool are_parameters(const struct layer *layer, const struct tensor *inputs) {
    for (int at = A_ZERO; at <= SECOND_SCALE; at++) {
        int64_t count = count_of(inputs + at), element = inputs[at].element;
        bool has_type = at < FIRST_SCALE ? element == INT8 || element == UINT8 : element == FLOAT;
        if (!has_type || (count != 1 && (at == A_ZERO || count != layer->n))) return false;
    }
    return inputs->rank > 0 && inputs->sizes[inputs->rank - 1] == layer->k &&
           inputs->element == layer->kernels->operands->element;
}

static void set_scales(const struct tensor *inputs, int64_t n, float *scales) {
    const float *first = inputs[FIRST_SCALE].data, *second = inputs[SECOND_SCALE].data;
    int64_t first_step = step_of(inputs + FIRST_SCALE), second_step = step_of(inputs + SECOND_SCALE);
    for (int64_t at = 0; at < n; at++) scales[at] = first[at * first_step] * second[at * second_step];
}

// The second term of the addend, for one row of A. Unsigned weights were packed 128 less.
static void subtract_row(const struct layer *layer, const struct tensor *inputs, int64_t row,
                         uint32_t *addend) {
    const struct tensor *zeros = inputs + B_ZERO;
    uint32_t sum = -(uint32_t)layer->k * byte_at(inputs + A_ZERO, 0);
    int64_t step = step_of(zeros), offset = zeros->element == UINT8 ? 128 : 0;
    for (int64_t at = 0; at < layer->k; at++) sum += byte_at(inputs, row * layer->k + at);
    for (int64_t at = 0; at < layer->n; at++) addend[at] -= sum * (byte_at(zeros, at * step) - offset);
}

static OrtStatus *multiply_integers(struct node *node, OrtKernelContext *context,
                                    struct tensor *inputs) {
    const struct layer *layer = node->layer;
    if (!are_parameters(layer, inputs)) return mismatch(layer);
    // The kernel takes a whole matrix unless the zero points of B are 0.
    bool has_rows = layer->kernels->operands[2].rows != NONE;
    int64_t n = layer->n, rows = has_rows ? count_of(inputs) / layer->k : 1;
    float *scales = malloc((1 + rows) * n * sizeof(float));
    if (!scales) return out_of_memory();
    uint32_t *addend = (uint32_t *)(scales + n), a_zero = byte_at(inputs + A_ZERO, 0);
    set_scales(inputs, n, scales);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t at = 0; at < n; at++) addend[row * n + at] = -a_zero * node->column_sums[at];
        if (has_rows) subtract_row(layer, inputs, row, addend + row * n);
    }

    // These two take the places before the rest of the epilogue's operands.
    struct tensor *further = inputs + FIRST_SCALE, vector = {scales, FLOAT, 1, {n}};
    further[0] = has_rows ? inputs[0] : vector;
    further[0].data = addend;
    further[0].element = INT32;
    further[0].sizes[further->rank - 1] = n;
    further[1] = vector;
    OrtStatus *outcome = multiply(node, context, inputs, NULL, further);
    free(scales);
    return outcome;
}
