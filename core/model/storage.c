/* How a checkpoint holds its weights, as far as its config says. */
#include "model/model.h"

#include "base/json_text.h"
#include "base/names.h"
#include "base/text.h"

static const storage bf16 = {"bf16", 16};

static storage plain_storage(const model_request *request, json_object *json)
{
    /* transformers 4.56 renamed torch_dtype to dtype. */
    const char *name = json_text_member(json, "dtype");
    name = name ? name : json_text_member(json, "torch_dtype");
    if (name && starts_with(name, "torch."))
        name += sizeof "torch." - 1;
    if (name && (same_name(name, "float32") || same_name(name, "fp32")))
        return (storage){"fp32", 32};
    if (name && (same_name(name, "float16") || same_name(name, "fp16")))
        return (storage){"fp16", 16};
    if (!name || !(same_name(name, "bfloat16") || same_name(name, "bf16")))
        list_add(request->memory, request->assumptions,
                 "The config gives no known dtype, so the weights are taken to be stored in bf16.");
    return bf16;
}

static int64_t whole_member(json_object *json, const char *key, int64_t fallback)
{
    json_object *member = json_object_object_get(json, key);
    const bool is_whole = json_object_is_type(member, json_type_int) ||
                          json_object_is_type(member, json_type_boolean);
    return is_whole ? json_object_get_int64(member) : fallback;
}

/* The type is null for a method that is not known. */
static storage quantised_storage(json_object *scheme, const char *method)
{
    if (same_name(method, "fp8") || same_name(method, "fbgemm_fp8"))
        return (storage){"fp8", 8};
    if (whole_member(scheme, "load_in_8bit", false))
        return (storage){"int8", 8};
    if (whole_member(scheme, "load_in_4bit", false)) {
        /* An fp32 scale for each 64 weights; or a byte, and an fp32 scale for each 256 of those. */
        const bool is_nested = whole_member(scheme, "bnb_4bit_use_double_quant", false);
        return (storage){"nf4", 4 + (is_nested ? 8 + 32.0 / 256 : 32) / 64};
    }
    const int64_t bits = whole_member(scheme, "bits", 4);
    const int64_t group = whole_member(scheme, "group_size", 128);
    if ((!same_name(method, "awq") && !same_name(method, "gptq")) || bits < 1 || bits > 16)
        return (storage){0};

    /* An fp16 scale and a packed zero point for each group; -1 means one group for each row. */
    const double extra = group > 0 ? (double)(16 + bits) / (double)group : 0;
    return (storage){same_name(method, "awq") ? "awq" : "gptq", (double)bits + extra};
}

void read_storage(const model_request *request, json_object *json, model_shape *shape)
{
    arena *memory = request->memory;
    shape->matrices = shape->others = plain_storage(request, json);
    json_object *scheme = json_object_object_get(json, "quantization_config");
    if (!json_object_is_type(scheme, json_type_object))
        return;
    const char *method = json_text_member(scheme, "quant_method");
    method = method ? excerpt(memory, method) : "an unnamed method";
    const storage quantised = quantised_storage(scheme, method);
    if (!quantised.type) {
        list_add(
            memory, request->warnings,
            arena_printf(memory,
                         "The checkpoint is quantised by %s, which is not read, so its weights "
                         "are sized as %s. For serving, give --weights-dtype.",
                         method, shape->others.type));
        return;
    }
    shape->matrices = quantised;
    list_add(memory, request->assumptions,
             arena_printf(memory,
                          "Every matrix in the layers is taken to be stored as %s, also any that "
                          "quantization_config exempts.",
                          quantised.type));
}
