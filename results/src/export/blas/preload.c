// libtilewright_blas.so: computes the calls that a kernel covers, and passes on all others.
//
// After loading, nothing here changes but single words: counters and fingerprints. So it needs no
// lock, and survives `fork`.

#define _GNU_SOURCE
#include <inttypes.h>

#include "interpose.h"
#include "table.h"

// Rows of one shape are hashed, and those with ranges are listed by kind.
enum { HASH_BITS = 14 };
static struct row *single_shapes[1 << HASH_BITS], *ranges[KINDS];

// The fingerprints of recent calls that no kernel covers.
static atomic_uint_fast64_t uncovered[1 << HASH_BITS];

static bool is_counting;
static atomic_uint_fast64_t taken, passed_on, left_to_threads;

// Reference CBLAS calls the Fortran function, which must not count as a second call.
static _Thread_local bool is_in_library __attribute__((tls_model("initial-exec")));

static void count(atomic_uint_fast64_t *counter) {
    if (is_counting && !is_in_library) atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static inline struct row **single_shape_list(unsigned kind, uint64_t m, uint64_t n, uint64_t k) {
    uint64_t key = kind + (m << 3) + (n << 23) + (k << 43);
    return &single_shapes[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HASH_BITS)];
}

// An empty size needs no kernel, so any range has it.
INLINE bool has_size(struct range range, int64_t size) {
    return (size >= range.first && size <= range.last) || size == 0;
}

INLINE bool has_ld(int32_t own, int64_t ld, int64_t stored_rows, int64_t columns) {
    return ld == (own == DENSE ? columns : own) || own == DYNAMIC || stored_rows <= 1 ||
           columns == 0;
}

INLINE bool has_coefficient(struct coefficient own, double value) {
    return own.is_dynamic || own.value == value;
}

INLINE bool covers(const struct row *row, const struct call *call) {
    return has_size(row->m, call->m) && has_size(row->n, call->n) && has_size(row->k, call->k) &&
           row->kind == call->kind && has_coefficient(row->alpha, call->alpha) &&
           has_coefficient(row->beta, call->beta) &&
           has_ld(row->lda, call->lda, rows_of_a(call), columns_of_a(call)) &&
           has_ld(row->ldb, call->ldb, rows_of_b(call), columns_of_b(call)) &&
           has_ld(row->ldc, call->ldc, call->m, call->n);
}

INLINE const struct row *first_covering(const struct row *row, const struct call *call) {
    while (row && !covers(row, call)) row = row->next;
    return row;
}

INLINE const struct row *row_for(const struct call *call) {
    const struct row *single =
        first_covering(*single_shape_list(call->kind, call->m, call->n, call->k), call);
    return single ? single : first_covering(ranges[call->kind], call);
}

// C = beta C, which reads neither A nor B, nor C if beta is 0.
static void scale_c(const struct call *call) {
    double beta = call->beta;
    for (int64_t row = 0; row < call->m && beta != 1; row++) {
        for (int64_t at = row * call->ldc; at < row * call->ldc + call->n; at++) {
            double *doubles = call->c;
            float *floats = call->c;
            if (call->kind & KIND_F64) {
                doubles[at] = beta == 0 ? 0 : beta * doubles[at];
            } else {
                floats[at] = beta == 0 ? 0 : (float)beta * floats[at];
            }
        }
    }
}

static bool run(const struct row *row, const struct call *call) {
    // Every field is set, since clearing the rest would take longer than a small kernel does.
    struct arguments arguments = {
        .operands = (void *[]){(void *)call->a, (void *)call->b, call->c},
        .sizes = {1, call->m, call->n, call->k},
        .lds = {call->lda, call->ldb, call->ldc},
        .part = 0,
        .alpha = call->alpha,
        .beta = call->beta,
        .packed = NULL,
        .scratch = NULL,
    };
    if (!lend_scratch(&arguments, row->scratch_bytes(&arguments))) return false;
    row->run(&arguments);
    return true;
}

INLINE atomic_uint_fast64_t *place_of(uint64_t fingerprint) {
    return &uncovered[fingerprint >> (64 - HASH_BITS)];
}

// While calls are counted, each must be offered.
INLINE void remember_uncovered(uint64_t fingerprint) {
    if (!is_counting)
        atomic_store_explicit(place_of(fingerprint), fingerprint, memory_order_relaxed);
}

INLINE bool is_uncovered(uint64_t fingerprint) {
    return atomic_load_explicit(place_of(fingerprint), memory_order_relaxed) == fingerprint;
}

static enum outcome offer(const struct call *call, const struct binding *binding) {
    if (!is_valid(call)) return DECLINED;
    const struct row *row = row_for(call);
    if (!row || !row->run) return UNCOVERED;
    if (call->m == 0 || call->n == 0) {
        // There is nothing to compute.
    } else if (may_use_threads(&binding->library, call)) {
        // A kernel runs on one thread, and has beaten the library only on one.
        count(&left_to_threads);
        return DECLINED;
    } else if (call->alpha == 0 || call->k == 0) {
        scale_c(call);
    } else if (!run(row, call)) {
        return DECLINED;
    }
    count(&taken);
    return COMPUTED;
}

INLINE uint64_t before_library(const struct call *call) {
    (void)call;
    if (!is_counting || is_in_library) return false;
    count(&passed_on);
    return is_in_library = true;
}

INLINE void after_library(const struct call *call, const struct binding *binding,
                          uint64_t is_outermost) {
    (void)call, (void)binding;
    if (is_outermost) is_in_library = false;
}

static void forget_parents_counts(void) { taken = passed_on = left_to_threads = 0; }

static bool is_single_shape(const struct row *row) {
    return row->m.first == row->m.last && row->n.first == row->n.last &&
           row->k.first == row->k.last;
}

// On a CPU that can run no kernel, the lists stay empty.
__attribute__((constructor)) static void load(void) {
    const char *stats = getenv("TILEWRIGHT_BLAS_STATS");
    is_counting = stats && *stats && strcmp(stats, "0") != 0;
    if (is_counting) pthread_atfork(NULL, NULL, forget_parents_counts);
    for (int index = row_count - 1, target = chosen_target(); index >= 0; index--) {
        struct row *row = &rows[index], **list = &ranges[row->kind];
        if (row->target != target) continue;
        if (is_single_shape(row))
            list = single_shape_list(row->kind, row->m.last, row->n.last, row->k.last);
        row->next = *list;
        *list = row;
    }
}

__attribute__((destructor)) static void report(void) {
    if (!is_counting) return;
    if (left_to_threads > 0) {
        fprintf(stderr,
                "tilewright: %" PRIuFAST64 " covered calls were left to the library's threads\n",
                atomic_load(&left_to_threads));
    }
    fprintf(stderr, "tilewright: %" PRIuFAST64 " calls taken, %" PRIuFAST64 " passed on\n",
            atomic_load(&taken), atomic_load(&passed_on));
}
