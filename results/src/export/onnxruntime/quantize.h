// ONNX's DynamicQuantizeLinear, with the same results as the runtime's.
//
// On an AVX2 CPU, the runtime's uses vectors of only 128 bits. This one uses AVX2, which every
// x86-64 target has. Exports for Arm do not use this operator.

#pragma once

#include "tensor.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2")))

// A step converts as many floats as fill one vector with bytes. A smaller task than LEAST_TASK
// values is not worth handing to a thread.
enum { LANES = 8, STEP = 4 * LANES, LEAST_TASK = 1 << 14, MOST_TASKS = 64 };

struct rounding {
    const float *values;
    uint8_t *levels;
    size_t count, task_size;
    float lows[MOST_TASKS], highs[MOST_TASKS], scale;
    int zero;
};

// The values of one step. The last may be short, and is then padded with zeros.
AVX2 static inline size_t load_step(const struct rounding *it, size_t at, __m256 *vectors) {
    size_t count = it->count - at < STEP ? it->count - at : STEP;
    float padded[STEP];
    const float *values = it->values + at;
    if (count < STEP) values = memcpy(memset(padded, 0, sizeof padded), values, count * 4);
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) vectors[k] = _mm256_loadu_ps(values + k * LANES);
    return count;
}

static size_t end_of(const struct rounding *it, size_t task) {
    return (task + 1) * it->task_size < it->count ? (task + 1) * it->task_size : it->count;
}

// The range always includes 0.
AVX2 static void find_range(void *data, size_t task) {
    struct rounding *it = data;
    __m256 low = {0}, high = {0}, x[4];
    for (size_t at = task * it->task_size, end = end_of(it, task); at < end; at += STEP) {
        load_step(it, at, x);
        low =
            _mm256_min_ps(_mm256_min_ps(_mm256_min_ps(x[0], x[1]), _mm256_min_ps(x[2], x[3])), low);
        high = _mm256_max_ps(_mm256_max_ps(_mm256_max_ps(x[0], x[1]), _mm256_max_ps(x[2], x[3])),
                             high);
    }
    it->lows[task] = it->highs[task] = 0;
    for (int lane = 0; lane < LANES; lane++) {
        if (low[lane] < it->lows[task]) it->lows[task] = low[lane];
        if (high[lane] > it->highs[task]) it->highs[task] = high[lane];
    }
}

// Packing saturates, and works within halves of a vector, which the permutation undoes.
AVX2 static void round_values(void *data, size_t task) {
    const struct rounding it = *(struct rounding *)data;
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7), zero = _mm256_set1_epi16(it.zero);
    __m256 scale = _mm256_set1_ps(it.scale), x[4];
    for (size_t at = task * it.task_size, end = end_of(&it, task); at < end; at += STEP) {
        size_t count = load_step(&it, at, x);
        __m256i levels[4];
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++) levels[k] = _mm256_cvtps_epi32(_mm256_div_ps(x[k], scale));
        __m256i first = _mm256_adds_epi16(_mm256_packs_epi32(levels[0], levels[1]), zero);
        __m256i second = _mm256_adds_epi16(_mm256_packs_epi32(levels[2], levels[3]), zero);
        __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second), order);
        if (count == STEP)
            _mm256_storeu_si256((__m256i *)(it.levels + at), bytes);
        else
            memcpy(it.levels + at, &bytes, count);
    }
}

static void choose_scale(struct rounding *it, size_t tasks) {
    float low = 0, high = 0;
    for (size_t task = 0; task < tasks; task++) {
        if (it->lows[task] < low) low = it->lows[task];
        if (it->highs[task] > high) high = it->highs[task];
    }
    it->scale = high == low ? 1 : (high - low) / 255;
    float zero = -low / it->scale;
    it->zero = _mm_cvtss_si32(_mm_set_ss(zero < 255 ? zero : 255));
}

static OrtStatus *quantize(void *state, OrtKernelContext *context) {
    (void)state;
    const OrtValue *value;
    struct tensor input, scalars[2] = {0};
    TRY(KernelContext_GetInput(context, 0, &value));
    TRY(read_tensor(value, &input));
    struct tensor output = input;
    TRY(allocate_output(context, 0, &output));
    for (int at = 0; at < 2; at++) TRY(allocate_output(context, 1 + at, scalars + at));

    struct rounding it = {.values = input.data, .levels = output.data, .count = count_of(&input)};
    it.task_size = (it.count / MOST_TASKS / LEAST_TASK + 1) * LEAST_TASK;
    size_t tasks = (it.count + it.task_size - 1) / it.task_size;
    TRY(KernelContext_ParallelFor(context, find_range, tasks, 0, &it));
    choose_scale(&it, tasks);
    *(float *)scalars[0].data = it.scale;
    *(uint8_t *)scalars[1].data = it.zero;
    return KernelContext_ParallelFor(context, round_values, tasks, 0, &it);
}

#else

static OrtStatus *quantize(void *state, OrtKernelContext *context) {
    (void)state, (void)context;
    return fail("this library does not belong to the model");
}

#endif
