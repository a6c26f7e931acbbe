/* Declarations and checks of options that more than one task has. */
#ifndef ESTIMATORS_OPTIONS_H
#define ESTIMATORS_OPTIONS_H

#include <fwplan/estimator.h>

#define MAIN_AND_SEARCHABLE (FWPLAN_OPTION_MAIN | FWPLAN_OPTION_SEARCHABLE)

/* The core declares this one; an estimator only asks for its slot. */
#define GPUS_OPTION FWPLAN_OPTION(.name = "gpus", .type = FWPLAN_COUNT)

#define PARALLEL_OPTION(option_name, option_flags, meaning)                             \
    FWPLAN_OPTION(.name = (option_name), .type = FWPLAN_COUNT, .flags = (option_flags), \
                  .maximum = 0x1p24, .help = (meaning))

/* The longest that an option takes: far past any model, and short of overflowing on a real one. */
#define LONGEST_SEQUENCE 0x1p30

/* `usual`, or the model's own limit if that is shorter. */
uint64_t length_within_limit(const fwplan_model *model, uint64_t usual);
void warn_past_limit(fwplan_explainer *explainer, const fwplan_model *model, const char *option,
                     uint64_t length);

/* Refuses a tensor-parallel size that the heads cannot be divided by. */
fwplan_status check_heads(const fwplan_model *model, uint64_t tp, fwplan_error *error);

#endif
