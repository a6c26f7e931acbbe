/* The plans that an estimator is tried on: unlike models and devices, and each of its options at
 * usual and awkward values. The other estimators of its task supply what it needs. */
#ifndef CORE_CHECK_SAMPLES_H
#define CORE_CHECK_SAMPLES_H

#include "check/exam.h"
#include "plan/run.h"

typedef struct sample {
    const char *name; /* the model and flags, as they would be typed */
    bool is_extreme;  /* an option is at its limit, so a figure may overflow */
    inquiry *work;
    task_run run;
    instance *own;       /* null if the subject has no use for this model or device */
    fwplan_value *given; /* the options before any `settle` */
} sample;

const task *task_of(const exam *at);

/* Prepared, and made once. */
const list *all_samples(exam *at);

/* Those that the subject takes part in. Leaves the trial untried if there are none. */
list own_samples(exam *at);

/* On the first model; null if the flags are unsound. */
sample *sample_with(exam *at, const char *flags);

/* Each starts afresh from `given`, and returns false if an estimator refuses on the way. */
bool reach_settle(exam *at, sample *plan);
bool reach_evaluate(exam *at, sample *plan);
bool reach_end(exam *at, sample *plan);

/* The subject's figures are made unknown first, as the host does. Announces nothing. */
fwplan_status evaluate_own(const sample *plan, fwplan_error *error);

fwplan_value *copy_values(exam *at, const fwplan_value *values, size_t count);
bool is_same_value(uint32_t type, fwplan_value a, fwplan_value b);

/* Null, or why no option of this declaration can have the value. */
const char *option_value_fault(const fwplan_option *option, fwplan_value value);

#endif
