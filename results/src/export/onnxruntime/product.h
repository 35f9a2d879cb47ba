// Computes a product with its epilogue, with the broadcasting of ONNX's MatMul, Add and Mul.

#pragma once

#include "run.h"

// The order of the axes of A, B or C, which are 0, 1 and 2. Null if it is the stored order.
static const int *order_of(const struct layer *layer, int matrix) {
    return layer->ranks[matrix] ? layer->orders[matrix] : NULL;
}

static bool has_rank(const struct layer *layer, int matrix, int rank, int least) {
    return layer->ranks[matrix] ? rank == layer->ranks[matrix] : rank >= least;
}

// The view of a packed B, which has only sizes.
static struct view weights_view(const struct layer *layer) {
    struct tensor weights = {.rank = 2, .sizes = {layer->k, layer->n}};
    return view_of(&weights, NULL, K, N);
}

// Allocates C for the sizes of the nest, and makes it the view at this place.
static OrtStatus *add_output(OrtKernelContext *context, const int *order, int rank,
                             struct nest *nest, int place) {
    struct tensor c = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        c.sizes[order ? order[axis] : axis] = nest->sizes[INNER + K - rank + axis];
    TRY(allocate_output(context, 0, &c));
    nest->views[place] = view_of(&c, order, M, N);
    return NULL;
}

static bool is_empty(const struct nest *nest) {
    for (int axis = 0; axis <= INNER + N; axis++)
        if (nest->sizes[axis] == 0) return true;
    return false;
}

// `b` is not read if the weights are packed. `epilogue` has the operands of the epilogue.
static OrtStatus *multiply(struct node *node, OrtKernelContext *context, const struct tensor *a,
                           const struct tensor *b, const struct tensor *epilogue) {
    const struct layer *layer = node->layer;
    const struct operand *operands = layer->kernels->operands;
    bool is_packed = layer->pack_b;
    int c = is_packed ? 1 : 2, rank = is_packed || a->rank > b->rank ? a->rank : b->rank;
    if (a->element != operands->element || !has_rank(layer, 0, a->rank, is_packed ? 1 : 2) ||
        (!is_packed && (b->element != FLOAT || !has_rank(layer, 1, b->rank, 2))))
        return mismatch(layer);

    // Until C exists, B stands in its place.
    struct nest nest;
    nest.count = layer->operands;
    nest.views[0] = view_of(a, order_of(layer, 0), M, K);
    nest.views[1] = is_packed ? weights_view(layer) : view_of(b, order_of(layer, 1), K, N);
    nest.views[c] = nest.views[1];
    for (int at = c + 1; at < nest.count; at++, epilogue++) {
        if (epilogue->element != operands[at].element) return mismatch(layer);
        nest.views[at] = view_of(epilogue, NULL, M, N);
        rank = epilogue->rank > rank ? epilogue->rank : rank;
    }
    if (nest.views[0].sizes[INNER + K] != nest.views[1].sizes[INNER + K] || !broadcast(&nest) ||
        !has_rank(layer, 2, rank, 1))
        return mismatch(layer);

    TRY(add_output(context, order_of(layer, 2), rank, &nest, c));
    if (is_empty(&nest)) return NULL;
    merge_into(&nest, layer->merges_rows ? M : BATCH);
    return run(node, context, &nest);
}
