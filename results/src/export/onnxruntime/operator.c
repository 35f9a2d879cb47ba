// The custom operators of an export for ONNX Runtime.
//
// A node names its layer in the table, and the export that it belongs to. The two operators differ
// only in their names, which tell them apart in a profile.

#define _GNU_SOURCE

#include "convolution.h"
#include "integer.h"

static void destroy(void *state) {
    struct node *node = state;
    free_pages(node->packed, node->packed_bytes);
    free(node->column_sums);
    free(node);
}

static OrtStatus *create(const struct custom_op *op, const void *table, const OrtKernelInfo *info,
                         void **state) {
    (void)op, (void)table;
    int64_t id, layer;
    TRY(KernelInfoGetAttribute_int64(info, "export", &id));
    TRY(KernelInfoGetAttribute_int64(info, "layer", &layer));
    if (id != export_id || layer < 0 || layer >= layer_count)
        return fail(
            "this kernels.so belongs to another export than the model; "
            "register the one from the model's own folder");
    struct node *node = calloc(1, sizeof *node);
    if (!node) return out_of_memory();
    node->layer = layers + layer;
    OrtStatus *outcome = node->layer->pack_b ? load_weights(node, info) : NULL;
    if (outcome)
        destroy(node);
    else
        *state = node;
    return outcome;
}

static OrtStatus *compute(void *state, OrtKernelContext *context) {
    struct node *node = state;
    const struct layer *layer = node->layer;
    struct tensor inputs[MOST_OPERANDS + SECOND_SCALE];
    for (int at = 0; at < layer->inputs; at++) {
        const OrtValue *value;
        bool is_packed = layer->pack_b && at > 0 && at < (layer->group ? layer->first_further : 2);
        if (is_packed) continue;
        TRY(KernelContext_GetInput(context, at, &value));
        TRY(read_tensor(value, inputs + at));
    }
    if (layer->kind == CONVOLUTION) return convolve(node, context, inputs);
    if (layer->kind == INTEGER_PRODUCT) return multiply_integers(node, context, inputs);
    return multiply(node, context, inputs, inputs + 1, inputs + layer->first_further);
}

// Each operator has any number of inputs of any types, and one output of floats.
#define ANSWER(type, name, value, ...) \
    static type name(const struct custom_op *op __VA_ARGS__) { return (void)op, value; }
#define INDEX , __attribute__((unused)) size_t index

ANSWER(const char *, product_name, "TilewrightMatMul")
ANSWER(const char *, convolution_name, "TilewrightConv")
ANSWER(const char *, provider, "CPUExecutionProvider")
ANSWER(size_t, one_parameter, 1)
ANSWER(int, input_type, ANY_TYPE, INDEX)
ANSWER(int, output_type, FLOAT, INDEX)
ANSWER(int, input_kind, VARIADIC, INDEX)
ANSWER(int, output_kind, REQUIRED, INDEX)
ANSWER(int, default_memory, 0, INDEX)
ANSWER(int, one_value, 1)
ANSWER(int, are_alike, false)

#define OPERATOR(its_name)           \
    {.version = API_VERSION,         \
     .name = its_name,               \
     .provider = provider,           \
     .input_type = input_type,       \
     .input_count = one_parameter,   \
     .output_type = output_type,     \
     .output_count = one_parameter,  \
     .input_kind = input_kind,       \
     .output_kind = output_kind,     \
     .input_memory = default_memory, \
     .least_inputs = one_value,      \
     .inputs_are_alike = are_alike,  \
     .least_outputs = one_value,     \
     .outputs_are_alike = are_alike, \
     .create = create,               \
     .compute = compute,             \
     .destroy = destroy}

static const struct custom_op operators[] = {OPERATOR(product_name), OPERATOR(convolution_name)};

// All sessions share it, so it lasts as long as the library is loaded.
static OrtCustomOpDomain *domain;

static OrtStatus *add_operators(OrtSessionOptions *options, const struct api_base *base) {
    bool is_recent = base->table(API_VERSION);
    if (!api) api = base->table(is_recent ? API_VERSION : 1);
    if (!is_recent) return fail("the kernels need ONNX Runtime 1.%d or later", API_VERSION);
    if (chosen_target() < 0)
        return fail(
            "this CPU cannot run the kernels, which are for %s; export them with its --target",
            targets);
    if (!domain) {
        TRY(CreateCustomOpDomain(domain_name, &domain));
        for (int at = 0; at < 2; at++) TRY(CustomOpDomain_Add(domain, operators + at));
    }
    return AddCustomOpDomain(options, domain);
}

__attribute__((visibility("default"))) OrtStatus *RegisterCustomOps(OrtSessionOptions *options,
                                                                    const struct api_base *base) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    OrtStatus *outcome = add_operators(options, base);
    pthread_mutex_unlock(&lock);
    return outcome;
}

// A server may load and unload the library more often than a process has keys.
__attribute__((destructor)) static void unload(void) {
    if (domain) ReleaseCustomOpDomain(domain);
    free_pages(reserve.start, reserve.bytes);
    if (!has_scratch_key) return;
    free(pthread_getspecific(scratch_key));
    pthread_key_delete(scratch_key);
}
