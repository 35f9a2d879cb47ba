/* C = A B for square matrices of floats, with a benchmark that checks the result.
 *
 * N is the size. TILE_M by TILE_N elements of C stay in registers while BLOCK_K products are added
 * to each, and UNROLL_K steps make one trip of that loop. The tiles must divide N. */

#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#define PRAGMA(text) _Pragma(#text)
#define UNROLL(count) PRAGMA(GCC unroll count)

/* The compiler splits a vector that is wider than the machine's. */
enum { LANES = 8, VECTORS = TILE_N / LANES };
typedef float vector __attribute__((vector_size(LANES * sizeof(float)), may_alias));

static _Alignas(64) float a[N][N], b[N][N], c[N][N];

/* The microkernel: adds one block of K to one tile of C. */
static void tile(int m, int n, int k_start) {
    const int k_end = k_start + BLOCK_K < N ? k_start + BLOCK_K : N;
    vector sums[TILE_M][VECTORS];
    UNROLL(16) for (int i = 0; i < TILE_M; i++)
        UNROLL(16) for (int j = 0; j < VECTORS; j++)
            sums[i][j] = k_start == 0 ? (vector){0} : ((vector *)&c[m + i][n])[j];
    UNROLL(UNROLL_K) for (int k = k_start; k < k_end; k++)
        UNROLL(16) for (int i = 0; i < TILE_M; i++)
            UNROLL(16) for (int j = 0; j < VECTORS; j++)
                sums[i][j] += a[m + i][k] * ((vector *)&b[k][n])[j];
    UNROLL(16) for (int i = 0; i < TILE_M; i++)
        UNROLL(16) for (int j = 0; j < VECTORS; j++)
            ((vector *)&c[m + i][n])[j] = sums[i][j];
}

/* With ROWS_INNER, a panel of B stays in the cache while all rows of A pass by it. */
__attribute__((noinline)) static void sgemm(void) {
    for (int k = 0; k < N; k += BLOCK_K)
        for (int outer = 0; outer < N; outer += ROWS_INNER ? TILE_N : TILE_M)
            for (int inner = 0; inner < N; inner += ROWS_INNER ? TILE_M : TILE_N)
                tile(ROWS_INNER ? inner : outer, ROWS_INNER ? outer : inner, k);
}

/* Sums of small integers are exact in any order, so the check needs no tolerance. */
static float small_integer(void) {
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return (float)(state >> 16 & 15) - 8;
}

/* Freivalds' check: C x = A (B x). No element of x is 0, so any single wrong element of C shows. */
static int is_right(void) {
    static double x[N], bx[N];
    for (int j = 0; j < N; j++) x[j] = 1 + j;
    for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++) bx[k] += b[k][j] * x[j];
    for (int i = 0; i < N; i++) {
        double found = 0, expected = 0;
        for (int j = 0; j < N; j++) found += c[i][j] * x[j], expected += a[i][j] * bx[j];
        if (found != expected) {
            fprintf(stderr, "row %d sums to %g, expected %g\n", i, found, expected);
            return 0;
        }
    }
    return 1;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) a[i][j] = small_integer(), b[i][j] = small_integer();

    /* The fastest of at least three calls, and of as many as fit in 20 ms. */
    double fastest = 1e9, end = now() + 0.02;
    for (int call = 0; call < 3 || now() < end; call++) {
        double start = now();
        sgemm();
        double seconds = now() - start;
        fastest = seconds < fastest ? seconds : fastest;
    }
    if (!is_right()) return 1;
    printf("seconds=%.9f\n", fastest);
    return 0;
}
