// One calling convention for the functions of all kernels, and scratch for them.

#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

enum dimension { BATCH, M, N, K };

// In a table, DYNAMIC is a size or a leading dimension that each call gives. DENSE is the leading
// dimension of rows without gaps.
enum { DYNAMIC = -1, DENSE = 0 };

// In a table, the batch stride of members that follow one another: their rows times their `ld`.
enum { CONSECUTIVE = -1 };

// Of scratch and of packed weights.
enum { ALIGNMENT = 64 };

// The arguments of any function of any kernel. Each reads only those that it has parameters for.
struct arguments {
    void *const *operands;  // In the order of its parameters.
    size_t sizes[4];        // By `enum dimension`.
    size_t lds[3];          // Of A, B and C.
    size_t part;
    double alpha, beta;
    void *packed, *scratch;
};

typedef size_t size_function(const struct arguments *);
typedef void kernel_function(const struct arguments *);

// The index of the target whose kernels this CPU runs, or -1.
int chosen_target(void);

// An aligned block for `free`. Its first ALIGNMENT bytes are a header, and `bytes` more follow.
static inline void *allocate_with_header(size_t bytes) {
    void *block;
    return posix_memalign(&block, ALIGNMENT, ALIGNMENT + bytes) == 0 ? block : NULL;
}

static pthread_key_t scratch_key;
static bool has_scratch_key;

static inline void create_scratch_key(void) {
    has_scratch_key = pthread_key_create(&scratch_key, free) == 0;
}

// Gives the arguments this thread's scratch, which it keeps until it ends. Fails without memory.
static inline bool lend_scratch(struct arguments *arguments, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (bytes == 0) return true;
    if (pthread_once(&once, create_scratch_key) != 0 || !has_scratch_key) return false;
    size_t *capacity = pthread_getspecific(scratch_key);
    if (!capacity || *capacity < bytes) {
        size_t *larger = allocate_with_header(bytes);
        if (!larger || pthread_setspecific(scratch_key, larger) != 0) {
            free(larger);
            return false;
        }
        free(capacity);
        capacity = larger;
        *capacity = bytes;
    }
    arguments->scratch = (char *)capacity + ALIGNMENT;
    return true;
}
