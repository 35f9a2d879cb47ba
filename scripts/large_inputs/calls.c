// Makes as many distinct BLAS calls as its argument says, up to 262,144.

#include <cblas.h>
#include <stdlib.h>

enum { LARGEST = 64 };

static double a[LARGEST * LARGEST], b[LARGEST * LARGEST], c[LARGEST * LARGEST];

int main(int count, char **arguments) {
    int calls = count > 1 ? atoi(arguments[1]) : 0;
    for (int call = 0; call < calls; call++) {
        int m = 1 + call % LARGEST, n = 1 + call / LARGEST % LARGEST;
        int k = 1 + call / LARGEST / LARGEST % LARGEST;
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
    }
}
