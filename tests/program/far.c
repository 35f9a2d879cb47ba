/* Runs each kernel of `cases.h` on operands that span many gigabytes, of which few pages exist. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *name;
    size_t (*scratch_bytes)(size_t m);
    void (*run)(const float *a, const float *b, float *c, void *scratch, size_t m);
    size_t (*packed_bytes)(void);
    void (*pack_b)(const float *b, void *packed);
    /* Batch, m, n and k; then for A, B and C, the strides of their members, rows and columns. */
    size_t sizes[4], strides[3][3];
} Case;

#include "cases.h"

/* Beyond this, only some values of K are not zero: the first, the last, and some in between. */
enum { DENSE_DEPTH = 100 };

static size_t next_depth(size_t depth, size_t k) {
    return k <= DENSE_DEPTH || depth + 2 >= k ? depth + 1 : depth + (k - depth) / 2;
}

static size_t at(const size_t *strides, size_t member, size_t row, size_t column) {
    return member * strides[0] + row * strides[1] + column * strides[2];
}

static float value(size_t member, size_t row, size_t column) {
    return (float)((member * 5 + row * 3 + column * 7 + row * column) % 11) - 5;
}

static void *map(size_t address, size_t bytes) {
    size_t lead = address % (size_t)getpagesize();
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *start = mmap((void *)(address - lead), lead + bytes + 1, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED) perror("mmap"), exit(1);
    return start;
}

/* Each operand gets 16 TiB of addresses. Rows that lie far apart have nothing mapped between them. */
static float *operand(const Case *it, size_t which, size_t rows, size_t columns) {
    const size_t base = (which + 1) << 44, *strides = it->strides[which];
    size_t far_rows = strides[1] > 1 << 20 ? rows : 1, far_columns = strides[2] > 1 << 20 ? columns : 1;
    size_t run = at(strides, 0, rows / far_rows - 1, columns / far_columns - 1) + 1;
    for (size_t member = 0; member < it->sizes[0]; member++)
        for (size_t row = 0; row < far_rows; row++)
            for (size_t column = 0; column < far_columns; column++)
                map(base + 4 * at(strides, member, row, column), 4 * run);
    return (float *)base;
}

static int is_right(const Case *it) {
    size_t batch = it->sizes[0], m = it->sizes[1], n = it->sizes[2], k = it->sizes[3];
    const size_t *of_a = it->strides[0], *of_b = it->strides[1], *of_c = it->strides[2];
    float *a = operand(it, 0, m, k), *b = operand(it, 1, k, n), *c = operand(it, 2, m, n);
    for (size_t member = 0; member < batch; member++)
        for (size_t depth = 0; depth < k; depth = next_depth(depth, k)) {
            for (size_t i = 0; i < m; i++) a[at(of_a, member, i, depth)] = value(member, i, depth);
            for (size_t j = 0; j < n; j++) b[at(of_b, member, depth, j)] = value(j, member, depth);
        }
    if (it->pack_b) {
        float *packed = map(0, it->packed_bytes());
        it->pack_b(b, packed);
        b = packed;
    }
    it->run(a, b, c, map(0, it->scratch_bytes(m)), m);
    for (size_t element = 0; element < batch * m * n; element++) {
        size_t member = element / n / m, i = element / n % m, j = element % n;
        float sum = 0;
        for (size_t depth = 0; depth < k; depth = next_depth(depth, k))
            sum += value(member, i, depth) * value(j, member, depth);
        if (c[at(of_c, member, i, j)] != sum) return 0;
    }
    return 1;
}

/* In a process of its own, so that its pages go with it and a crash gets its name. */
static int passes(const Case *it) {
    int status = 1;
    pid_t child = fork();
    if (child == 0) _exit(!is_right(it));
    return waitpid(child, &status, 0) == child && status == 0;
}

int main(void) {
    size_t right = 0;
    for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++)
        if (passes(&CASES[index])) right++;
        else printf("wrong: %s\n", CASES[index].name);
    printf("%zu right\n", right);
}
