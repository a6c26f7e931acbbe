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

/* Takes at most 32 remedies, the least harmful first, and offers each that fits alone. Until one
 * does, it also tries each on top of those before it, and offers the first such set that fits,
 * less what it can do without. Returns whether anything fits. */
bool offer_remedies(fwplan_advisor *advisor, const remedy *remedies, size_t count);

/* Offers all the remedies together, if that fits, less what the last can do without. */
bool offer_together(fwplan_advisor *advisor, const remedy *remedies, size_t count);

#endif
