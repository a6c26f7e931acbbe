/* Follows one path through a shell script, on paper: variables get values, and commands are only
 * noted. A condition that the text does not decide is taken as the caller says. */
#ifndef CORE_MEGATRON_SHELL_H
#define CORE_MEGATRON_SHELL_H

#include "megatron/read.h"

typedef enum token_kind {
    TOKEN_END_OF_FILE,
    TOKEN_WORD,        /* with its quotes */
    TOKEN_BREAK,       /* a new line, ; or & */
    TOKEN_OPERATOR,    /* && || | ( ) ;; */
    TOKEN_REDIRECTION, /* a word follows */
    TOKEN_ARITHMETIC   /* the inside of (( )) */
} token_kind;

typedef struct token {
    token_kind kind;
    const char *text;
    place at;
} token;

typedef enum truth {
    IS_FALSE,
    IS_TRUE,
    IS_UNDECIDED
} truth;

static inline truth truth_of(bool value)
{
    return value ? IS_TRUE : IS_FALSE;
}

static inline truth opposite(truth value)
{
    return value == IS_UNDECIDED ? value : truth_of(value == IS_FALSE);
}

static inline truth either(truth a, truth b)
{
    return a == IS_TRUE || b == IS_FALSE ? a : b;
}

typedef enum flow {
    FLOW_ON,
    FLOW_CONTINUE,
    FLOW_BREAK,
    FLOW_RETURN,
    FLOW_EXIT,
    FLOW_ABORT /* an exit with a status that is not 0 */
} flow;

typedef struct variable {
    const char *name;
    list items; /* one text, or those of an array */
    bool is_local;
} variable;

typedef struct function {
    const char *name;
    token *const *body;
} function;

typedef struct noted_command {
    buffer line;
    place at;
} noted_command;

enum {
    MOST_FORKS = 200,
    MOST_STEPS = 4 << 20 /* on one path; a step is about a byte of expansion */
};

typedef struct forks {
    bool taken[MOST_FORKS];
    place at[MOST_FORKS];
    size_t count;
} forks;

typedef struct shell {
    arena *memory;
    token *const *next;
    list variables;
    list functions;
    list *operands;      /* of the function that is running; null outside any */
    list commands;       /* noted_command, of those with flags */
    noted_command *last; /* the latest command, if it is among them */
    list flag_tokens;    /* every token with "--" that was expanded */
    list unset;
    list warnings;
    forks path;
    size_t dictated; /* forks that go as `path` says; later ones are taken as true */
    flow flow;
    int depth;
    size_t files;
    size_t steps;
    fwplan_status status; /* sticks */
    fwplan_error *error;
} shell;

/* tokens.c. The list ends in TOKEN_END_OF_FILE. */
fwplan_status tokenize(arena *memory, const char *path, const char *text, list *tokens,
                       fwplan_error *error);

/* The end of the escape, quotation or substitution at `text`, else of its first byte; null if it
 * is never closed or nests too deep. */
const char *end_of_part(const char *text, bool is_quoted, int depth);

/* Of the variable's name at the start of a text. */
size_t name_length(const char *text);

bool is_token(const token *given, const char *text);

/* state.c */
void stop(shell *run, const char *format, ...) FWPLAN_PRINTF(2, 3);
void warn(shell *run, place at, const char *sentence);
bool spend(shell *run, size_t steps);

/* Each descent that succeeds is undone by depth--. */
bool descend(shell *run);
bool decide(shell *run, truth value, place at);
variable *find_variable(shell *run, const char *name);

/* Null if memory ran out. */
variable *need_variable(shell *run, const char *name, bool is_local);
void set_variable(shell *run, const char *name, const char *text);
void forget_variable(shell *run, const char *name);
void note_unset(shell *run, const char *name);

/* expand.c */
const char *expand_text(shell *run, const char *word);
void expand_fields(shell *run, const token *word, list *fields);

/* arithmetic.c. False if the text does not tell. */
bool calculate(shell *run, const char *text, int64_t *value);

/* conditions.c. `run->next` is at [, [[ or test. */
truth run_test(shell *run, bool is_live);
truth matches(shell *run, const char *text, const char *pattern);

/* commands.c. What is not live is only passed over. */
truth run_simple_command(shell *run, bool is_live);
truth run_arithmetic(shell *run, const char *text);

/* control.c */
truth run_command(shell *run, bool is_live);
void run_tokens(shell *run, const list *tokens);

#endif
