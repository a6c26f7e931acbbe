/* The expressions of a family file, which are spelt as in Python, with ?? for "unless null".
 * docs/contributors/families.md has the grammar. */
#ifndef READER_CONFIG_EXPRESSION_H
#define READER_CONFIG_EXPRESSION_H

#include "kit/arena.h"

#include <json-c/json.h>
#include <stdint.h>

typedef enum term_kind {
    TERM_NULL,
    TERM_NUMBER, /* false and true are 0 and 1 */
    TERM_REAL,   /* in `items`; only a key under [reals] that is not whole */
    TERM_TEXT,
    TERM_LIST,
    TERM_OBJECT
} term_kind;

typedef struct term {
    term_kind kind;
    int64_t number;
    const char *text;
    json_object *items;
    const char *key; /* the config key that it came from unchanged, for messages; or null */
} term;

/* False for a number that is not whole, which is then rounded away from zero. */
bool term_from_json(json_object *json, term *result);

/* As in Python: null, 0 and what is empty are false. */
bool term_is_true(term of);

/* A list or an object equals only itself. */
bool same_term(term a, term b);

/* The entry of a list at a layer's number, named for messages; any other value is itself. */
fwplan_status term_of_layer(arena *memory, term of, int64_t layer, term *entry,
                            fwplan_error *error);

/* "hidden_size = 4096", or just "4096". */
const char *term_in_words(arena *memory, term of);

typedef struct expression expression;

/* `names` ends in a null, and gives each name its index in the `values` of `evaluate`. */
fwplan_status compile(arena *memory, const char *text, const char *const *names,
                      const expression **compiled, fwplan_error *error);
fwplan_status evaluate(arena *memory, const expression *compiled, const term *values, term *result,
                       fwplan_error *error);

/* Whether the name with this index stands in it. Takes null too. */
bool mentions(const expression *compiled, size_t name);

typedef struct call_argument {
    const char *keyword; /* or null */
    const expression *value;
} call_argument;

/* NAME(VALUE, KEYWORD = VALUE) if CONDITION */
typedef struct call {
    const char *name;
    list arguments;              /* call_argument */
    const expression *condition; /* or null */
} call;

fwplan_status compile_call(arena *memory, const char *text, const char *const *names,
                           call *compiled, fwplan_error *error);

#endif
