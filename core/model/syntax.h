/* A compiled expression: what parse.c hands to evaluate.c. */
#ifndef CORE_MODEL_SYNTAX_H
#define CORE_MODEL_SYNTAX_H

#include "model/expression.h"

typedef enum operation {
    CONSTANT,
    NAME,
    CHOOSE, /* left if condition else right */
    NOT,
    OR,
    AND,
    IN,
    EQUAL,
    UNEQUAL,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
    UNLESS_NULL,
    PLUS,
    MINUS,
    TIMES,
    DIVIDE, /* exactly */
    FLOOR_DIVIDE,
    MODULO,
    LENGTH,
    INDEX
} operation;

struct expression {
    operation operation;
    term constant;
    size_t name;
    const expression *left;
    const expression *right;
    const expression *condition;
};

#endif
