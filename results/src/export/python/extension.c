// The extension module of a Python export, for the stable ABI of Python 3.11 and later.
//
// It reads arrays through the buffer protocol, and calls NumPy only from Python's side. So it works
// with any NumPy. Kernels run without the GIL, on buffers that are held until they return.

#include "arrays.h"

static PyObject *numpy_dtype, *numpy_empty, *numpy_ndarray, *numpy_shares_memory, *packed_type;

// A function of a kernel, with the definition that Python refers to for as long as it exists.
struct bound {
    PyMethodDef definition;
    const struct kernel *kernel;
    const struct function *function;
    PyObject *dtype;  // Of the result of `run`.
};

// What `pack_b` returns. The weights start one line into `block`.
struct packed {
    PyObject_HEAD const struct kernel *kernel;
    int64_t sizes[4];  // DYNAMIC for those that the weights do not depend on.
    char *block;
};

static void free_packed(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    free(((struct packed *)self)->block);
    PyObject_Free(self);
    Py_DECREF(type);
}

static int find_keyword(const struct function *function, PyObject *keyword) {
    for (int at = function->count - 1; at >= 0; at--) {
        if (PyUnicode_CompareWithASCIIString(keyword, function->parameters[at].name) == 0)
            return at;
    }
    return -1;
}

// Puts each argument in its parameter's place. Those that were left out stay null.
static bool sort_arguments(const struct function *function, PyObject *const *given,
                           Py_ssize_t positional, PyObject *keywords, PyObject **sorted) {
    int most = function->count - (function->parameters[function->count - 1].kind == OUTPUT);
    if (positional > most) {
        return FAIL(TypeError, "%s() takes at most %d positional arguments, not %zd",
                    function->name, most, positional);
    }
    for (int at = 0; at < function->count; at++) sorted[at] = at < positional ? given[at] : NULL;
    for (Py_ssize_t index = 0; keywords && index < PyTuple_Size(keywords); index++) {
        PyObject *keyword = PyTuple_GetItem(keywords, index);
        int at = find_keyword(function, keyword);
        if (at < 0) return FAIL(TypeError, "%s() has no parameter %R", function->name, keyword);
        if (sorted[at]) return FAIL(TypeError, "%s() got %R twice", function->name, keyword);
        sorted[at] = given[positional + index];
    }
    return true;
}

static bool take_packed(struct call *call, const struct kernel *kernel, PyObject *object) {
    const struct packed *packed = (const struct packed *)object;
    if ((PyObject *)Py_TYPE(object) != packed_type || packed->kernel != kernel) {
        return FAIL(TypeError, "b must come from %s.pack_b", kernel->name);
    }
    for (enum dimension it = BATCH; it <= K; it++) {
        int64_t size = packed->sizes[it], group = kernel->group;
        if (size == DYNAMIC) continue;
        if (!(it == K && group > 1 ? has_groups(call, "b", group, (size + group - 1) / group)
                                   : has_size(call, "b", it, size))) {
            return false;
        }
    }
    call->arguments.packed = packed->block + ALIGNMENT;
    return true;
}

static bool take_number(const struct parameter *parameter, PyObject *object, double *value) {
    *value = PyFloat_AsDouble(object);
    if (PyErr_Occurred())
        return FAIL(TypeError, "%s must be a number, not %R", parameter->name, object);
    bool is_whole = *value >= INT32_MIN && *value <= INT32_MAX && *value == (int32_t)*value;
    return is_whole || parameter->dtype[0] == 'f' ||
           FAIL(ValueError, "%s must be an int32, not %R", parameter->name, object);
}

// Takes all arguments but `out`.
static bool take_inputs(struct call *call, const struct kernel *kernel,
                        const struct function *function, PyObject *const *sorted) {
    memcpy(call->sizes, kernel->sizes, sizeof call->sizes);
    call->arguments =
        (struct arguments){.operands = call->operands, .alpha = 1, .beta = kernel->beta};
    for (int at = 0; at < function->count; at++) {
        const struct parameter *it = &function->parameters[at];
        double *number = it->kind == ALPHA ? &call->arguments.alpha : &call->arguments.beta;
        if (it->kind == OUTPUT || (!sorted[at] && it->kind >= ALPHA)) continue;
        if (!sorted[at])
            return FAIL(TypeError, "%s() needs the argument %s", function->name, it->name);
        if (!(it->kind == INPUT      ? take_array(call, it, sorted[at])
              : it->kind == PACKED_B ? take_packed(call, kernel, sorted[at])
                                     : take_number(it, sorted[at], number))) {
            return false;
        }
    }
    return true;
}

// The last `rank` of three numbers, each times a factor.
static PyObject *tuple_of(const int64_t *numbers, int rank, long long factor) {
    long long members = numbers[0] * factor, rows = numbers[1] * factor,
              columns = numbers[2] * factor;
    return rank == 2 ? Py_BuildValue("LL", rows, columns)
                     : Py_BuildValue("LLL", members, rows, columns);
}

static PyObject *new_output(const struct call *call, const struct parameter *out, PyObject *dtype) {
    if (call->arguments.beta != 0 || call->sizes[BATCH] == DYNAMIC) {
        const char *lack =
            call->arguments.beta != 0 ? "adds the old C" : "has no other source of its batch";
        return PyErr_Format(PyExc_ValueError, "this call %s, so it needs out=", lack);
    }
    struct layout it = layout_of(call, out, 0);
    if (!fits_strides(out, &it)) return NULL;
    PyObject *shape = tuple_of(it.shape, out->rank, 1);
    if ((out->ld <= DENSE && out->stride == CONSECUTIVE) || is_empty(&it)) {
        return PyObject_CallFunction(numpy_empty, "NO", shape, dtype);
    }
    long long span =
        (it.shape[0] - 1) * it.strides[0] + (it.shape[1] - 1) * it.strides[1] + it.shape[2];
    PyObject *strides = tuple_of(it.strides, out->rank, out->element_bytes);
    PyObject *memory = strides ? PyObject_CallFunction(numpy_empty, "LO", span, dtype) : NULL;
    return PyObject_CallFunction(numpy_ndarray, "NONiN", shape, dtype, memory, 0, strides);
}

// A convolution's result has a batch axis if its input has, which is the first array of a call.
static PyObject *new_images(const struct call *call, const struct function *run, PyObject *dtype) {
    const struct parameter *out = &run->parameters[run->count - 1];
    Py_ssize_t sizes[] = {call->sizes[BATCH], out->image[0], out->image[1], out->image[2]};
    int first = !has_batch_axis(&run->parameters[0], &call->views[0]);
    return PyObject_CallFunction(numpy_empty, "NO", tuple_of_sizes(sizes + first, 4 - first),
                                 dtype);
}

// Blocks of one matrix have spans that meet, though they share no element.
static bool is_apart_from_inputs(const struct call *call) {
    const Py_buffer *out = &call->views[call->view_count - 1];
    for (const Py_buffer *input = call->views; input < out; input++) {
        if (!spans_meet(input, out)) continue;
        PyObject *shares =
            PyObject_CallFunctionObjArgs(numpy_shares_memory, input->obj, out->obj, NULL);
        if (!shares) return false;
        bool is_apart = shares == Py_False;
        Py_DECREF(shares);
        if (!is_apart) return FAIL(ValueError, "out overlaps an input");
    }
    return true;
}

static size_t bytes_for(const struct function *function, struct call *call) {
    for (enum dimension it = BATCH; it <= K; it++) {
        call->arguments.sizes[it] = call->sizes[it] == DYNAMIC ? 1 : call->sizes[it];
    }
    return function->bytes(&call->arguments);
}

static void call_without_gil(const struct function *function, const struct call *call) {
    Py_BEGIN_ALLOW_THREADS function->call(&call->arguments);
    Py_END_ALLOW_THREADS
}

static bool multiply(struct call *call, const struct function *run) {
    if (call->views[call->view_count - 1].len == 0) return true;
    if (!lend_scratch(&call->arguments, bytes_for(run, call))) return PyErr_NoMemory();
    call_without_gil(run, call);
    return true;
}

static PyObject *product(struct call *call, const struct bound *bound, PyObject *given) {
    const struct function *run = bound->function;
    const struct parameter *parameter = &run->parameters[run->count - 1];
    PyObject *out = given && given != Py_None ? Py_NewRef(given)
                    : parameter->image_rank   ? new_images(call, run, bound->dtype)
                                              : new_output(call, parameter, bound->dtype);
    if (out &&
        !(take_array(call, parameter, out) && is_apart_from_inputs(call) && multiply(call, run))) {
        Py_CLEAR(out);
    }
    return out;
}

static PyObject *packed_weights(struct call *call, const struct kernel *kernel) {
    struct packed *packed = PyObject_New(struct packed, (PyTypeObject *)packed_type);
    if (!packed) return NULL;
    packed->kernel = kernel;
    memcpy(packed->sizes, call->sizes, sizeof call->sizes);
    packed->block = allocate_with_header(bytes_for(&kernel->pack_b, call));
    if (!packed->block) {
        Py_DECREF(packed);
        return PyErr_NoMemory();
    }
    call->arguments.packed = packed->block + ALIGNMENT;
    call_without_gil(&kernel->pack_b, call);
    return (PyObject *)packed;
}

static PyObject *call_bound(PyObject *self, PyObject *const *given, Py_ssize_t positional,
                            PyObject *keywords) {
    const struct bound *it = PyCapsule_GetPointer(self, NULL);
    PyObject *sorted[MOST_PARAMETERS], *result = NULL;
    struct call call;
    call.view_count = 0;
    if (sort_arguments(it->function, given, positional, keywords, sorted) &&
        take_inputs(&call, it->kernel, it->function, sorted)) {
        bool is_run = it->function == &it->kernel->run;
        result = is_run ? product(&call, it, sorted[it->function->count - 1])
                        : packed_weights(&call, it->kernel);
    }
    while (call.view_count > 0) PyBuffer_Release(&call.views[--call.view_count]);
    return result;
}

static int compare_names(const void *name, const void *kernel) {
    return strcmp(name, ((const struct kernel *)kernel)->name);
}

static PyObject *new_function(const struct kernel *kernel, const struct function *function) {
    const char *result = kernel->run.parameters[kernel->run.count - 1].dtype;
    PyObject *dtype = PyObject_CallFunction(numpy_dtype, "s", result);
    if (!dtype) return NULL;
    struct bound *it = malloc(sizeof *it);
    if (!it) return PyErr_NoMemory();
    PyCFunction entry = (PyCFunction)(void (*)(void))call_bound;
    PyMethodDef definition = {function->name, entry, METH_FASTCALL | METH_KEYWORDS, function->doc};
    *it = (struct bound){definition, kernel, function, dtype};
    PyObject *capsule = PyCapsule_New(it, NULL, NULL);
    PyObject *callable = capsule ? PyCFunction_New(&it->definition, capsule) : NULL;
    Py_XDECREF(capsule);
    return callable;
}

// A module that an earlier export left in the folder may ask for a kernel that is gone.
static PyObject *bind(PyObject *module, PyObject *arguments) {
    const char *name, *function;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "ss", &name, &function)) return NULL;
    const struct kernel *kernel =
        bsearch(name, kernels, kernel_count, sizeof *kernels, compare_names);
    if (kernel && strcmp(function, "run") == 0) return new_function(kernel, &kernel->run);
    if (kernel && kernel->pack_b.name) return new_function(kernel, &kernel->pack_b);
    return PyErr_Format(PyExc_ImportError, "the latest export has no %s.%s", name, function);
}

static bool import_numpy(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    bool is_complete = numpy && (numpy_dtype = PyObject_GetAttrString(numpy, "dtype")) &&
                       (numpy_empty = PyObject_GetAttrString(numpy, "empty")) &&
                       (numpy_ndarray = PyObject_GetAttrString(numpy, "ndarray")) &&
                       (numpy_shares_memory = PyObject_GetAttrString(numpy, "shares_memory"));
    Py_XDECREF(numpy);
    return is_complete;
}

PyMODINIT_FUNC PyInit__kernels(void) {
    static PyMethodDef methods[] = {{"bind", bind, METH_VARARGS, "A function of a kernel."}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernels", .m_size = -1,
                                     .m_methods = methods};
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, free_packed}, {Py_tp_doc, "Weights, as pack_b returns them."}, {0}};
    static PyType_Spec packed = {"_kernels.PackedB", sizeof(struct packed), 0,
                                 Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    if (chosen_target() < 0) {
        return PyErr_Format(PyExc_ImportError,
                            "this CPU lacks the instruction set of these kernels");
    }
    if (!import_numpy() || !(packed_type = PyType_FromSpec(&packed))) return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddObjectRef(module, "PackedB", packed_type) != 0) Py_CLEAR(module);
    return module;
}
