// Checks arrays against their parameters, and reads the sizes of a call off them.
//
// These checks are all that keeps a kernel inside its operands. A function that returns false has
// set a Python exception.

#pragma once

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <string.h>

#include "table.h"

// Members that overlap can be many, and the size of their packed copy must not overflow.
static const double MOST_ELEMENTS = 0x1p44;

static const char *const DIMENSIONS[] = {"batch", "m", "n", "k"};

#define FAIL(exception, ...) (PyErr_Format(PyExc_##exception, __VA_ARGS__), false)

// A call whose arguments are being checked.
struct call {
    int64_t sizes[4];  // DYNAMIC until an array has given one.
    struct arguments arguments;
    void *operands[MOST_PARAMETERS];
    Py_buffer views[MOST_PARAMETERS];
    int view_count;
};

// An array's members, rows and columns, and the stride of each in elements.
struct layout {
    int64_t shape[3], strides[3];
};

static bool has_type(const struct parameter *parameter, const Py_buffer *view) {
    const char *format = view->format + (view->format[0] && strchr("@=<", view->format[0]));
    return view->itemsize == parameter->element_bytes && format[0] && !format[1] &&
           strchr(parameter->letters, format[0]);
}

static bool refuse_type(const struct parameter *parameter, PyObject *object) {
    PyErr_Clear();
    PyObject *dtype = PyObject_GetAttrString(object, "dtype");
    PyErr_Clear();
    PyErr_Format(PyExc_TypeError, "%s must be an array of %s, not %s%S", parameter->name,
                 parameter->dtype, dtype ? "of " : "", dtype ? dtype : (PyObject *)Py_TYPE(object));
    Py_XDECREF(dtype);
    return false;
}

// Sets a size, or checks it if that is known.
static bool has_size(struct call *call, const char *name, enum dimension dimension, int64_t size) {
    int64_t *known = &call->sizes[dimension];
    if (size > INT32_MAX)
        return FAIL(ValueError, "%s is too large along %s", name, DIMENSIONS[dimension]);
    if (*known == DYNAMIC) *known = size;
    return *known == size ||
           FAIL(ValueError, "%s has the wrong shape: its %s is %lld, but must be %lld", name,
                DIMENSIONS[dimension], (long long)size, (long long)*known);
}

// Weights in groups tell only how many groups K has. So a dynamic K counts as whole groups.
static bool has_groups(struct call *call, const char *name, int group, int64_t groups) {
    if (call->sizes[K] == DYNAMIC) return has_size(call, name, K, groups * group);
    long long needed = (call->sizes[K] + group - 1) / group;
    return groups == needed ||
           FAIL(ValueError, "%s has the wrong shape: it has %lld groups of %d, but must have %lld",
                name, (long long)groups, group, needed);
}

// A single value may also be an array of length 1.
static bool has_shape(struct call *call, const struct parameter *parameter, const Py_buffer *view) {
    if (parameter->rank == 0 && view->len == view->itemsize) return true;
    const char *name = parameter->name;
    int rank = parameter->rank, elements = parameter->group_elements;
    if (view->ndim != rank + (elements > 1)) {
        return FAIL(ValueError, "%s must have the shape %s, but has %d dimensions", name,
                    parameter->shape, view->ndim);
    }
    for (int axis = 0; axis < rank; axis++) {
        enum dimension dimension = parameter->axes[axis];
        if (!(parameter->group && dimension == K
                  ? has_groups(call, name, parameter->group, view->shape[axis])
                  : has_size(call, name, dimension, view->shape[axis]))) {
            return false;
        }
    }
    return elements <= 1 || view->shape[rank] == elements ||
           FAIL(ValueError, "%s must have the shape %s, but has %zd elements in a group", name,
                parameter->shape, view->shape[rank]);
}

// Whether an array of a convolution has a batch axis. One image may go without.
static bool has_batch_axis(const struct parameter *parameter, const Py_buffer *view) {
    return parameter->axes[0] == BATCH && view->ndim == parameter->image_rank + 1;
}

static PyObject *tuple_of_sizes(const Py_ssize_t *sizes, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int at = 0; tuple && at < count; at++) {
        PyObject *size = PyLong_FromSsize_t(sizes[at]);
        if (!size || PyTuple_SetItem(tuple, at, size) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static bool refuse_shape(const struct parameter *parameter, const Py_buffer *view) {
    PyObject *found = tuple_of_sizes(view->shape, view->ndim);
    if (!found) return false;
    PyErr_Format(PyExc_ValueError, "%s must have the shape %s, not %R", parameter->name,
                 parameter->shape, found);
    Py_DECREF(found);
    return false;
}

static bool has_image_shape(struct call *call, const struct parameter *parameter,
                            const Py_buffer *view) {
    int first = has_batch_axis(parameter, view);
    if (view->ndim != first + parameter->image_rank) return refuse_shape(parameter, view);
    for (int axis = 0; axis < parameter->image_rank; axis++) {
        if (view->shape[first + axis] != parameter->image[axis])
            return refuse_shape(parameter, view);
    }
    return parameter->axes[0] != BATCH ||
           has_size(call, parameter->name, BATCH, first ? view->shape[0] : 1);
}

// What the kernel expects. A dynamic leading dimension is `found_ld`, if that holds a row.
static struct layout layout_of(const struct call *call, const struct parameter *parameter,
                               int64_t found_ld) {
    struct layout it = {{1, 1, 1}, {0, 0, 1}};
    for (int axis = 0; axis < parameter->rank; axis++) {
        it.shape[3 - parameter->rank + axis] = call->sizes[parameter->axes[axis]];
    }
    bool takes_found = parameter->ld == DYNAMIC && found_ld > it.shape[2] && found_ld <= INT32_MAX;
    it.strides[1] = parameter->ld > DENSE ? parameter->ld : takes_found ? found_ld : it.shape[2];
    it.strides[0] =
        parameter->stride == CONSECUTIVE ? it.shape[1] * it.strides[1] : parameter->stride;
    return it;
}

static bool is_empty(const struct layout *it) {
    return !it->shape[0] || !it->shape[1] || !it->shape[2];
}

// Whether dynamic sizes stay within static strides. Members of C follow one another, or lie side by
// side within its rows.
static bool fits_strides(const struct parameter *parameter, const struct layout *it) {
    int64_t members = it->shape[0], rows = it->shape[1], columns = it->shape[2];
    double ld = it->strides[1], step = it->strides[0];
    bool are_apart = parameter->kind != OUTPUT || members == 1 ||
                     step >= (rows - 1) * ld + columns ||
                     (step >= columns && (members - 1) * step + columns <= ld);
    bool is_small =
        (double)members * rows * ld <= MOST_ELEMENTS && (members - 1) * step <= MOST_ELEMENTS;
    return is_empty(it) || (ld >= columns && are_apart && is_small) ||
           FAIL(ValueError, "%s is too large for the strides that its kernel was made for",
                parameter->name);
}

// The stride of an axis of length 1 means nothing. With one row, that of the members gives its ld.
static int64_t found_ld(const Py_buffer *view) {
    int axis = view->ndim - 2;
    if (axis == 1 && view->shape[axis] == 1) axis = 0;
    return axis >= 0 && view->shape[axis] > 1 ? view->strides[axis] / view->itemsize : 0;
}

static bool has_strides(struct call *call, const struct parameter *parameter,
                        const Py_buffer *view) {
    struct layout layout = layout_of(call, parameter, found_ld(view));
    if (parameter->ld == DYNAMIC) call->arguments.lds[parameter->ld_slot] = layout.strides[1];
    if (!fits_strides(parameter, &layout)) return false;
    for (int axis = 0; axis < parameter->rank && !is_empty(&layout); axis++) {
        long long bytes = layout.strides[3 - parameter->rank + axis] * view->itemsize;
        if (view->shape[axis] > 1 && view->strides[axis] != bytes) {
            bool can_copy =
                parameter->kind == INPUT && parameter->ld <= DENSE && parameter->stride <= 0;
            return FAIL(ValueError,
                        "%s has a stride of %zd bytes along axis %d, but its kernel needs %s%lld%s",
                        parameter->name, view->strides[axis], axis,
                        parameter->ld == DYNAMIC && axis < parameter->rank - 1 ? "at least " : "",
                        bytes, can_copy ? "; numpy.ascontiguousarray makes it so" : "");
        }
    }
    return true;
}

static bool is_dense(const struct parameter *parameter, const Py_buffer *view) {
    return PyBuffer_IsContiguous(view, 'C') ||
           FAIL(ValueError, "%s must be dense; numpy.ascontiguousarray makes it so",
                parameter->name);
}

static bool has_layout(struct call *call, const struct parameter *parameter,
                       const Py_buffer *view) {
    if (parameter->image_rank)
        return has_image_shape(call, parameter, view) && is_dense(parameter, view);
    return has_shape(call, parameter, view) &&
           (parameter->group ? is_dense(parameter, view) : has_strides(call, parameter, view));
}

// Checks an array, and holds its buffer until the call ends.
static bool take_array(struct call *call, const struct parameter *parameter, PyObject *object) {
    Py_buffer *view = &call->views[call->view_count];
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) != 0)
        return refuse_type(parameter, object);
    call->view_count++;
    call->operands[parameter->slot] = view->buf;
    if (!has_type(parameter, view)) return refuse_type(parameter, object);
    if (!view->strides && view->ndim > 0) return refuse_type(parameter, object);
    if (parameter->kind == OUTPUT && view->readonly) return FAIL(ValueError, "out is read-only");
    if (!has_layout(call, parameter, view)) return false;
    return (uintptr_t)view->buf % view->itemsize == 0 ||
           FAIL(ValueError, "%s is not aligned to the size of its elements", parameter->name);
}

// The address after an array's last element. Its strides have been checked, so none is negative.
static const char *end_of(const Py_buffer *view) {
    const char *end = (const char *)view->buf + (view->len > 0 ? view->itemsize : 0);
    for (int axis = 0; axis < view->ndim && view->len > 0; axis++) {
        end += (view->shape[axis] - 1) * view->strides[axis];
    }
    return end;
}

static bool spans_meet(const Py_buffer *one, const Py_buffer *other) {
    return (const char *)one->buf < end_of(other) && (const char *)other->buf < end_of(one);
}
