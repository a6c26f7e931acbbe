/* Evaluates a compiled expression over a config's values. */
#include "config/syntax.h"

#include "kit/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static term number(int64_t value)
{
    return (term){TERM_NUMBER, .number = value};
}

bool term_from_json(json_object *json, term *result)
{
    *result = (term){.kind = TERM_NULL};
    switch (json_object_get_type(json)) {
    case json_type_null:
        return true;
    case json_type_boolean:
    case json_type_int:
        *result = number(json_object_get_int64(json));
        return true;
    case json_type_double: {
        /* 4096.0 is whole. json-c saturates what is too large, and the caller refuses that. */
        const double real = json_object_get_double(json);
        *result = number(isnan(real) ? 0 : (int64_t)copysign(fmin(ceil(fabs(real)), 0x1p62), real));
        return real == floor(real);
    }
    case json_type_string:
        *result = (term){TERM_TEXT, .text = json_object_get_string(json)};
        return true;
    case json_type_array:
        *result = (term){TERM_LIST, .items = json};
        return true;
    default:
        *result = (term){TERM_OBJECT, .items = json};
        return true;
    }
}

const char *term_in_words(arena *memory, term of)
{
    const char *value = of.kind == TERM_NULL     ? "null"
                        : of.kind == TERM_LIST   ? "[...]"
                        : of.kind == TERM_OBJECT ? "{...}"
                        : of.kind == TERM_REAL   ? json_object_get_string(of.items)
                        : of.kind == TERM_TEXT   ? arena_printf(memory, "\"%.100s\"", of.text)
                                                 : arena_printf(memory, "%" PRId64, of.number);
    return of.key ? arena_printf(memory, "%s = %s", of.key, value) : value;
}

typedef struct evaluation {
    arena *memory;
    const term *values;
    fwplan_error *error;
    bool failed;
} evaluation;

/* Only the first error is kept. */
static term refuse(evaluation *run, term blamed, const char *predicate)
{
    if (!run->failed)
        fwplan_fail(run->error, FWPLAN_BAD_INPUT, "%s %s", term_in_words(run->memory, blamed),
                    predicate);
    run->failed = true;
    return (term){.kind = TERM_NULL};
}

/* A number counts as a list of one, since a key may hold a layer's number or a list of them. */
static size_t length_of(term of)
{
    switch (of.kind) {
    case TERM_LIST:
        return json_object_array_length(of.items);
    case TERM_OBJECT:
        return (size_t)json_object_object_length(of.items);
    case TERM_TEXT:
        return strlen(of.text);
    default:
        return of.kind != TERM_NULL;
    }
}

bool term_is_true(term of)
{
    if (of.kind == TERM_TEXT)
        return *of.text != '\0';
    return of.kind == TERM_NUMBER ? of.number != 0 : length_of(of) > 0;
}

bool same_term(term a, term b)
{
    if (a.kind != b.kind || a.items != b.items)
        return false;
    return a.kind == TERM_TEXT ? strcmp(a.text, b.text) == 0 : a.number == b.number;
}

/* Whether "3,4,15" has the number. */
static bool lists_number(const char *text, int64_t wanted)
{
    for (char *end; *(text += strcspn(text, ASCII_DIGITS)); text = end)
        if (strtoll(text, &end, 10) == wanted)
            return true;
    return false;
}

static term contains(evaluation *run, term items, term wanted)
{
    if (items.kind == TERM_NULL)
        return number(false);
    if (items.kind == TERM_TEXT && wanted.kind == TERM_TEXT)
        return number(strstr(items.text, wanted.text) != NULL);
    if (items.kind == TERM_TEXT && wanted.kind == TERM_NUMBER)
        return number(lists_number(items.text, wanted.number));
    if (items.kind != TERM_LIST)
        return refuse(run, items, "is not a list");
    for (size_t i = 0; i < json_object_array_length(items.items); i++) {
        term item;
        if (term_from_json(json_object_array_get_idx(items.items, i), &item) &&
            same_term(item, wanted))
            return number(true);
    }
    return number(false);
}

/* transformers pads the layers' numbers with zeros where they are keys. */
static json_object *member_at(json_object *object, term key)
{
    if (key.kind == TERM_TEXT)
        return json_object_object_get(object, key.text);
    json_object *member = NULL;
    for (int digits = 1; !member && digits <= 4; digits++) {
        char name[32];
        snprintf(name, sizeof name, "%0*" PRId64, digits, key.number);
        member = json_object_object_get(object, name);
    }
    return member;
}

static term item_at(evaluation *run, term items, term position)
{
    json_object *found;
    if (items.kind == TERM_OBJECT || (items.kind == TERM_NULL && position.kind == TERM_TEXT)) {
        found = member_at(items.items, position);
    } else if (items.kind < TERM_TEXT || position.kind != TERM_NUMBER) {
        return refuse(run, items, "is not a list with a number for an index");
    } else if (position.number < 0 ||
               (items.kind == TERM_TEXT ? strnlen(items.text, (size_t)position.number + 1)
                                        : length_of(items)) <= (size_t)position.number) {
        return refuse(run, items, "has too few entries");
    } else if (items.kind == TERM_TEXT) {
        return (term){TERM_TEXT, .text = arena_slice(run->memory, items.text + position.number, 1)};
    } else {
        found = json_object_array_get_idx(items.items, (size_t)position.number);
    }
    term item;
    if (!term_from_json(found, &item))
        return refuse(run, items, "has an entry that is neither a whole number nor a text");
    return item;
}

/* As int(left * right) or int(left / right) in Python. */
static term scale(evaluation *run, operation asked, term left, term right)
{
    const double by = json_object_get_double(right.items), of = (double)left.number;
    const double result = asked == TIMES ? of * by : of / by;
    return fabs(result) < 0x1p62 ? number((int64_t)result)
                                 : refuse(run, right, "makes a size overflow");
}

static term calculate(evaluation *run, operation asked, term left, term right)
{
    if (left.kind == TERM_NUMBER && right.kind == TERM_REAL &&
        (asked == TIMES || asked == FLOOR_DIVIDE))
        return scale(run, asked, left, right);
    if (left.kind != TERM_NUMBER || right.kind != TERM_NUMBER)
        return refuse(run, left.kind != TERM_NUMBER ? left : right, "must be a number");
    const int64_t a = left.number, b = right.number;
    if ((asked == DIVIDE && b > 0 && a % b) ||
        ((asked == DIVIDE || asked == FLOOR_DIVIDE || asked == MODULO) && b <= 0))
        return refuse(
            run, right,
            arena_printf(run->memory, "does not divide %s", term_in_words(run->memory, left)));
    int64_t result = 0;
    bool overflows = false;
    switch (asked) {
    case PLUS:
        overflows = __builtin_add_overflow(a, b, &result);
        break;
    case MINUS:
        overflows = __builtin_sub_overflow(a, b, &result);
        break;
    case TIMES:
        overflows = __builtin_mul_overflow(a, b, &result);
        break;
    case DIVIDE:
    case FLOOR_DIVIDE:
        return number(a / b);
    case MODULO:
        return number(a % b);
    case LESS:
        return number(a < b);
    case AT_MOST:
        return number(a <= b);
    case GREATER:
        return number(a > b);
    default:
        return number(a >= b);
    }
    return overflows ? refuse(run, left, "makes a size overflow") : number(result);
}

static term value_of(evaluation *run, const expression *node)
{
    if (node->operation == CONSTANT)
        return node->constant;
    if (node->operation == NAME)
        return run->values[node->name];
    if (node->operation == CHOOSE)
        return value_of(run,
                        term_is_true(value_of(run, node->condition)) ? node->left : node->right);

    const term left = value_of(run, node->left);
    switch (node->operation) {
    case NOT:
        return number(!term_is_true(left));
    case LENGTH:
        return number((int64_t)length_of(left));
    case OR:
        return term_is_true(left) ? left : value_of(run, node->right);
    case AND:
        return term_is_true(left) ? value_of(run, node->right) : left;
    case UNLESS_NULL:
        return left.kind != TERM_NULL ? left : value_of(run, node->right);
    case EQUAL:
    case UNEQUAL:
        return number(same_term(left, value_of(run, node->right)) == (node->operation == EQUAL));
    case IN:
        return contains(run, value_of(run, node->right), left);
    case INDEX:
        return item_at(run, left, value_of(run, node->right));
    default:
        return calculate(run, node->operation, left, value_of(run, node->right));
    }
}

fwplan_status term_of_layer(arena *memory, term of, int64_t layer, term *entry, fwplan_error *error)
{
    evaluation run = {memory, NULL, error, false};
    *entry = of.kind == TERM_LIST ? item_at(&run, of, number(layer)) : of;
    entry->key = of.key;
    return run.failed ? FWPLAN_BAD_INPUT : FWPLAN_OK;
}

fwplan_status evaluate(arena *memory, const expression *compiled, const term *values, term *result,
                       fwplan_error *error)
{
    evaluation run = {memory, values, error, false};
    *result = value_of(&run, compiled);
    return run.failed ? FWPLAN_BAD_INPUT : FWPLAN_OK;
}

bool mentions(const expression *compiled, size_t name)
{
    if (!compiled || compiled->operation == NAME)
        return compiled && compiled->name == name;
    return mentions(compiled->condition, name) || mentions(compiled->left, name) ||
           mentions(compiled->right, name);
}
