/* Reads a config.json, with the user's overrides, through its family. */
#include "model/model.h"

#include "base/json_text.h"
#include "base/names.h"
#include "base/number.h"
#include "base/text.h"
#include "model/shape.h"

#include <string.h>

/* Keys that are read here or in storage.c, whatever the family. */
static const char *const common_keys[] = {"model_type",  "architectures",       "dtype",
                                          "torch_dtype", "quantization_config", NULL};

fwplan_status set_config_key(json_object *json, const char *key, const char *text,
                             fwplan_error *error)
{
    json_object *value;
    uint64_t length;
    if (same_name(text, "none") || same_name(text, "null"))
        value = NULL;
    else if (same_name(text, "true") || same_name(text, "false"))
        value = json_object_new_boolean(same_name(text, "true"));
    else if (!parse_whole(text, FWPLAN_LENGTH, &length))
        value = json_object_new_int64((int64_t)length);
    else if (json_parse("", text, &value, NULL))
        value = json_object_new_string(text);
    if (json_object_object_add(json, key, value) == 0)
        return FWPLAN_OK;
    json_object_put(value);
    return out_of_memory(error);
}

/* Applies the overrides of `known` keys. With `is_last`, any other key is an error. */
static fwplan_status apply_overrides(const model_request *request, const char *const *known,
                                     bool is_last, json_object *json, fwplan_error *error)
{
    arena *memory = request->memory;
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < request->overrides.count; i++) {
        const char *pair = request->overrides.items[i], *equals = strchr(pair, '=');
        if (!equals)
            return fwplan_fail(error, FWPLAN_BAD_INPUT, "--set %.200s is not KEY=VALUE", pair);
        const char *key = trimmed(memory, pair, (size_t)(equals - pair));
        const int index = name_index(key, known);
        if (index >= 0) {
            status = set_config_key(json, known[index],
                                    trimmed(memory, equals + 1, strlen(equals + 1)), error);
        } else if (is_last) {
            status = fwplan_fail(error, FWPLAN_BAD_INPUT,
                                 "--set %.200s: no size of this model depends on that key", pair);
            suggest(error, key, known);
        }
    }
    return status;
}

static const char *class_of(json_object *json)
{
    json_object *classes = json_object_object_get(json, "architectures");
    json_object *first = json_object_is_type(classes, json_type_array)
                             ? json_object_array_get_idx(classes, 0)
                             : NULL;
    return json_object_is_type(first, json_type_string) ? json_object_get_string(first) : NULL;
}

/* Returns whether the figures can be called exact, and warns if they cannot. */
static bool judge(const model_request *request, const family *kind, const fwplan_model *model,
                  const char *class_name)
{
    arena *memory = request->memory;
    if (!kind->is_known) {
        list_add(memory, request->warnings,
                 arena_printf(memory,
                              "The family %s is unknown, so %s was read as a plain text decoder "
                              "from its common keys. Every figure is a rule of thumb.",
                              model->architecture ? model->architecture : "(no model_type)",
                              model->name));
        return false;
    }
    if (class_name && !ends_with_any_case(class_name, "ForCausalLM")) {
        list_add(memory, request->warnings,
                 arena_printf(memory,
                              "%s is a %s, but is counted with the head of a language model. Every "
                              "figure is a rule of thumb.",
                              model->name, excerpt(memory, class_name)));
        return false;
    }
    return true;
}

static fwplan_status read_shape(const model_request *request, const family *kind,
                                const char *origin, json_object *json, model_shape *shape,
                                fwplan_error *error)
{
    arena *memory = request->memory;
    list known = family_key_names(memory, kind), defaulted = {0};
    for (const char *const *key = common_keys; *key; key++)
        list_add(memory, &known, *key);

    /* A multimodal model keeps its decoder's sizes apart. */
    json_object *text_part = json_object_object_get(json, "text_config");
    if (!kind->is_known && json_object_is_type(text_part, json_type_object))
        json = text_part;
    fwplan_status status = apply_overrides(request, list_texts(&known), true, json, error);
    if (!status)
        status = shape_from_config(memory, kind, origin, json, shape, &defaulted, error);
    if (status == FWPLAN_BAD_INPUT && !kind->is_known && error && !*error->hint)
        fwplan_hint(error, "its family is unknown, so only common keys were looked for; add "
                           "--set KEY=VALUE, or give --params instead");
    if (defaulted.count)
        list_add(memory, request->assumptions,
                 arena_printf(memory, "The config is silent, so the defaults of %s hold: %s.",
                              kind->name, in_words(memory, list_texts(&defaulted), "and")));
    return status;
}

fwplan_status model_from_config(const model_request *request, const char *origin, json_object *json,
                                fwplan_model *model, fwplan_error *error)
{
    arena *memory = request->memory;
    if (request->overrides.count)
        origin = arena_printf(memory, "%s, with --set", origin);
    fwplan_status status = apply_overrides(request, common_keys, false, json, error);
    if (status)
        return status;
    const char *model_type = json_text_member(json, "model_type");
    const char *class_name = arena_copy(memory, class_of(json));
    model->architecture = model_type ? arena_copy(memory, excerpt(memory, model_type)) : NULL;

    family kind;
    model_shape shape = {0};
    status = find_family(memory, &request->host->settings, model_type, class_name, &kind, error);
    if (!status)
        status = read_shape(request, &kind, origin, json, &shape, error);
    if (status)
        return status;
    read_storage(request, json, &shape);
    if (!model->architecture && kind.is_known)
        model->architecture = kind.name;
    model->flags = FWPLAN_MODEL_GENERATES;
    model->flags |= judge(request, &kind, model, class_name) ? FWPLAN_MODEL_EXACT : 0U;
    return build_model(memory, &shape, model, error);
}

fwplan_status model_from_config_text(const model_request *request, const char *origin,
                                     const char *text, fwplan_model *model, fwplan_error *error)
{
    json_object *json;
    fwplan_status status = json_parse(origin, text, &json, error);
    if (!status && !json_object_is_type(json, json_type_object))
        status = fwplan_fail(error, FWPLAN_BAD_INPUT, "%s holds no JSON object", origin);
    if (!status)
        status = model_from_config(request, origin, json, model, error);
    json_object_put(json);
    return status;
}
