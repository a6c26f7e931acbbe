#include "model/shape.h"

#include "base/json_text.h"
#include "base/names.h"
#include "base/text.h"
#include "model/expression.h"

#include <stddef.h>

/* A thousand times the largest real vocabulary or context. */
#define LARGEST_SIZE (INT64_C(1) << 32)

typedef struct field {
    const char *name;
    size_t offset;
    key_kind kind; /* a size is required; the others are 0 where a family is silent or null */
} field;

#define OF_MODEL(name, kind)                     \
    {                                            \
#name, offsetof(model_shape, name), kind \
    }
#define OF_LAYER(name, kind)                     \
    {                                            \
#name, offsetof(layer_shape, name), kind \
    }

static const field model_fields[] = {
    OF_MODEL(layers, KEY_SIZE),       OF_MODEL(hidden, KEY_SIZE), OF_MODEL(vocabulary, KEY_SIZE),
    OF_MODEL(max_context, KEY_COUNT), OF_MODEL(tied, KEY_SWITCH), {0}};

static const field layer_fields[] = {
    OF_LAYER(heads, KEY_SIZE),         OF_LAYER(kv_heads, KEY_SIZE),
    OF_LAYER(head_size, KEY_SIZE),     OF_LAYER(value_size, KEY_COUNT),
    OF_LAYER(window, KEY_COUNT),       OF_LAYER(latent_rank, KEY_COUNT),
    OF_LAYER(query_rank, KEY_COUNT),   OF_LAYER(rotary_size, KEY_COUNT),
    OF_LAYER(qkv_bias, KEY_SWITCH),    OF_LAYER(output_bias, KEY_SWITCH),
    OF_LAYER(qk_norm, KEY_SWITCH),     OF_LAYER(gated, KEY_SWITCH),
    OF_LAYER(experts, KEY_COUNT),      OF_LAYER(experts_per_token, KEY_COUNT),
    OF_LAYER(expert_width, KEY_COUNT), OF_LAYER(width, KEY_COUNT),
    OF_LAYER(mlp_bias, KEY_SWITCH),    {0}};

enum {
    MOST_FIELDS = COUNT_OF(layer_fields)
};

/* One section of a family, compiled; and what it gave when it was last evaluated. */
typedef struct rule_set {
    const field *fields;
    const expression *rules[MOST_FIELDS];
    term *results; /* among the values, so that a later field can name an earlier one */
} rule_set;

static const char *size_fault(term value, key_kind kind)
{
    if (value.kind != TERM_NUMBER)
        return "is not a whole number";
    if (value.number < 0 || (value.number == 0 && kind == KEY_SIZE))
        return kind == KEY_SIZE ? "is not positive" : "is negative";
    return value.number > LARGEST_SIZE ? "is above the most, 4,294,967,296" : NULL;
}

static const char *key_fault(json_object *json, key_kind kind, term *value)
{
    const bool is_plain = term_from_json(json, value);
    if (is_plain && value->kind == TERM_NULL)
        return NULL;
    if (kind == KEY_TEXT)
        return value->kind == TERM_TEXT ? NULL : "is not a text";
    if (kind == KEY_LIST)
        return value->kind == TERM_LIST ? NULL : "is not a list";
    if (kind == KEY_SWITCH)
        return is_plain && value->kind == TERM_NUMBER && (value->number == 0 || value->number == 1)
                   ? NULL
                   : "is neither true nor false";
    return is_plain && !json_object_is_type(json, json_type_boolean) ? size_fault(*value, kind)
                                                                     : "is not a whole number";
}

/* Defaults go into the config, which then owns them. */
static fwplan_status add_default(const family_key *key, const char *name, json_object *json,
                                 fwplan_error *error)
{
    json_object *fallback;
    term value;
    if (json_parse("", key->entry->value, &fallback, NULL)) {
        if (key->kind != KEY_TEXT)
            return ini_refuse(key->entry, "is not a JSON value", error);
        fallback = json_object_new_string(key->entry->value);
    }
    const char *fault = key_fault(fallback, key->kind, &value);
    if (!fault && json_object_object_add(json, name, fallback) == 0)
        return FWPLAN_OK;
    json_object_put(fallback);
    return fault ? ini_refuse(key->entry, fault, error) : out_of_memory(error);
}

static fwplan_status bind_key(arena *memory, const family_key *key, const char *origin,
                              json_object *json, term *value, list *defaulted, fwplan_error *error)
{
    /* An INI key ignores case, and a config's keys are nearly all in lower case. */
    const char *name = key->entry->key;
    if (!json_object_object_get_ex(json, name, NULL))
        name = json_name(memory, name);
    const bool is_absent = !json_object_object_get_ex(json, name, NULL);
    const fwplan_status status = is_absent ? add_default(key, name, json, error) : FWPLAN_OK;
    if (status)
        return status;
    json_object *given = json_object_object_get(json, name);
    const char *fault = key_fault(given, key->kind, value);
    if (fault)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s: %s = %.100s %s", origin, name,
                           json_object_to_json_string(given), fault);
    value->key = name;
    if (is_absent && key->kind == KEY_SIZE && value->kind != TERM_NULL)
        list_add(memory, defaulted, term_in_words(memory, *value));
    return FWPLAN_OK;
}

static fwplan_status compile_section(arena *memory, const family *kind, const char *section,
                                     const char *const *names, rule_set *set, fwplan_error *error)
{
    const char *field_names[MOST_FIELDS] = {0};
    for (size_t i = 0; set->fields[i].name; i++)
        field_names[i] = set->fields[i].name;
    for (size_t i = 0; i < kind->rules.count; i++) {
        const ini_entry *rule = kind->rules.items[i];
        if (!same_name(rule->section, section))
            continue;
        const int index = name_index(rule->key, field_names);
        if (index < 0)
            return ini_check_key(rule, field_names, error);
        const fwplan_status status = compile(memory, rule->value, names, &set->rules[index], error);
        if (status) {
            error_prefix(error, arena_printf(memory, "%s:%d: ", rule->path, rule->line));
            return status;
        }
    }
    return FWPLAN_OK;
}

static fwplan_status fill(arena *memory, rule_set *set, const term *values, void *shape,
                          fwplan_error *error)
{
    for (size_t i = 0; set->fields[i].name; i++)
        set->results[i] = (term){.kind = TERM_NULL};
    for (size_t i = 0; set->fields[i].name; i++) {
        const field *each = &set->fields[i];
        term *result = &set->results[i];
        if (set->rules[i] && evaluate(memory, set->rules[i], values, result, error))
            return FWPLAN_BAD_INPUT;
        result->key = result->key ? result->key : each->name;
        if (result->kind == TERM_NULL && each->kind == KEY_SIZE)
            return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s is missing or null", result->key);
        const char *fault = result->kind == TERM_NULL ? NULL : size_fault(*result, each->kind);
        if (fault)
            return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s %s", term_in_words(memory, *result),
                               fault);
        const int64_t number = each->kind == KEY_SWITCH ? result->number != 0 : result->number;
        *(uint64_t *)((char *)shape + each->offset) = (uint64_t)number;
    }
    return FWPLAN_OK;
}

/* A field as the config spells it: "num_key_value_heads = 7". */
static const char *spelt(arena *memory, const rule_set *set, const char *field_name)
{
    size_t i = 0;
    while (!same_name(set->fields[i].name, field_name))
        i++;
    return term_in_words(memory, set->results[i]);
}

static fwplan_status refuse_pair(arena *memory, const rule_set *set, const char *subject,
                                 const char *verb, const char *object, fwplan_error *error)
{
    return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s %s %s", spelt(memory, set, subject), verb,
                       spelt(memory, set, object));
}

static fwplan_status check_layer(arena *memory, const rule_set *set, layer_shape *layer,
                                 fwplan_error *error)
{
    if (layer->heads % layer->kv_heads)
        return refuse_pair(memory, set, "kv_heads", "does not divide", "heads", error);
    if (layer->rotary_size && !layer->latent_rank)
        return refuse_pair(memory, set, "rotary_size", "does not go with", "latent_rank", error);
    if (layer->rotary_size > layer->head_size)
        return refuse_pair(memory, set, "rotary_size", "is more than", "head_size", error);
    if (!layer->experts)
        layer->experts_per_token = layer->expert_width = 0;
    else if (!layer->experts_per_token || !layer->expert_width)
        return refuse_pair(memory, set, "experts", "does not go with",
                           layer->expert_width ? "experts_per_token" : "expert_width", error);
    if (layer->experts_per_token > layer->experts)
        return refuse_pair(memory, set, "experts_per_token", "is more than", "experts", error);
    if (!layer->experts && !layer->width)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s leaves a layer with no feed-forward block",
                           spelt(memory, set, "width"));
    layer->value_size = layer->value_size ? layer->value_size : layer->head_size;
    return FWPLAN_OK;
}

/* `layer_number` is one of `values`. */
static fwplan_status fill_shape(arena *memory, rule_set *model_rules, rule_set *layer_rules,
                                const term *values, term *layer_number, model_shape *shape,
                                fwplan_error *error)
{
    fwplan_status status = fill(memory, model_rules, values, shape, error);
    if (status)
        return status;
    if (shape->layers > MOST_LAYERS)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s is above the most, %d",
                           spelt(memory, model_rules, "layers"), MOST_LAYERS);
    shape->layer = ARENA_NEW(memory, layer_shape, shape->layers);
    if (!shape->layer)
        return out_of_memory(error);
    for (uint64_t i = 0; !status && i < shape->layers; i++) {
        *layer_number = (term){TERM_NUMBER, .number = (int64_t)i};
        status = fill(memory, layer_rules, values, &shape->layer[i], error);
        if (!status)
            status = check_layer(memory, layer_rules, &shape->layer[i], error);
    }
    return status;
}

/* Returns the index of the first. */
static size_t add_names(arena *memory, const field *fields, list *names)
{
    const size_t first = names->count;
    for (; fields->name; fields++)
        list_add(memory, names, fields->name);
    return first;
}

fwplan_status shape_from_config(arena *memory, const family *kind, const char *origin,
                                json_object *json, model_shape *shape, list *defaulted,
                                fwplan_error *error)
{
    list names = family_key_names(memory, kind);
    list_add(memory, &names, "layer");
    const size_t first_of_model = add_names(memory, model_fields, &names);
    const size_t first_of_layer = add_names(memory, layer_fields, &names);
    term *values = ARENA_NEW(memory, term, names.count);
    if (!values || memory->failed)
        return out_of_memory(error);

    rule_set model_rules = {.fields = model_fields, .results = values + first_of_model};
    rule_set layer_rules = {.fields = layer_fields, .results = values + first_of_layer};
    fwplan_status status =
        compile_section(memory, kind, "model", list_texts(&names), &model_rules, error);
    if (!status)
        status = compile_section(memory, kind, "layer", list_texts(&names), &layer_rules, error);
    for (size_t i = 0; !status && i < kind->keys.count; i++)
        status = bind_key(memory, kind->keys.items[i], origin, json, &values[i], defaulted, error);
    if (status)
        return status;
    status = fill_shape(memory, &model_rules, &layer_rules, values, &values[kind->keys.count],
                        shape, error);
    if (status)
        error_prefix(error, arena_printf(memory, "%s: ", origin));
    return status;
}
