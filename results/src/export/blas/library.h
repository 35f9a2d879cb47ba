// What must be known of the real library: the width of its integers, and when it uses threads.

#pragma once

#include <stdatomic.h>

#include "call.h"
#include "objects.h"

// What a library adds to each of its names.
struct family {
    const char *prefix, *suffix;
    bool is_wide;  // Its integers have 64 bits. Without a suffix they still may.
};

struct library {
    const char *path;
    double (*fortran_sum)(const int64_t *, const double *, const int64_t *);
    double (*cblas_sum)(int64_t, const double *, int64_t);
    // Null if it has no threads. Only MKL's reads its argument.
    int (*threads)(int domain);
    // The most multiply-adds that it leaves to one thread: of a product, and of one row or column.
    int serial_gemm, serial_gemv;
};

enum { MKL_DOMAIN_BLAS = 1 };

// OpenBLAS's limits are in its interface/gemm.c and gemv.c. Other libraries get about a
// microsecond of work as their limit, which is less than it takes to wake threads.
enum { OPENBLAS_SERIAL_GEMM = 262144, OTHER_SERIAL_GEMM = 32768, SERIAL_GEMV = 9215 };

static void *decorated(void *handle, const struct family *family, const char *name) {
    char full[64];
    snprintf(full, sizeof full, "%s%s%s", family->prefix, name, family->suffix);
    return dlsym(handle, full);
}

// Version 0.3.27 raised the limit of gemv above that of gemm. Some Arm cores have lower ones again.
// OpenBLAS builds its configuration in a static buffer, so only one thread may ask at a time.
static bool has_high_gemv_limit(const char *(*configuration)(void)) {
    static atomic_flag is_asking = ATOMIC_FLAG_INIT;
    int major, minor, patch;
    if (atomic_flag_test_and_set(&is_asking)) return false;
    bool has_version = sscanf(configuration(), "OpenBLAS %d.%d.%d", &major, &minor, &patch) == 3;
    atomic_flag_clear(&is_asking);
#ifndef __x86_64__
    has_version = false;
#endif
    return has_version && (major > 0 || minor > 3 || (minor == 3 && patch >= 27));
}

// An OpenBLAS that was built with OpenMP follows that, whatever its own count says.
static void find_threads(struct library *library, void *handle, const struct family *family) {
    const char *names[] = {"MKL_Domain_Get_Max_Threads", "flexiblas_get_num_threads",
                           "bli_thread_get_num_threads", "omp_get_max_threads"};
    for (size_t index = 0; index < sizeof names / sizeof *names && !library->threads; index++) {
        library->threads = dlsym(handle, names[index]);
    }
    int (*openblas_threads)(int) = decorated(handle, family, "openblas_get_num_threads");
    const char *(*configuration)(void) = decorated(handle, family, "openblas_get_config");
    if (!library->threads) library->threads = openblas_threads;
    library->serial_gemm = openblas_threads ? OPENBLAS_SERIAL_GEMM : OTHER_SERIAL_GEMM;
    library->serial_gemv =
        configuration && has_high_gemv_limit(configuration) ? OPENBLAS_SERIAL_GEMM : SERIAL_GEMV;
}

// The library that defines a function.
static struct library library_of(void *function, const struct family *family) {
    struct library library = {0};
    void *handle = function ? definer_of(function, &library.path) : NULL;
    if (handle) {
        library.fortran_sum = dlsym(handle, "dasum_");
        library.cblas_sum = dlsym(handle, "cblas_dasum");
        find_threads(&library, handle, family);
    }
    return library;
}

// An ILP64 build may keep the usual names. This length is 1 in its low half and negative as a
// whole, so only a library with 64-bit integers sums nothing.
static bool has_wide_integers(const struct library *library) {
    const int64_t length = 1 - (INT64_C(1) << 32), step = 1;
    const double one = 1;
    if (library->fortran_sum) return library->fortran_sum(&length, &one, &step) == 0;
    return library->cblas_sum && library->cblas_sum(length, &one, step) == 0;
}

// Whether it may share this call among threads.
static inline bool may_use_threads(const struct library *library, const struct call *call) {
    int serial = call->m == 1 || call->n == 1 ? library->serial_gemv : library->serial_gemm;
    return library->threads && (double)call->m * call->n * call->k > serial &&
           library->threads(MKL_DOMAIN_BLAS) > 1;
}
