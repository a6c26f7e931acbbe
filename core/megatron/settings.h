/* Turning arguments into assignments. The first error sticks, so rules need not test for one. */
#ifndef CORE_MEGATRON_SETTINGS_H
#define CORE_MEGATRON_SETTINGS_H

#include "megatron/megatron.h"

typedef struct translation {
    inquiry *work;
    fwplan_job *job;
    const task *pretrain;
    const arguments *from;
    bool searches;
    const char *option; /* the one that is being worked out */
    fwplan_status status;
    fwplan_error *error;
} translation;

/* Whether a flag or the job file has the option. */
bool user_gives(const translation *to, const char *option);

/* Starts on an option, unless the user gives it: then a doubt about its arguments is no error. */
bool is_wanted(translation *to, const char *option);

/* These read an argument for the current option: null, 0 or false if it is absent. */
const char *text_given(translation *to, const char *name);
uint64_t count_given(translation *to, const char *name);
bool is_switched_on(translation *to, const char *name);

void refuse_given(translation *to, const char *name, const char *predicate);

/* `origin` is the argument to blame; if that is absent, the text is Megatron's default. */
void put_text_from(translation *to, const char *origin, const char *text);
void put_count_from(translation *to, const char *origin, uint64_t count);

/* An option's value as it now stands; 0 if it is open. */
uint64_t count_assigned(const translation *to, const char *option);

/* derived.c: the options that follow from several arguments, or from other options. */
void derive_options(translation *to);

#endif
