// The custom operators of an export for ONNX Runtime.
//
// A node names its layer in the table, and the export that it belongs to. The operators for
// products and convolutions differ only in their names, which tell them apart in a profile.

#define _GNU_SOURCE

#include "convolution.h"
#include "integer.h"
#include "quantize.h"

// The runtime decides the parameters of the functions that it calls.
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void destroy(void *state) {
    struct node *node = state;
    stop_sharing(node->packed);
    free(node->column_sums);
    free(node);
}

static OrtStatus *create(const struct custom_op *op, const void *table, const OrtKernelInfo *info,
                         void **state) {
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
    struct tensor inputs[MOST_INPUTS];
    int packed_end = layer->group ? layer->first_epilogue_input : 2;
    for (int at = 0; at < layer->inputs; at++) {
        const OrtValue *value;
        bool is_packed = layer->pack_b && at > 0 && at < packed_end;
        if (is_packed) continue;
        TRY(KernelContext_GetInput(context, at, &value));
        TRY(read_tensor(value, inputs + at));
    }
    if (layer->kind == CONVOLUTION) return convolve(node, context, inputs);
    if (layer->kind == INTEGER_PRODUCT) return multiply_integers(node, context, inputs);
    return multiply(node, context, inputs, inputs + 1, inputs + layer->first_epilogue_input);
}

// The operators for layers have any number of inputs of any types, and one output of floats.
static const char *product_name(const struct custom_op *op) { return "TilewrightMatMul"; }
static const char *convolution_name(const struct custom_op *op) { return "TilewrightConv"; }
static const char *provider(const struct custom_op *op) { return "CPUExecutionProvider"; }
static size_t one_parameter(const struct custom_op *op) { return 1; }
static int any_type(const struct custom_op *op, size_t index) { return ANY_TYPE; }
static int floats(const struct custom_op *op, size_t index) { return FLOAT; }
static int variadic(const struct custom_op *op, size_t index) { return VARIADIC; }
static int required(const struct custom_op *op, size_t index) { return REQUIRED; }
static int default_memory(const struct custom_op *op, size_t index) { return 0; }
static int one_value(const struct custom_op *op) { return 1; }
static int are_alike(const struct custom_op *op) { return false; }

static struct custom_op operator_with(const char *(*name)(const struct custom_op *)) {
    return (struct custom_op){
        .version = API_VERSION,
        .name = name,
        .provider = provider,
        .input_type = any_type,
        .input_count = one_parameter,
        .output_type = floats,
        .output_count = one_parameter,
        .input_kind = variadic,
        .output_kind = required,
        .input_memory = default_memory,
        .least_inputs = one_value,
        .inputs_are_alike = are_alike,
        .least_outputs = one_value,
        .outputs_are_alike = are_alike,
        .create = create,
        .compute = compute,
        .destroy = destroy,
    };
}

// The quantising operator has no state, and the inputs and outputs of DynamicQuantizeLinear.
static const char *quantizing_name(const struct custom_op *op) { return "TilewrightQuantize"; }
static size_t three_parameters(const struct custom_op *op) { return 3; }
static int quantized_type(const struct custom_op *op, size_t index) {
    return index == 1 ? FLOAT : UINT8;
}
static OrtStatus *create_nothing(const struct custom_op *op, const void *table,
                                 const OrtKernelInfo *info, void **state) {
    *state = NULL;
    return NULL;
}

static struct custom_op quantizing_operator(void) {
    struct custom_op op = operator_with(quantizing_name);
    op.input_type = floats, op.input_kind = required;
    op.output_type = quantized_type, op.output_count = three_parameters;
    op.create = create_nothing, op.compute = quantize, op.destroy = free;
    return op;
}

// All sessions share these. The domain is never released, since the runtime may be unloaded first.
static struct custom_op operators[3];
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
        operators[0] = operator_with(product_name);
        operators[1] = operator_with(convolution_name);
        operators[2] = quantizing_operator();
        TRY(CreateCustomOpDomain(domain_name, &domain));
        for (int at = 0; at < 3; at++) TRY(CustomOpDomain_Add(domain, operators + at));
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

// A server may load and unload the library more often than a process has pthread keys.
__attribute__((destructor)) static void unload(void) {
    free_pages(reserve.start, reserve.bytes);
    if (!has_scratch_key) return;
    free(pthread_getspecific(scratch_key));
    pthread_key_delete(scratch_key);
}
