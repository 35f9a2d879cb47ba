// The generated table of an export for ONNX Runtime: what each node computes, and with which
// kernels.

#pragma once

#include <stdint.h>

#include "arguments.h"

// The most axes of a tensor, operands of a kernel, and inputs of a node. A node has no C, but may
// have a packed B with its scales and zero points.
enum { MOST_AXES = 8, MOST_OPERANDS = 20, MOST_INPUTS = MOST_OPERANDS + 2 };

// In place of a dimension, for an operand that has no rows or no columns.
enum { NONE = -1 };

// ONNX's numbers for element types.
enum element { ANY_TYPE = 0, FLOAT = 1, UINT8 = 2, INT8 = 3, INT32 = 6 };

// How a kernel addresses an operand, in elements.
struct operand {
    int element;
    int rows, columns;  // By `enum dimension`.
    int64_t ld, stride;
};

// To the operator, a convolution is a batch of 1x1x1 products, with an image for a stride.
struct kernel {
    int64_t sizes[4];  // Or DYNAMIC.
    const struct operand *operands;
    int threads;      // Its parts are for so many.
    bool is_general;  // It is for the sizes that the tuned one does not take.
    size_function *parts, *scratch_bytes;
    kernel_function *run, *part;
};

// How a convolution's window slides along the height or the width. The last two are the padding.
struct window {
    int64_t input, output, extent, stride, before, after;
};

enum kind { PRODUCT, INTEGER_PRODUCT, CONVOLUTION };

struct layer {
    enum kind kind;
    const char *problem;
    // A node's inputs are A, B, their scales and zero points, and the operands of the epilogue.
    // A kernel's operands are A, B unless it is packed, C, and those of the epilogue.
    int inputs, first_epilogue_input, operands;
    // The tuned ones and then the general ones, each by rising threads. All take one packed B.
    int kernel_count;
    const struct kernel *kernels;

    // For A, B and C: the stored axis of each axis of the product, unless their rank here is 0.
    int ranks[3], orders[3][MOST_AXES];
    bool merges_rows;  // B has no batch, so all axes of A but the last are rows.

    // Constant weights, unless `pack_b` is null. Without groups, `group` is 0.
    int64_t n, k, group, bits;
    bool has_zeros;
    size_function *packed_bytes;
    kernel_function *pack_b;

    int64_t channels;
    bool is_planar;
    struct window windows[2];
};

extern const struct layer layers[];
extern const int64_t layer_count;

// A hash of the table and the kernels. Each node of the model that belongs to them has it too.
extern const int64_t export_id;

// The operator set, and the CPUs that the kernels are for.
extern const char domain_name[], targets[];
