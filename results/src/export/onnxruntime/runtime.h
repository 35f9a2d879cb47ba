// What the operator uses of ONNX Runtime's C API, so that an export needs none of its headers.
//
// The API is a table of functions that only grows. Version 17 is the first that lends its threads.

#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { API_VERSION = 17 };

// A null status is success.
typedef struct OrtStatus OrtStatus;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtCustomOpDomain OrtCustomOpDomain;
typedef struct OrtKernelInfo OrtKernelInfo;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtValue OrtValue;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;

enum { STATUS_FAIL = 1, REQUIRED = 0, VARIADIC = 2 };

// `OrtCustomOp`. The runtime calls the second forms of `create` and `compute` if the first are
// null.
struct custom_op {
    uint32_t version;
    void *create_v1;
    const char *(*name)(const struct custom_op *);
    const char *(*provider)(const struct custom_op *);
    int (*input_type)(const struct custom_op *, size_t);
    size_t (*input_count)(const struct custom_op *);
    int (*output_type)(const struct custom_op *, size_t);
    size_t (*output_count)(const struct custom_op *);
    void *compute_v1;
    void (*destroy)(void *);
    int (*input_kind)(const struct custom_op *, size_t);
    int (*output_kind)(const struct custom_op *, size_t);
    int (*input_memory)(const struct custom_op *, size_t);
    int (*least_inputs)(const struct custom_op *);
    int (*inputs_are_alike)(const struct custom_op *);
    int (*least_outputs)(const struct custom_op *);
    int (*outputs_are_alike)(const struct custom_op *);
    OrtStatus *(*create)(const struct custom_op *, const void *, const OrtKernelInfo *, void **);
    OrtStatus *(*compute)(void *, OrtKernelContext *);
    void *infer_shapes, *first_version, *last_version;
};

// `OrtApiBase`
struct api_base {
    void *const *(*table)(uint32_t version);
};

static void *const *api;

// Declares a function by its name and its place in `OrtApi`.
#define API(place, result, name, parameters, arguments) \
    static inline result name parameters { return ((result(*) parameters)api[place])arguments; }

API(0, OrtStatus *, CreateStatus, (int code, const char *text), (code, text))
API(26, OrtStatus *, CreateCustomOpDomain, (const char *name, OrtCustomOpDomain **out), (name, out))
API(27, OrtStatus *, CustomOpDomain_Add, (OrtCustomOpDomain * to, const struct custom_op *op),
    (to, op))
API(28, OrtStatus *, AddCustomOpDomain, (OrtSessionOptions * to, OrtCustomOpDomain *it), (to, it))
API(51, OrtStatus *, GetTensorMutableData, (const OrtValue *it, void **out), (it, out))
API(60, OrtStatus *, GetTensorElementType, (OrtTensorTypeAndShapeInfo * it, int *out), (it, out))
API(61, OrtStatus *, GetDimensionsCount, (OrtTensorTypeAndShapeInfo * it, size_t *out), (it, out))
API(62, OrtStatus *, GetDimensions, (OrtTensorTypeAndShapeInfo * it, int64_t *out, size_t count),
    (it, out, count))
API(65, OrtStatus *, GetTensorTypeAndShape, (const OrtValue *it, OrtTensorTypeAndShapeInfo **out),
    (it, out))
API(86, OrtStatus *, KernelInfoGetAttribute_int64,
    (const OrtKernelInfo *it, const char *name, int64_t *out), (it, name, out))
API(90, OrtStatus *, KernelContext_GetInput,
    (const OrtKernelContext *it, size_t index, const OrtValue **out), (it, index, out))
API(91, OrtStatus *, KernelContext_GetOutput,
    (OrtKernelContext * it, size_t index, const int64_t *sizes, size_t rank, OrtValue **out),
    (it, index, sizes, rank, out))
API(99, void, ReleaseTensorTypeAndShapeInfo, (OrtTensorTypeAndShapeInfo * it), (it))
API(249, OrtStatus *, KernelInfoGetConstantInput_tensor,
    (const OrtKernelInfo *it, size_t index, int *is_constant, const OrtValue **out),
    (it, index, is_constant, out))
API(274, OrtStatus *, KernelContext_ParallelFor,
    (const OrtKernelContext *it, void (*task)(void *, size_t), size_t count, size_t batches,
     void *data),
    (it, task, count, batches, data))

// Returns a status that is not success.
#define TRY(expression)                   \
    do {                                  \
        OrtStatus *status = (expression); \
        if (status) return status;        \
    } while (0)

__attribute__((format(printf, 1, 2))) static OrtStatus *fail(const char *format, ...) {
    char text[1024];
    int start = sprintf(text, "Tilewright: ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + start, sizeof text - start, format, arguments);
    va_end(arguments);
    return CreateStatus(STATUS_FAIL, text);
}

static OrtStatus *out_of_memory(void) { return fail("out of memory"); }
