// A call of gemm or gemv, as the row-major product C = alpha A B + beta C.
//
// Any arguments can be described, but only a call that `is_valid` may be computed.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The values of CBLAS.
enum layout { ROW_MAJOR = 101, COLUMN_MAJOR };
enum transpose { NO_TRANSPOSE = 111, TRANSPOSE, CONJUGATE_TRANSPOSE };

// The bits of a call's kind.
enum { KIND_F64 = 1, KIND_TRANS_A = 2, KIND_TRANS_B = 4, KINDS = 8 };

#define INLINE static inline __attribute__((always_inline))

// An input as it is stored.
struct matrix {
    const void *data;
    int64_t ld;
    int transpose;
};

// The caller of the functions below adds the type to `kind`, and sets `c`, `alpha` and `beta`.
struct call {
    unsigned kind;
    bool has_valid_options;  // The layout and the transpositions.
    int64_t m, n, k, lda, ldb, ldc;
    const void *a, *b;
    void *c;
    double alpha, beta;
};

// Fortran's spelling, in either case. Any other gives a value that is no transpose.
static const unsigned char TRANSPOSES[256] = {
    ['N'] = NO_TRANSPOSE, ['T'] = TRANSPOSE, ['C'] = CONJUGATE_TRANSPOSE,
    ['n'] = NO_TRANSPOSE, ['t'] = TRANSPOSE, ['c'] = CONJUGATE_TRANSPOSE};

INLINE int transpose_of(unsigned char letter) { return TRANSPOSES[letter]; }

INLINE bool is_transpose(int value) {
    return value >= NO_TRANSPOSE && value <= CONJUGATE_TRANSPOSE;
}

// The stored rows and columns of A and B.
INLINE int64_t rows_of_a(const struct call *it) { return it->kind & KIND_TRANS_A ? it->k : it->m; }
INLINE int64_t rows_of_b(const struct call *it) { return it->kind & KIND_TRANS_B ? it->n : it->k; }
INLINE int64_t columns_of_a(const struct call *it) {
    return it->kind & KIND_TRANS_A ? it->m : it->k;
}
INLINE int64_t columns_of_b(const struct call *it) {
    return it->kind & KIND_TRANS_B ? it->k : it->n;
}

INLINE bool holds_row(int64_t ld, int64_t columns) { return ld >= 1 && ld >= columns; }

// False for an argument that BLAS refuses, an integer beyond 2^31 - 1, or a reversed vector.
INLINE bool is_valid(const struct call *it) {
    uint64_t bits = it->m | it->n | it->k | it->lda | it->ldb | it->ldc;
    return it->has_valid_options && bits <= INT32_MAX && holds_row(it->lda, columns_of_a(it)) &&
           holds_row(it->ldb, columns_of_b(it)) && holds_row(it->ldc, it->n);
}

// It sets the fields one by one, since an initialiser would first clear the struct, which can take
// longer than all the rest. `is_legal` is false if the caller has already found a wrong argument.
INLINE void describe_product(struct call *call, bool is_legal, int64_t m, int64_t n, int64_t k,
                             struct matrix a, struct matrix b, int64_t ldc) {
    call->kind =
        (a.transpose != NO_TRANSPOSE) * KIND_TRANS_A | (b.transpose != NO_TRANSPOSE) * KIND_TRANS_B;
    call->has_valid_options = is_legal && is_transpose(a.transpose) && is_transpose(b.transpose);
    call->m = m, call->n = n, call->k = k;
    call->a = a.data, call->b = b.data;
    call->lda = a.ld, call->ldb = b.ld, call->ldc = ldc;
}

// A column-major product is the row-major one with A and B exchanged.
INLINE void describe_gemm(struct call *call, int layout, int64_t m, int64_t n, int64_t k,
                          struct matrix a, struct matrix b, int64_t ldc) {
    if (layout == COLUMN_MAJOR) return describe_product(call, true, n, m, k, b, a, ldc);
    describe_product(call, layout == ROW_MAJOR, m, n, k, a, b, ldc);
}

// y is one row of C if its elements are adjacent, and else one column. An empty gemv is no product:
// unlike gemm, it leaves y unscaled.
INLINE void describe_gemv(struct call *call, int layout, int64_t m, int64_t n, struct matrix a,
                          const void *x, int64_t incx, int64_t incy) {
    bool is_legal = (layout == ROW_MAJOR || layout == COLUMN_MAJOR) && is_transpose(a.transpose) &&
                    m > 0 && n > 0;
    bool is_transposed = a.transpose != NO_TRANSPOSE;
    int64_t length = is_transposed ? n : m, k = is_transposed ? m : n;
    bool has_rows_along_k = is_transposed == (layout == COLUMN_MAJOR);
    if (incy != 1) {
        a.transpose = has_rows_along_k ? NO_TRANSPOSE : TRANSPOSE;
        return describe_product(call, is_legal, length, 1, k, a,
                                (struct matrix){x, incx, NO_TRANSPOSE}, incy);
    }
    struct matrix row = {x, incx == 1 ? k : incx, incx == 1 ? NO_TRANSPOSE : TRANSPOSE};
    a.transpose = has_rows_along_k ? TRANSPOSE : NO_TRANSPOSE;
    describe_product(call, is_legal, 1, length, k, row, a, length);
}
