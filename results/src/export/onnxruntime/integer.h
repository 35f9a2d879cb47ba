// Computes a dynamically quantised product, whose scales and zero point of A change with each run.
//
// With z for that zero point, the sum of (a - z) b along K is the kernel's sum of a b, plus a bias
// of -z sum(b). Like the kernel's sums, that wraps around.

#pragma once

#include "product.h"

// The places of a node's inputs after A and B.
enum { A_ZERO = 2, FIRST_SCALE, SECOND_SCALE };

static bool are_parameters(const struct layer *layer, const struct tensor *inputs) {
    for (int at = A_ZERO; at <= SECOND_SCALE; at++) {
        int64_t count = count_of(inputs + at), element = inputs[at].element;
        bool has_type = at == A_ZERO ? element == INT8 || element == UINT8 : element == FLOAT;
        if (!has_type || (count != 1 && (at == A_ZERO || count != layer->n))) return false;
    }
    return true;
}

// The product of two tensors of scales. Either may have one value for all columns.
static void multiply_scales(const struct tensor *two, int64_t n, float *scales) {
    const float *first = two[0].data, *second = two[1].data;
    int64_t steps[2] = {count_of(two) > 1, count_of(two + 1) > 1};
    for (int64_t at = 0; at < n; at++) scales[at] = first[at * steps[0]] * second[at * steps[1]];
}

static OrtStatus *multiply_integers(struct node *node, OrtKernelContext *context,
                                    struct tensor *inputs) {
    if (!are_parameters(node->layer, inputs)) return mismatch(node->layer);
    int64_t n = node->layer->n;
    float *scales = malloc(2 * n * sizeof(float));
    if (!scales) return out_of_memory();
    multiply_scales(inputs + FIRST_SCALE, n, scales);
    const void *byte = inputs[A_ZERO].data;
    uint32_t zero = inputs[A_ZERO].element == INT8 ? *(int8_t *)byte : *(uint8_t *)byte;
    uint32_t *bias = (uint32_t *)(scales + n);
    for (int64_t at = 0; at < n; at++) bias[at] = -zero * node->column_sums[at];

    // These two take the places before the rest of the epilogue's operands.
    inputs[FIRST_SCALE] = (struct tensor){bias, INT32, 1, {n}};
    inputs[SECOND_SCALE] = (struct tensor){scales, FLOAT, 1, {n}};
    OrtStatus *outcome = multiply(node, context, inputs, NULL, inputs + FIRST_SCALE);
    free(scales);
    return outcome;
}
