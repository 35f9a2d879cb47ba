#include <stdlib.h>

#include "kernels.h"

int main(void) {
    float a[64], c[64];
    for (int i = 0; i < 64; i++) a[i] = 1;
    square(a, a, c, aligned_alloc(64, square_scratch_bytes()));
    return c[63] != 8;
}
