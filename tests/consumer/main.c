/* Calls the kernels of model.csv and counts their wrong results. It is both C99 and C++.
 * Small whole numbers make every sum exact, in any order. */
#define _POSIX_C_SOURCE 200112L
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

#define FILL(array) \
    for (size_t at = 0; at < sizeof array / sizeof *array; at++) array[at] = rand() % 9 - 4

static void *aligned(size_t bytes) {
    void *memory = NULL;
    if (bytes > 0 && posix_memalign(&memory, 64, bytes) != 0) abort();
    return memory;
}

/* One whole call. */
static int check_plain(void) {
    enum { M = 19, N = 17, K = 23 };
    float a[M * K], b[K * N], c[M * N];
    FILL(a);
    FILL(b);
    FILL(c);
    void *scratch = aligned(plain_scratch_bytes());
    plain(a, b, c, scratch);
    free(scratch);

    int wrong = 0;
    for (int i = 0; i < M * N; i++) {
        float sum = 0;
        for (int k = 0; k < K; k++) sum += a[i / N * K + k] * b[k * N + i % N];
        wrong += c[i] != sum;
    }
    return wrong;
}

/* A batch that accumulates, part by part, backwards. */
static int check_heads(void) {
    enum { BATCH = 3, M = 13, N = 9, K = 7 };
    double a[BATCH * M * K], b[BATCH * N * K], c[BATCH * M * N], expected[BATCH * M * N];
    FILL(a);
    FILL(b);
    FILL(c);
    for (int i = 0; i < BATCH * M * N; i++) {
        int row = i / N, column = i / (M * N) * N + i % N;
        expected[i] = c[i];
        for (int k = 0; k < K; k++) expected[i] += a[row * K + k] * b[column * K + k];
    }
    void *scratch = aligned(heads_scratch_bytes());
    for (size_t part = heads_parts(); part-- > 0;) heads_part(a, b, c, scratch, part);
    free(scratch);

    int wrong = 0;
    for (int i = 0; i < BATCH * M * N; i++) wrong += c[i] != expected[i];
    return wrong;
}

/* Packed weights, a bias, and every number of rows up to beyond the tuned range. */
static int check_layer(void) {
    enum { MOST_ROWS = 40, N = 40, K = 24 };
    float a[MOST_ROWS * K], weights[K * N], bias[N], c[MOST_ROWS * N];
    FILL(weights);
    FILL(bias);
    void *packed = aligned(layer_packed_b_bytes());
    void *scratch = aligned(layer_scratch_bytes(MOST_ROWS));
    layer_pack_b(weights, packed);

    int wrong = 0;
    for (size_t m = 0; m <= MOST_ROWS; m++) {
        FILL(a);
        layer(a, packed, c, scratch, bias, m);
        for (size_t i = 0; i < m * N; i++) {
            float sum = bias[i % N];
            for (int k = 0; k < K; k++) sum += a[i / N * K + k] * weights[k * N + i % N];
            wrong += c[i] != (sum > 0 ? sum : 0);
        }
    }
    free(scratch);
    free(packed);
    return wrong;
}

int main(void) {
    if (!kernels_supported()) return 1;
    printf("plain: %d wrong\n", check_plain());
    printf("heads: %d wrong\n", check_heads());
    printf("layer: %d wrong\n", check_layer());
    return 0;
}
