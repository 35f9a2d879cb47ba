// A node's work as one loop nest, in which each operand has a stride along each axis.
//
// The last four axes are a kernel's batch, M, N and K, and the others are further batch axes. A
// call *covers* as much of the four as the kernel's sizes and strides allow. Loops of calls do the
// rest, so a layer is right for any shapes that ONNX can broadcast.

#pragma once

#include "tensor.h"

// INNER is the index of the first of those four.
enum { AXES = MOST_AXES + 1, INNER = AXES - 4 };

// In elements. The stride of an axis of size 1 is 0.
struct view {
    char *data;
    int64_t sizes[AXES], strides[AXES];
};

struct nest {
    int64_t sizes[AXES];
    int count;
    struct view views[MOST_OPERANDS];  // In the order of a kernel's operands.
};

// A kernel, and how it is called.
struct plan {
    const struct kernel *kernel;
    struct arguments arguments;  // Without its pointers.
    size_t calls;
};

// The tensor with its last two axes along these dimensions. `order` may be null.
static struct view view_of(const struct tensor *tensor, const int *order, int rows, int columns) {
    struct view view = {.data = tensor->data};
    int64_t strides[MOST_AXES], stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        strides[axis] = tensor->sizes[axis] == 1 ? 0 : stride;
        stride *= tensor->sizes[axis];
    }
    for (int axis = 0; axis < AXES; axis++) view.sizes[axis] = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int from_last = tensor->rank - 1 - axis, stored = order ? order[axis] : axis;
        int place = INNER + (from_last == 0 ? columns : from_last == 1 ? rows : 2 - from_last);
        view.sizes[place] = tensor->sizes[stored];
        view.strides[place] = strides[stored];
    }
    return view;
}

// Broadcasts two sizes into the first, if they allow it.
static bool broadcast_size(int64_t *size, int64_t other) {
    if (*size == 1) *size = other;
    return other == 1 || other == *size;
}

// Gives the nest the sizes to which its views broadcast, if they do.
static bool broadcast(struct nest *nest) {
    for (int axis = 0; axis < AXES; axis++) {
        nest->sizes[axis] = 1;
        for (int at = 0; at < nest->count; at++)
            if (!broadcast_size(&nest->sizes[axis], nest->views[at].sizes[axis])) return false;
    }
    return true;
}

// Merges the axes before this one into it, for as long as every operand's strides allow.
static void merge_into(struct nest *nest, enum dimension dimension) {
    int inner = INNER + dimension;
    for (int axis = inner - 1; axis >= 0; axis--) {
        if (nest->sizes[axis] == 1) continue;
        for (int at = 0; at < nest->count; at++) {
            int64_t *strides = nest->views[at].strides;
            if (nest->sizes[inner] == 1)
                strides[inner] = strides[axis];
            else if (strides[axis] != strides[inner] * nest->sizes[inner])
                return;
        }
        nest->sizes[inner] *= nest->sizes[axis];
        nest->sizes[axis] = 1;
    }
}

// Whether a call of these sizes finds the view's elements where they are. Sets the view's `ld`.
static bool addresses(const struct operand *operand, const struct view *view, const size_t *sizes,
                      size_t *ld) {
    int64_t rows = operand->rows == NONE ? 1 : sizes[operand->rows];
    int64_t columns = operand->columns == NONE ? 1 : sizes[operand->columns];
    int64_t given = rows > 1 ? view->strides[INNER + operand->rows] : 0, strides[4] = {0};
    *ld = operand->ld > 0                             ? operand->ld
          : operand->ld == DYNAMIC && given > columns ? given
                                                      : columns;
    strides[BATCH] = operand->stride == CONSECUTIVE ? rows * (int64_t)*ld : operand->stride;
    if (operand->rows != NONE) strides[operand->rows] = *ld;
    if (operand->columns != NONE) strides[operand->columns] = 1;
    for (int dimension = BATCH; dimension <= K; dimension++)
        if (sizes[dimension] > 1 && strides[dimension] != view->strides[INNER + dimension])
            return false;
    return true;
}

// Fills in the plan if each call of its kernel can cover the whole of the dimensions from `first`
// to K. Along M or N before `first`, a call covers one index.
static bool fits(const struct layer *layer, const struct nest *nest, int first, struct plan *plan) {
    const int64_t *own = plan->kernel->sizes, *whole = nest->sizes + INNER;
    size_t *sizes = plan->arguments.sizes;
    sizes[BATCH] = own[BATCH] == DYNAMIC ? whole[BATCH] : own[BATCH];
    if (whole[BATCH] % sizes[BATCH]) return false;
    plan->calls = whole[BATCH] / sizes[BATCH];
    for (int dimension = M; dimension <= K; dimension++) {
        sizes[dimension] = dimension < first ? 1 : whole[dimension];
        if (dimension < first) plan->calls *= whole[dimension];
        if (own[dimension] != DYNAMIC && own[dimension] != (int64_t)sizes[dimension]) return false;
    }
    for (int axis = 0; axis < INNER; axis++) plan->calls *= nest->sizes[axis];
    for (int at = 0; at < nest->count; at++) {
        size_t ld, slot = at > 0 && layer->pack_b ? at + 1 : at;
        if (!addresses(plan->kernel->operands + at, nest->views + at, sizes, &ld)) return false;
        if (slot < 3) plan->arguments.lds[slot] = ld;
    }
    return true;
}

// Prefers whole matrices to single rows, tuned kernels to general ones, and the fewest parts that
// occupy all threads. The plan has no kernel if none fits.
static struct plan choose(const struct layer *layer, const struct nest *nest, size_t threads) {
    struct plan best = {0};
    for (int first = M; first <= K && !best.kernel; first++) {
        for (int at = 0; at < layer->kernel_count; at++) {
            struct plan plan = {.kernel = layer->kernels + at};
            if (best.kernel && (best.kernel->is_general != plan.kernel->is_general ||
                                best.kernel->threads * best.calls >= threads))
                break;
            if (fits(layer, nest, first, &plan)) best = plan;
        }
    }
    return best;
}
