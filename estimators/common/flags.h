/* Builds the flags that an estimator offers as advice. */
#ifndef ESTIMATORS_FLAGS_H
#define ESTIMATORS_FLAGS_H

#include <fwplan/estimator.h>

typedef struct flag_line {
    char text[512];
} flag_line;

void add_flags(flag_line *to, const char *flags);
void add_count_flag(flag_line *to, const char *name, uint64_t count);

/* Adds "--NAME auto" if the user gave the option, which would otherwise still hold. */
void reopen_flag(flag_line *to, const char *name, const fwplan_value *option);

typedef struct remedy {
    bool applies;
    const char *flags;
    const char *cost;
} remedy;

/* Offers each remedy alone. If none fits, offers the first two together, then the first three,
 * until some fit. Returns whether anything did. */
bool offer_remedies(fwplan_advisor *advisor, const remedy *remedies, size_t count);

#endif
