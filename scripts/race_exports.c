// Races one kernel from two exports, as a user's program would call it. It shares no code with the
// tuner, so it can check the tuner's figures.
//
//   race_exports FIRST.so SECOND.so NAME ELEMENTS
//
// The kernel has static sizes and no operands but A, B and C, of at most ELEMENTS elements each.
// The output is the second's speed over the first's: the median over rounds in a random order.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LEAST_ROUNDS = 21, MOST_ROUNDS = 2001, WARM_UP_CALLS = 3 };
static const double RACE_SECONDS = 0.5, SAMPLE_SECONDS = 2e-4;

typedef struct {
    void (*call)(const void *a, const void *b, void *c, void *scratch);
    void *a, *b, *c, *scratch;
} Kernel;

static void *present(void *pointer, const char *what) {
    if (!pointer) {
        fprintf(stderr, "race_exports: cannot get %s\n", what);
        exit(1);
    }
    return pointer;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// On a cache line, with values that are normal as floats and as doubles.
static void *buffer(size_t bytes) {
    size_t floats = (bytes / 64 + 1) * 16;
    float *data = present(aligned_alloc(64, 4 * floats), "memory");
    for (size_t i = 0; i < floats; i++) data[i] = 0.5f + (float)(i % 7) / 16;
    return data;
}

static void *entry(void *library, const char *name, const char *suffix) {
    char symbol[512];
    snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    return dlsym(library, symbol);
}

// The same operands with this library's code, and with its packed B if it has one.
static Kernel load(const char *path, const char *name, Kernel kernel) {
    void *library = present(dlopen(path, RTLD_NOW | RTLD_LOCAL), path);
    size_t (*scratch_bytes)(void) = present(entry(library, name, "_scratch_bytes"), name);
    size_t (*packed_bytes)(void) = entry(library, name, "_packed_b_bytes");
    void (*pack)(const void *b, void *packed) = entry(library, name, "_pack_b");
    kernel.call = entry(library, name, "");
    kernel.scratch = buffer(scratch_bytes());
    if (pack) {
        void *packed = buffer(packed_bytes());
        pack(kernel.b, packed);
        kernel.b = packed;
    }
    return kernel;
}

static double seconds_per_call(const Kernel *kernel, long calls) {
    double start = 0;
    for (long call = -WARM_UP_CALLS - calls / 4; call < calls; call++) {
        if (call == 0) start = now();
        kernel->call(kernel->a, kernel->b, kernel->c, kernel->scratch);
    }
    return (now() - start) / calls;
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

int main(int count, char **arguments) {
    if (count != 5) {
        fputs("usage: race_exports FIRST.so SECOND.so NAME ELEMENTS\n", stderr);
        return 2;
    }
    size_t bytes = sizeof(double) * strtoull(arguments[4], NULL, 10);
    Kernel operands = {.a = buffer(bytes), .b = buffer(bytes), .c = buffer(bytes)};
    Kernel kernels[2];
    for (int i = 0; i < 2; i++) kernels[i] = load(arguments[1 + i], arguments[3], operands);

    long calls = 1;
    while (calls * seconds_per_call(&kernels[0], calls) < SAMPLE_SECONDS) calls *= 2;
    static double speeds[MOST_ROUNDS];
    int rounds = 0;
    double end = now() + RACE_SECONDS;
    while (rounds < LEAST_ROUNDS || (rounds < MOST_ROUNDS && now() < end)) {
        double seconds[2];
        int first = rand() % 2;
        seconds[first] = seconds_per_call(&kernels[first], calls);
        seconds[!first] = seconds_per_call(&kernels[!first], calls);
        speeds[rounds++] = seconds[0] / seconds[1];
    }
    qsort(speeds, rounds, sizeof *speeds, ascending);
    printf("%.3f\n", speeds[rounds / 2]);
}
