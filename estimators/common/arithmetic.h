/* Whole-number helpers that several estimators share. */
#ifndef ESTIMATORS_ARITHMETIC_H
#define ESTIMATORS_ARITHMETIC_H

#include <fwplan/estimator.h>

enum {
    BITS_PER_BYTE = 8,
    HALF_BYTES = 2,
    FP32_BYTES = 4,
    SECONDS_PER_HOUR = 3600
};

uint64_t least_common_multiple(uint64_t a, uint64_t b);

/* The largest n from 1 to `most` for which `holds` is true, or 0. Once `holds` is false, it must
 * stay false for every larger n. */
uint64_t largest_that_holds(bool (*holds)(const void *context, uint64_t n), const void *context,
                            uint64_t most);

/* An option's count, or `fallback` if it is open. */
static inline uint64_t count_or(const fwplan_value *option, uint64_t fallback)
{
    return option->state ? option->count : fallback;
}

static inline void settle_count(fwplan_value *option, uint64_t count)
{
    if (!option->state)
        *option = fwplan_count(count);
}

static inline fwplan_value modelled_bytes(double bytes)
{
    return fwplan_count(fwplan_whole(bytes));
}

/* Hints "use 1, 2, 4 or 8". */
void hint_divisors(fwplan_error *error, uint64_t of);

#endif
