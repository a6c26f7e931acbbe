#include "config/stack.h"

#include "config/fields.h"
#include "config/weight_rules.h"
#include "kit/names.h"
#include "kit/text.h"

#include <string.h>

enum {
    /* Layers repeat in short patterns, so only this many kinds are kept to be used again. */
    REMEMBERED_LAYERS = 8
};

/* clang-format off */
enum { GIVEN_LAYER, GIVEN_HEAD, GIVEN_MAIN_HIDDEN, GIVEN_RELEASE, GIVEN_NAMES };
/* clang-format on */
static const char *const given_names[] = {"layer", "head", "main_hidden", "transformers_release"};

/* In the order of fwplan_stack. */
static const char *const stack_names[] = {"main", "encoder", "tower", NULL};

typedef struct known_layer {
    term *results; /* the fields and lets that gave it */
    model_layer *layer;
} known_layer;

/* A key under [per_layer], whose value is set anew for each layer. */
typedef struct layered_key {
    term *value;
    term given;
} layered_key;

/* The values are the keys, the given names, the fields and the lets, in that order. */
typedef struct evaluation {
    model_draft *draft;
    fwplan_stack stack;
    const char *path;
    term *values;
    term *given;
    term *results; /* the fields, then the lets */
    size_t result_count;
    const expression **rules; /* one for each result; null where the family is silent */
    weight_rules weights;
    list layered; /* layered_key */
    list known;   /* known_layer */
} evaluation;

static fwplan_status compile_entry(arena *memory, const ini_entry *entry, const char *const *names,
                                   const expression **compiled, fwplan_error *error)
{
    const fwplan_status status = compile(memory, entry->value, names, compiled, error);
    if (status)
        error_prefix(error, arena_printf(memory, "%s:%d: ", entry->path, entry->line));
    return status;
}

static fwplan_status compile_fields(evaluation *run, const family *kind, const char *section,
                                    size_t first, size_t end, const char *const *names,
                                    fwplan_error *error)
{
    const char *allowed[FIELDS + 1] = {0};
    memcpy(allowed, field_names + first, (end - first) * sizeof *allowed);
    const list entries = family_section(run->draft->memory, kind, section);
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < entries.count; i++) {
        const ini_entry *entry = entries.items[i];
        const int index = name_index(entry->key, allowed);
        status = index < 0 ? ini_check_key(entry, allowed, error)
                           : compile_entry(run->draft->memory, entry, names,
                                           &run->rules[first + (size_t)index], error);
    }
    return status;
}

/* The rules of weights cannot see the layer's number, a key that may differ by layer, or one that
 * has the name of a field or let. So two layers with equal fields and lets have equal weights, and
 * can share them. */
static void hide_from_weights(list *names, const list *keys)
{
    const char *const *results = list_texts(names) + keys->count + GIVEN_NAMES;
    for (size_t i = 0; i < keys->count; i++)
        if (((const family_key *)keys->items[i])->kind == KEY_PER_LAYER ||
            name_index(names->items[i], results) >= 0)
            names->items[i] = (void *)"";
    names->items[keys->count + GIVEN_LAYER] = (void *)"";
}

static fwplan_status compile_family(evaluation *run, const family *kind, fwplan_error *error)
{
    arena *memory = run->draft->memory;
    const list lets = family_section(memory, kind, "let");
    list names = {0};
    for (size_t i = 0; i < kind->keys.count; i++)
        list_add(memory, &names, ((const family_key *)kind->keys.items[i])->entry->key);
    for (size_t i = 0; i < GIVEN_NAMES; i++)
        list_add(memory, &names, given_names[i]);
    for (size_t i = 0; i < FIELDS; i++)
        list_add(memory, &names, field_names[i]);
    for (size_t i = 0; i < lets.count; i++)
        list_add(memory, &names, ((const ini_entry *)lets.items[i])->key);
    run->result_count = FIELDS + lets.count;
    run->values = ARENA_NEW(memory, term, names.count);
    run->rules = ARENA_NEW(memory, const expression *, run->result_count);
    if (!run->values || !run->rules || memory->failed)
        return out_of_memory(error);
    run->given = run->values + kind->keys.count;
    run->results = run->given + GIVEN_NAMES;

    const char *const *texts = list_texts(&names);
    fwplan_status status = compile_fields(run, kind, "model", 0, FIRST_LAYER_FIELD, texts, error);
    if (!status)
        status = compile_fields(run, kind, "layer", FIRST_LAYER_FIELD, FIELDS, texts, error);
    for (size_t i = 0; !status && i < lets.count; i++)
        status = compile_entry(memory, lets.items[i], texts, &run->rules[FIELDS + i], error);
    hide_from_weights(&names, &kind->keys);
    return status ? status : compile_weights(memory, kind, texts, &run->weights, error);
}

static fwplan_status evaluate_results(evaluation *run, size_t first, size_t end,
                                      fwplan_error *error)
{
    arena *memory = run->draft->memory;
    for (size_t i = first; i < end; i++) {
        term *result = &run->results[i];
        if (run->rules[i] && evaluate(memory, run->rules[i], run->values, result, error))
            return FWPLAN_BAD_INPUT;
        const bool is_unused = i == FIELD_VOCABULARY && run->stack != FWPLAN_STACK_MAIN;
        if (i < FIELDS && !is_unused && check_field(memory, (field_index)i, result, error))
            return FWPLAN_BAD_INPUT;
    }
    return FWPLAN_OK;
}

static model_layer *find_known_layer(const evaluation *run)
{
    for (size_t i = 0; i < run->known.count; i++) {
        const known_layer *known = run->known.items[i];
        size_t equal = 0;
        while (equal < run->result_count && same_term(known->results[equal], run->results[equal]))
            equal++;
        if (equal == run->result_count)
            return known->layer;
    }
    return NULL;
}

static void remember_layer(evaluation *run, model_layer *layer)
{
    arena *memory = run->draft->memory;
    if (run->known.count == REMEMBERED_LAYERS || storage_varies(run->draft->storage))
        return;
    term *results = ARENA_NEW(memory, term, run->result_count);
    known_layer *known = results ? LIST_NEW(memory, &run->known, known_layer) : NULL;
    if (known)
        *known =
            (known_layer){memcpy(results, run->results, run->result_count * sizeof(term)), layer};
}

static fwplan_status add_weights(evaluation *run, const list *rules, const model_layer *layer,
                                 int64_t number, list *weights, fwplan_error *error)
{
    const weight_setting setting = {run->values, run->stack, layer->hidden, &layer->feed_forward};
    const fwplan_status status =
        evaluate_weights(run->draft->memory, rules, &setting, weights, error);
    return status ? status : store_weights(run->draft->storage, run->path, number, weights, error);
}

static fwplan_status add_layer(evaluation *run, int64_t number, fwplan_error *error)
{
    model_draft *draft = run->draft;
    run->given[GIVEN_LAYER] = (term){TERM_NUMBER, .number = number};
    memset(run->results + FIRST_LAYER_FIELD, 0,
           (run->result_count - FIRST_LAYER_FIELD) * sizeof(term));
    model_layer shape;
    fwplan_status status;
    for (size_t i = 0; i < run->layered.count; i++) {
        const layered_key *key = run->layered.items[i];
        if ((status = term_of_layer(draft->memory, key->given, number, key->value, error)))
            return status;
    }
    if ((status = evaluate_results(run, FIELDS, run->result_count, error)) ||
        (status = evaluate_results(run, FIRST_LAYER_FIELD, FIELDS, error)) ||
        (status = layer_from_fields(draft->memory, run->results, &shape, error)))
        return status;
    model_layer *layer = find_known_layer(run);
    if (!layer) {
        if (!(layer = ARENA_NEW(draft->memory, model_layer, 1)))
            return out_of_memory(error);
        *layer = shape;
        layer->stack = run->stack;
        status = add_weights(run, &run->weights.of_layer, layer, number, &layer->weights, error);
        remember_layer(run, layer);
    }
    list_add(draft->memory, &draft->layers, layer);
    if (status || number > 0)
        return status;
    list outer = {0};
    status = add_weights(run, &run->weights.outer, layer, NO_LAYER, &outer, error);
    list_add_all(draft->memory, &draft->outer, &outer);
    return status;
}

static bool may_differ_by_layer(const evaluation *run)
{
    const size_t layer_name = (size_t)(&run->given[GIVEN_LAYER] - run->values);
    bool may_differ = run->layered.count || storage_varies(run->draft->storage);
    for (size_t i = FIRST_LAYER_FIELD; !may_differ && i < run->result_count; i++)
        may_differ = mentions(run->rules[i], layer_name);
    return may_differ;
}

static fwplan_status evaluate_stack(evaluation *run, fwplan_error *error)
{
    model_draft *draft = run->draft;
    run->given[GIVEN_HEAD] = (term){TERM_TEXT, .text = draft->head};
    run->given[GIVEN_MAIN_HIDDEN] = (term){TERM_NUMBER, .number = (int64_t)draft->hidden};
    run->given[GIVEN_RELEASE] = (term){TERM_NUMBER, .number = draft->release};
    fwplan_status status = evaluate_results(run, 0, FIRST_LAYER_FIELD, error);
    if (!status && run->stack == FWPLAN_STACK_MAIN) {
        draft->hidden = (uint64_t)run->results[FIELD_HIDDEN].number;
        draft->vocabulary = (uint64_t)run->results[FIELD_VOCABULARY].number;
        draft->max_context = (uint64_t)run->results[FIELD_MAX_CONTEXT].number;
        draft->generates = run->results[FIELD_GENERATES].number;
        draft->caps_logits = run->results[FIELD_CAPPED_LOGITS].number;
    }
    const bool repeats = !may_differ_by_layer(run);
    list *layers = &draft->layers;
    for (int64_t i = 0; !status && i < run->results[FIELD_LAYERS].number; i++) {
        if (repeats && i > 0 && !draft->memory->failed)
            list_add(draft->memory, layers, layers->items[layers->count - 1]);
        else
            status = add_layer(run, i, error);
    }
    if (status)
        error_prefix(error, arena_printf(draft->memory, "%s: ", draft->origin));
    return status;
}

fwplan_status add_stack(model_draft *draft, const family *kind, const key_scope *scope,
                        fwplan_error *error)
{
    const ini_entry *named = family_rule(kind, "family", "stack");
    const int stack = scope->is_main ? FWPLAN_STACK_MAIN
                      : named        ? name_index(named->value, stack_names)
                                     : FWPLAN_STACK_TOWER;
    if (!scope->is_main && stack <= FWPLAN_STACK_MAIN)
        return ini_refuse(named, "is neither encoder nor tower", error);
    evaluation run = {draft, (fwplan_stack)stack, .path = family_setting(kind, "path")};
    fwplan_status status = compile_family(&run, kind, error);
    if (!status)
        status = read_keys(draft->keys, kind, scope, draft->origin, run.values, error);
    if (status)
        return status;
    for (size_t i = 0; i < kind->keys.count; i++) {
        const bool is_layered = ((const family_key *)kind->keys.items[i])->kind == KEY_PER_LAYER;
        layered_key *key = is_layered ? LIST_NEW(draft->memory, &run.layered, layered_key) : NULL;
        if (key)
            *key = (layered_key){&run.values[i], run.values[i]};
    }
    return evaluate_stack(&run, error);
}
