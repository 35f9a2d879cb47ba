/* Checks the convolutions of cases.h, which have a dynamic batch and a bias, against plain loops.
   It also saves the weights of each, as given and as packed. */

#define _POSIX_C_SOURCE 200112L
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

/* Beyond the tuned range. */
enum { MOST_IMAGES = 5 };

struct convolution {
    const char *name;
    size_t (*scratch_bytes)(size_t), (*parts)(size_t), (*packed_b_bytes)(void);
    void (*pack_b)(const float *, void *);
    void (*run)(const float *, const void *, float *, void *, const float *, size_t);
    void (*part)(const float *, const void *, float *, void *, size_t, const float *, size_t);
    int channels, filters, groups, is_planar;
    int input[2], kernel[2], stride[2], dilation[2], pad[4];
};

#define CASE(name, channels, filters, groups, is_planar, h, w, kh, kw, sh, sw, dh, dw, ...) \
    {#name,         name##_scratch_bytes,                                                   \
     name##_parts,  name##_packed_b_bytes,                                                  \
     name##_pack_b, name,                                                                   \
     name##_part,   channels,                                                               \
     filters,       groups,                                                                 \
     is_planar,     {h, w},                                                                 \
     {kh, kw},      {sh, sw},                                                               \
     {dh, dw},      {__VA_ARGS__}},

static const struct convolution CASES[] = {
#include "cases.h"
};

static void *aligned(size_t bytes) {
    void *memory;
    if (posix_memalign(&memory, 64, bytes + 1) != 0) abort();
    return memory;
}

/* With small integers, even Winograd's algorithm is exact. */
static float *filled(size_t count) {
    float *values = aligned(count * sizeof(float));
    for (size_t at = 0; at < count; at++) values[at] = (float)(rand() % 7 - 3);
    return values;
}

static void save(const char *name, const char *suffix, const void *data, size_t bytes) {
    char path[200];
    snprintf(path, sizeof path, "%s.%s", name, suffix);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file) != 0) abort();
}

static int output_size(const struct convolution *it, int axis) {
    int window = (it->kernel[axis] - 1) * it->dilation[axis] + 1;
    return (it->input[axis] + it->pad[axis] + it->pad[axis + 2] - window) / it->stride[axis] + 1;
}

static float window_sum(const struct convolution *it, const float *image, const float *weights,
                        int filter, int pixel) {
    int depth = it->channels / it->groups, taps = it->kernel[0] * it->kernel[1];
    int first = filter / (it->filters / it->groups) * depth, across = output_size(it, 1);
    float sum = 0;
    for (int k = 0; k < depth * taps; k++) {
        int channel = first + k / taps, row = k % taps / it->kernel[1], column = k % it->kernel[1];
        int y = pixel / across * it->stride[0] + row * it->dilation[0] - it->pad[0];
        int x = pixel % across * it->stride[1] + column * it->dilation[1] - it->pad[1];
        if (y < 0 || y >= it->input[0] || x < 0 || x >= it->input[1]) continue;
        int at = it->is_planar ? (channel * it->input[0] + y) * it->input[1] + x
                               : (y * it->input[1] + x) * it->channels + channel;
        sum += image[at] * weights[filter * depth * taps + k];
    }
    return sum;
}

/* An odd batch runs part by part, backwards. */
static int check_batch(const struct convolution *it, const float *weights, const void *packed,
                       int batch) {
    int pixels = output_size(it, 0) * output_size(it, 1), outputs = pixels * it->filters;
    int inputs = it->input[0] * it->input[1] * it->channels, wrong = 0;
    float *a = filled(batch * inputs), *c = filled(batch * outputs), *bias = filled(it->filters);
    void *scratch = aligned(it->scratch_bytes(MOST_IMAGES));
    if (batch % 2 == 0) it->run(a, packed, c, scratch, bias, batch);
    for (size_t part = batch % 2 * it->parts(batch); part-- > 0;)
        it->part(a, packed, c, scratch, part, bias, batch);
    for (int at = 0; at < batch * outputs; at++) {
        int filter = it->is_planar ? at % outputs / pixels : at % it->filters;
        int pixel = it->is_planar ? at % pixels : at % outputs / it->filters;
        const float *image = a + at / outputs * inputs;
        wrong += c[at] != window_sum(it, image, weights, filter, pixel) + bias[filter];
    }
    free(a), free(c), free(bias), free(scratch);
    return wrong;
}

static int check(const struct convolution *it) {
    int count = it->filters * it->channels / it->groups * it->kernel[0] * it->kernel[1], wrong = 0;
    float *weights = filled(count);
    void *packed = aligned(it->packed_b_bytes());
    it->pack_b(weights, packed);
    save(it->name, "weights", weights, count * sizeof(float));
    save(it->name, "packed", packed, it->packed_b_bytes());
    for (int batch = 0; batch <= MOST_IMAGES; batch++)
        wrong += check_batch(it, weights, packed, batch);
    free(weights), free(packed);
    return wrong;
}

int main(void) {
    if (!kernels_supported()) return 1;
    for (size_t at = 0; at < sizeof CASES / sizeof *CASES; at++) printf("%d ", check(&CASES[at]));
    return 0;
}
