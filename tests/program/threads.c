/* The example of the manual, and a comparison of its result with that of one call. */
#include <stdio.h>
#include <string.h>

#include <omp.h>
#include <stdlib.h>

#include "kernels.h"

/* Scratch comes in multiples of 64 bytes, so each thread's share stays aligned. */
char *scratch_for_all_threads(void) {
    return aligned_alloc(64, fc_scratch_bytes() * omp_get_max_threads());
}

void fc_in_parallel(const float *a, const float *b, float *c, char *scratch) {
    size_t parts = fc_parts(), bytes = fc_scratch_bytes();
#pragma omp parallel for schedule(dynamic) if (parts > 1)
    for (size_t part = 0; part < parts; part++)
        fc_part(a, b, c, scratch + bytes * omp_get_thread_num(), part);
}

static float a[90 * 70], b[80 * 70], whole[90 * 80], shared[90 * 80];

int main(void) {
    char *scratch = scratch_for_all_threads();
    for (int i = 0; i < 90 * 70; i++) a[i] = b[i % (80 * 70)] = 1.0f / (1 + i % 17);
    fc(a, b, whole, scratch);
    fc_in_parallel(a, b, shared, scratch);
    printf("%zu parts, scratch %d, ", fc_parts(), fc_scratch_bytes() > 0);
    printf("equal %d\n", whole[0] > 0 && !memcmp(whole, shared, sizeof whole));
}
