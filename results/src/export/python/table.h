// The generated table of a Python export: what each function takes.

#pragma once

#include <stdint.h>

#include "arguments.h"

// The operands of the longest epilogue, with A, B, C, B's scales, alpha and beta.
enum { MOST_PARAMETERS = 32 };

// The last three may be left out. OUTPUT is the last parameter, and takes only a keyword.
enum parameter_kind { INPUT, PACKED_B, ALPHA, BETA, OUTPUT };

struct parameter {
    const char *name;
    enum parameter_kind kind;
    // NumPy's name of the element type, its letters in the buffer protocol, and its size.
    const char *dtype, *letters;
    int element_bytes;
    // The rest is for arrays. `slot` is the place in `operands`, and `ld_slot` that in `lds`.
    int slot, ld_slot, rank;
    enum dimension axes[3];
    const char *shape;  // The axes in words.
    int64_t ld, stride;
    // Unless 0, the axis of K counts groups of this size. Several elements for each are one more
    // axis.
    int group, group_elements;
    // Unless 0, it is a convolution's, and dense. One image has these sizes, and of `axes` only a
    // leading BATCH counts.
    int image_rank;
    int64_t image[4];
};

struct function {
    const char *name, *doc;
    int count;
    const struct parameter *parameters;
    size_function *bytes;  // Of scratch, or of the packed B.
    kernel_function *call;
};

struct kernel {
    const char *name;
    int64_t sizes[4];  // Or DYNAMIC.
    int group;         // The values of K that share a scale, or 1.
    double beta;       // Unless a call gives another.
    struct function run, pack_b;
};

extern const struct kernel kernels[];
extern const size_t kernel_count;
