// Defines sgemm, dgemm, sgemv and dgemv, under every name by which programs call them.
//
// The file that includes this decides what becomes of a call, by defining the five functions
// below. A call that is passed on keeps every bit of its arguments, whatever the integers' width.

#pragma once

#include "binding.h"
#include "call.h"

// A DECLINED call goes to the library this time, and an UNCOVERED one whenever it comes.
enum outcome { COMPUTED, DECLINED, UNCOVERED };
static enum outcome offer(const struct call *call, const struct binding *binding);

// A call whose fingerprint is remembered goes straight to the library, without an offer.
INLINE void remember_uncovered(uint64_t fingerprint);
INLINE bool is_uncovered(uint64_t fingerprint);

// These surround the library's own function. The first one's result goes to the second.
INLINE uint64_t before_library(const struct call *call);
INLINE void after_library(const struct call *call, const struct binding *binding, uint64_t note);

// A 32-bit argument leaves the upper half of its register or stack slot undefined.
static inline int64_t by_value(const struct binding *binding, int64_t bits) {
    return binding->is_wide ? bits : (int32_t)bits;
}

static inline int64_t by_address(const struct binding *binding, const void *integer) {
    return binding->is_wide ? *(const int64_t *)integer : *(const int32_t *)integer;
}

// A hash of all that decides whether a kernel covers a call. The integers count with their low
// halves, whatever their width. A collision can only pass on a call that might have been taken.
INLINE uint64_t fingerprint_of(uint32_t options, uint32_t m, uint32_t n, uint32_t k, uint32_t lda,
                               uint32_t ldb, uint32_t ldc, double alpha, double beta) {
    union {
        double value;
        uint64_t bits;
    } factors[] = {{alpha}, {beta}};
    uint64_t sum = (options | (uint64_t)m << 32) * UINT64_C(0x9e3779b97f4a7c15) +
                   (n | (uint64_t)k << 32) * UINT64_C(0xc2b2ae3d27d4eb4f) +
                   (lda | (uint64_t)ldb << 32) * UINT64_C(0xd6e8feb86659fd93) +
                   (ldc ^ __builtin_bswap64(factors[0].bits) << 32) * UINT64_C(0xa0761d6478bd642f);
    return sum + __builtin_bswap64(factors[1].bits) * UINT64_C(0xe7037ed1a0b428db);
}

// Fortran passes the length of each letter after the other arguments, and callers in C often do
// not. So our functions declare none. A jump leaves the caller's in place, and a call adds two of
// 1, which a CBLAS function ignores.
#define LIST(...) __VA_ARGS__

// Where this thread's latest call came from. As one more argument, it would keep the compiler from
// jumping to the function that decides, and passing a call on would take up to three times as long.
static _Thread_local void *latest_caller __attribute__((tls_model("initial-exec")));

// Defines one BLAS function. Its fast path, for a call that is known to be passed on, is a hash and
// a jump. The rest is in NAME_decide, where `description` fills `call` but for type and scalars.
#define INTERPOSE(name, names, T, parameters, arguments, hash, description, result, alpha_value, \
                  beta_value)                                                                    \
    static struct symbol name##_symbol = {.family = &names, .spelling = #name};                  \
    __attribute__((constructor)) static void name##_start(void) {                                \
        resolve_at_start(&name##_symbol);                                                        \
    }                                                                                            \
    __attribute__((noinline)) static void name##_decide parameters {                             \
        const struct binding *binding = binding_for(&name##_symbol, latest_caller);              \
        struct call call;                                                                        \
        description;                                                                             \
        call.kind |= sizeof(T) == sizeof(double) ? KIND_F64 : 0;                                 \
        call.c = result, call.alpha = alpha_value, call.beta = beta_value;                       \
        enum outcome outcome = offer(&call, binding);                                            \
        if (outcome == COMPUTED) return;                                                         \
        if (outcome == UNCOVERED) remember_uncovered(hash + (uintptr_t)&name##_symbol);          \
        uint64_t note = before_library(&call);                                                   \
        ((void (*)(LIST parameters, size_t, size_t))binding->function)(LIST arguments, 1, 1);    \
        after_library(&call, binding, note);                                                     \
    }                                                                                            \
    EXPORT void name parameters {                                                                \
        latest_caller = __builtin_return_address(0);                                             \
        const struct binding *binding = known_binding(&name##_symbol, latest_caller);            \
        bool is_settled = binding && is_uncovered(hash + (uintptr_t)&name##_symbol);             \
        (is_settled ? (void(*) parameters)binding->function : name##_decide) arguments;          \
    }

// A Fortran integer argument. If integers have 64 bits, it points to the low half of one.
typedef const int32_t *reference;

#define LOAD(integer) by_address(binding, integer)
#define WIDEN(integer) by_value(binding, integer)

#define FORTRAN_GEMM(name, names, T)                                                          \
    INTERPOSE(                                                                                \
        name, names, T,                                                                       \
        (const char *transa, const char *transb, reference m, reference n, reference k,       \
         const T *alpha, const T *a, reference lda, const T *b, reference ldb, const T *beta, \
         T *c, reference ldc),                                                                \
        (transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),                       \
        fingerprint_of(*transa + 256 * *transb, *m, *n, *k, *lda, *ldb, *ldc, *alpha, *beta), \
        describe_gemm(&call, COLUMN_MAJOR, LOAD(m), LOAD(n), LOAD(k),                         \
                      (struct matrix){a, LOAD(lda), transpose_of(*transa)},                   \
                      (struct matrix){b, LOAD(ldb), transpose_of(*transb)}, LOAD(ldc)),       \
        c, *alpha, *beta)

#define FORTRAN_GEMV(name, names, T)                                                            \
    INTERPOSE(name, names, T,                                                                   \
              (const char *trans, reference m, reference n, const T *alpha, const T *a,         \
               reference lda, const T *x, reference incx, const T *beta, T *y, reference incy), \
              (trans, m, n, alpha, a, lda, x, incx, beta, y, incy),                             \
              fingerprint_of(*trans, *m, *n, 0, *lda, *incx, *incy, *alpha, *beta),             \
              describe_gemv(&call, COLUMN_MAJOR, LOAD(m), LOAD(n),                              \
                            (struct matrix){a, LOAD(lda), transpose_of(*trans)}, x, LOAD(incx), \
                            LOAD(incy)),                                                        \
              y, *alpha, *beta)

#define CBLAS_GEMM(name, names, T)                                                             \
    INTERPOSE(name, names, T,                                                                  \
              (int layout, int transa, int transb, int64_t m, int64_t n, int64_t k, T alpha,   \
               const T *a, int64_t lda, const T *b, int64_t ldb, T beta, T *c, int64_t ldc),   \
              (layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),          \
              fingerprint_of(layout + 256u * transa + 65536u * transb, m, n, k, lda, ldb, ldc, \
                             alpha, beta),                                                     \
              describe_gemm(&call, layout, WIDEN(m), WIDEN(n), WIDEN(k),                       \
                            (struct matrix){a, WIDEN(lda), transa},                            \
                            (struct matrix){b, WIDEN(ldb), transb}, WIDEN(ldc)),               \
              c, alpha, beta)

#define CBLAS_GEMV(name, names, T)                                                               \
    INTERPOSE(name, names, T,                                                                    \
              (int layout, int trans, int64_t m, int64_t n, T alpha, const T *a, int64_t lda,    \
               const T *x, int64_t incx, T beta, T *y, int64_t incy),                            \
              (layout, trans, m, n, alpha, a, lda, x, incx, beta, y, incy),                      \
              fingerprint_of(layout + 256u * trans, m, n, 0, lda, incx, incy, alpha, beta),      \
              describe_gemv(&call, layout, WIDEN(m), WIDEN(n),                                   \
                            (struct matrix){a, WIDEN(lda), trans}, x, WIDEN(incx), WIDEN(incy)), \
              y, alpha, beta)

// The eight functions of a family. Fortran's names have an ending of their own.
#define FAMILY(names, prefix, fortran_ending, suffix, is_wide)      \
    static const struct family names = {#prefix, #suffix, is_wide}; \
    FORTRAN_GEMM(prefix##sgemm##fortran_ending, names, float)       \
    FORTRAN_GEMM(prefix##dgemm##fortran_ending, names, double)      \
    FORTRAN_GEMV(prefix##sgemv##fortran_ending, names, float)       \
    FORTRAN_GEMV(prefix##dgemv##fortran_ending, names, double)      \
    CBLAS_GEMM(prefix##cblas_sgemm##suffix, names, float)           \
    CBLAS_GEMM(prefix##cblas_dgemm##suffix, names, double)          \
    CBLAS_GEMV(prefix##cblas_sgemv##suffix, names, float)           \
    CBLAS_GEMV(prefix##cblas_dgemv##suffix, names, double)

FAMILY(plain, , _, , false)
FAMILY(openblas_ilp64, , _64_, 64_, true)
FAMILY(mkl_ilp64, , _64, _64, true)
FAMILY(scipy_wheel, scipy_, _, , false)
FAMILY(numpy_wheel, scipy_, _64_, 64_, true)
