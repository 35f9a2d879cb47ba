// Reads the runtime's tensors.

#pragma once

#include "runtime.h"
#include "table.h"

// Dense and row-major.
struct tensor {
    void *data;
    int element, rank;
    int64_t sizes[MOST_AXES];
};

static int64_t count_of(const struct tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) count *= tensor->sizes[axis];
    return count;
}

static int bytes_of(int element) { return element == UINT8 || element == INT8 ? 1 : 4; }

static OrtStatus *read_shape(OrtTensorTypeAndShapeInfo *info, struct tensor *tensor) {
    size_t rank;
    TRY(GetTensorElementType(info, &tensor->element));
    TRY(GetDimensionsCount(info, &rank));
    if (rank > MOST_AXES) return fail("a tensor has %zu axes, and may have %d", rank, MOST_AXES);
    tensor->rank = (int)rank;
    return GetDimensions(info, tensor->sizes, rank);
}

static OrtStatus *read_tensor(const OrtValue *value, struct tensor *tensor) {
    OrtTensorTypeAndShapeInfo *info;
    if (!value) return fail("a node lacks an input; was the model edited after its export?");
    TRY(GetTensorTypeAndShape(value, &info));
    OrtStatus *outcome = read_shape(info, tensor);
    ReleaseTensorTypeAndShapeInfo(info);
    return outcome ? outcome : GetTensorMutableData(value, &tensor->data);
}

// Allocates an output of the node, with the rank and the sizes that the tensor has.
static OrtStatus *allocate_output(OrtKernelContext *context, size_t index, struct tensor *tensor) {
    OrtValue *value;
    TRY(KernelContext_GetOutput(context, index, tensor->sizes, tensor->rank, &value));
    return GetTensorMutableData(value, &tensor->data);
}

static OrtStatus *mismatch(const struct layer *layer) {
    return fail("the shapes or the types of the inputs do not fit %s", layer->problem);
}
