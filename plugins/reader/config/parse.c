/* Compiles an expression by precedence climbing. */
#include "config/syntax.h"
#include "kit/names.h"
#include "kit/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* This also bounds the recursion, here and in evaluate. */
enum {
    LONGEST_EXPRESSION = 500
};

enum {
    LEVEL_OR = 1,
    LEVEL_AND,
    LEVEL_COMPARE,
    LEVEL_UNLESS_NULL,
    LEVEL_SUM,
    LEVEL_PRODUCT
};

/* "<=" comes before "<", and so on, since the first that matches is taken. */
static const struct sign {
    const char *text;
    operation operation;
    int level;
} signs[] = {
    {"or", OR, LEVEL_OR},           {"and", AND, LEVEL_AND},
    {"in", IN, LEVEL_COMPARE},      {"==", EQUAL, LEVEL_COMPARE},
    {"!=", UNEQUAL, LEVEL_COMPARE}, {"<=", AT_MOST, LEVEL_COMPARE},
    {"<", LESS, LEVEL_COMPARE},     {">=", AT_LEAST, LEVEL_COMPARE},
    {">", GREATER, LEVEL_COMPARE},  {"??", UNLESS_NULL, LEVEL_UNLESS_NULL},
    {"+", PLUS, LEVEL_SUM},         {"-", MINUS, LEVEL_SUM},
    {"*", TIMES, LEVEL_PRODUCT},    {"//", FLOOR_DIVIDE, LEVEL_PRODUCT},
    {"/", DIVIDE, LEVEL_PRODUCT},   {"%", MODULO, LEVEL_PRODUCT},
};

/* After a failure the parser consumes nothing more, so every loop ends. */
typedef struct parser {
    arena *memory;
    const char *rest;
    const char *const *names;
    fwplan_error *error;
    bool failed;
} parser;

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static void skip_blanks(parser *in)
{
    while (*in->rest == ' ' || *in->rest == '\t')
        in->rest++;
}

static bool accept(parser *in, const char *token)
{
    skip_blanks(in);
    if (in->failed || !may_fold_alike(*in->rest, *token))
        return false;
    const size_t length = strlen(token);
    if (strncasecmp(in->rest, token, length) != 0 ||
        (is_word_byte(token[length - 1]) && is_word_byte(in->rest[length])))
        return false;
    in->rest += length;
    return true;
}

static const expression *expected(parser *in, const char *what)
{
    if (!in->failed)
        fwplan_fail(in->error, FWPLAN_BAD_INPUT, "expected %s at %s%s%s", what,
                    *in->rest ? "\"" : "the end", in->rest, *in->rest ? "\"" : "");
    in->failed = true;
    return NULL;
}

static void expect(parser *in, const char *token)
{
    if (!accept(in, token))
        expected(in, token);
}

static const expression *make(parser *in, expression made)
{
    expression *kept = ARENA_NEW(in->memory, expression, 1);
    if (kept)
        *kept = made;
    return kept;
}

static const expression *constant(parser *in, term value)
{
    return make(in, (expression){.operation = CONSTANT, .constant = value});
}

static const expression *parse_choice(parser *in);

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (is_word_byte(text[length]) || text[length] == '.')
        length++;
    return length;
}

static const expression *parse_name(parser *in)
{
    const size_t length = name_length(in->rest);
    if (length == 0 || in->failed)
        return expected(in, "a value");
    const char *name = arena_slice(in->memory, in->rest, length);
    const int index = name_index(name, in->names);
    if (index < 0) {
        fwplan_fail(in->error, FWPLAN_BAD_INPUT, "the key %s is not declared", name);
        suggest(in->error, name, in->names);
        in->failed = true;
        return NULL;
    }
    in->rest += length;
    const expression *named = make(in, (expression){.operation = NAME, .name = (size_t)index});
    while (accept(in, "[")) {
        const expression *position = parse_choice(in);
        expect(in, "]");
        named = make(in, (expression){.operation = INDEX, .left = named, .right = position});
    }
    return named;
}

static const expression *parse_value(parser *in)
{
    const bool is_length = accept(in, "len(");
    if (is_length || accept(in, "(")) {
        const expression *inner = parse_choice(in);
        expect(in, ")");
        return is_length ? make(in, (expression){.operation = LENGTH, .left = inner}) : inner;
    }
    if (accept(in, "\"")) {
        const size_t length = strcspn(in->rest, "\"");
        const term text = {TERM_TEXT, .text = arena_slice(in->memory, in->rest, length)};
        in->rest += length;
        expect(in, "\"");
        return constant(in, text);
    }
    if (accept(in, "null"))
        return constant(in, (term){.kind = TERM_NULL});
    if (accept(in, "true"))
        return constant(in, (term){TERM_NUMBER, .number = 1});
    if (accept(in, "false"))
        return constant(in, (term){TERM_NUMBER, .number = 0});
    if (!isdigit((unsigned char)*in->rest))
        return parse_name(in);
    char *end;
    errno = 0;
    const term number = {TERM_NUMBER, .number = strtoll(in->rest, &end, 10)};
    if (errno)
        return expected(in, "a smaller number");
    in->rest = end;
    return constant(in, number);
}

static const struct sign *accept_sign(parser *in, int least_level)
{
    skip_blanks(in);
    const int first = tolower((unsigned char)*in->rest);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (signs[i].level >= least_level && *signs[i].text == first && accept(in, signs[i].text))
            return &signs[i];
    return NULL;
}

static const expression *parse_binary(parser *in, int least_level)
{
    const expression *left;
    if (accept(in, "not"))
        left = make(in, (expression){.operation = NOT, .left = parse_binary(in, LEVEL_COMPARE)});
    else
        left = parse_value(in);
    for (const struct sign *sign; (sign = accept_sign(in, least_level));) {
        const expression *right = parse_binary(in, sign->level + 1);
        left = make(in, (expression){.operation = sign->operation, .left = left, .right = right});
    }
    return left;
}

static const expression *parse_choice(parser *in)
{
    expression choice = {.operation = CHOOSE, .left = parse_binary(in, LEVEL_OR)};
    if (!accept(in, "if"))
        return choice.left;
    choice.condition = parse_binary(in, LEVEL_OR);
    expect(in, "else");
    choice.right = in->failed ? NULL : parse_choice(in);
    return make(in, choice);
}

/* A function's name or a keyword, if `follower` comes after it; else null. */
static const char *accept_word(parser *in, char follower)
{
    skip_blanks(in);
    const size_t length = name_length(in->rest);
    const char *after = in->rest + length + strspn(in->rest + length, " \t");
    if (in->failed || length == 0 || *after != follower || after[1] == '=')
        return NULL;
    const char *word = arena_slice(in->memory, in->rest, length);
    in->rest = after + 1;
    return word;
}

static void parse_call(parser *in, call *parsed)
{
    *parsed = (call){.name = accept_word(in, '(')};
    if (!parsed->name)
        expected(in, "a kind of weight and (");
    if (!accept(in, ")")) {
        do {
            call_argument *argument = LIST_NEW(in->memory, &parsed->arguments, call_argument);
            if (!argument)
                return;
            argument->keyword = accept_word(in, '=');
            argument->value = parse_choice(in);
        } while (accept(in, ","));
        expect(in, ")");
    }
    if (accept(in, "if"))
        parsed->condition = parse_choice(in);
}

static parser start(arena *memory, const char *text, const char *const *names, fwplan_error *error)
{
    const bool is_too_long = strlen(text) > LONGEST_EXPRESSION;
    if (is_too_long)
        fwplan_fail(error, FWPLAN_BAD_INPUT, "the expression is longer than %d bytes",
                    LONGEST_EXPRESSION);
    return (parser){memory, text, names, error, is_too_long};
}

static fwplan_status finish(parser *in)
{
    if (*in->rest)
        expected(in, "an operator");
    if (in->memory->failed)
        return out_of_memory(in->error);
    return in->failed ? FWPLAN_BAD_INPUT : FWPLAN_OK;
}

fwplan_status compile(arena *memory, const char *text, const char *const *names,
                      const expression **compiled, fwplan_error *error)
{
    parser in = start(memory, text, names, error);
    *compiled = parse_choice(&in);
    return finish(&in);
}

fwplan_status compile_call(arena *memory, const char *text, const char *const *names,
                           call *compiled, fwplan_error *error)
{
    parser in = start(memory, text, names, error);
    parse_call(&in, compiled);
    return finish(&in);
}
