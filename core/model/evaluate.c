/* Evaluates a compiled expression over a config's values. */
#include "model/syntax.h"

#include <inttypes.h>
#include <math.h>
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
        *result = number(isnan(real) ? 0 : (int64_t)fmax(fmin(real, 0x1p62), -0x1p62));
        return real == floor(real);
    }
    case json_type_string:
        *result = (term){TERM_TEXT, .text = json_object_get_string(json)};
        return true;
    case json_type_array:
        *result = (term){TERM_LIST, .items = json};
        return true;
    default:
        return false;
    }
}

const char *term_in_words(arena *memory, term of)
{
    const char *value = of.kind == TERM_NULL   ? "null"
                        : of.kind == TERM_LIST ? "[...]"
                        : of.kind == TERM_TEXT ? arena_printf(memory, "\"%.100s\"", of.text)
                                               : arena_printf(memory, "%" PRId64, of.number);
    return of.key ? arena_printf(memory, "%s = %s", of.key, value) : value;
}

typedef struct evaluation {
    arena *memory;
    const term *values;
    fwplan_error *error;
    bool failed;
} evaluation;

/* Keeps the first complaint. */
static term refuse(evaluation *run, term subject, const char *predicate)
{
    if (!run->failed)
        fwplan_fail(run->error, FWPLAN_BAD_INPUT, "%s %s", term_in_words(run->memory, subject),
                    predicate);
    run->failed = true;
    return (term){.kind = TERM_NULL};
}

static bool is_true(term of)
{
    if (of.kind == TERM_LIST)
        return json_object_array_length(of.items) > 0;
    return of.kind == TERM_TEXT ? *of.text != '\0' : of.number != 0;
}

static bool are_equal(term a, term b)
{
    if (a.kind != b.kind || a.kind == TERM_LIST)
        return false;
    return a.kind == TERM_TEXT ? strcmp(a.text, b.text) == 0 : a.number == b.number;
}

static term contains(evaluation *run, term items, term wanted)
{
    if (items.kind == TERM_NULL)
        return number(false);
    if (items.kind == TERM_TEXT && wanted.kind == TERM_TEXT)
        return number(strstr(items.text, wanted.text) != NULL);
    if (items.kind != TERM_LIST)
        return refuse(run, items, "is not a list");
    for (size_t i = 0; i < json_object_array_length(items.items); i++) {
        term item;
        if (term_from_json(json_object_array_get_idx(items.items, i), &item) &&
            are_equal(item, wanted))
            return number(true);
    }
    return number(false);
}

static term item_at(evaluation *run, term items, term position)
{
    if (items.kind != TERM_LIST || position.kind != TERM_NUMBER)
        return refuse(run, items, "is not a list with a number for an index");
    term item;
    if ((uint64_t)position.number >= json_object_array_length(items.items))
        return refuse(run, items, "has too few entries");
    if (!term_from_json(json_object_array_get_idx(items.items, (size_t)position.number), &item))
        return refuse(run, items, "has an entry that is neither a whole number nor a text");
    return item;
}

static term calculate(evaluation *run, operation asked, term left, term right)
{
    if (left.kind != TERM_NUMBER || right.kind != TERM_NUMBER)
        return refuse(run, left.kind != TERM_NUMBER ? left : right, "must be a number");
    const int64_t a = left.number, b = right.number;
    if ((asked == DIVIDE && b > 0 && a % b) || ((asked == DIVIDE || asked == MODULO) && b <= 0))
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
        return value_of(run, is_true(value_of(run, node->condition)) ? node->left : node->right);

    const term left = value_of(run, node->left);
    switch (node->operation) {
    case NOT:
        return number(!is_true(left));
    case OR:
        return is_true(left) ? left : value_of(run, node->right);
    case AND:
        return is_true(left) ? value_of(run, node->right) : left;
    case UNLESS_NULL:
        return left.kind != TERM_NULL ? left : value_of(run, node->right);
    case EQUAL:
    case UNEQUAL:
        return number(are_equal(left, value_of(run, node->right)) == (node->operation == EQUAL));
    case IN:
        return contains(run, value_of(run, node->right), left);
    case INDEX:
        return item_at(run, left, value_of(run, node->right));
    default:
        return calculate(run, node->operation, left, value_of(run, node->right));
    }
}

fwplan_status evaluate(arena *memory, const expression *compiled, const term *values, term *result,
                       fwplan_error *error)
{
    evaluation run = {memory, values, error, false};
    *result = value_of(&run, compiled);
    return run.failed ? FWPLAN_BAD_INPUT : FWPLAN_OK;
}
