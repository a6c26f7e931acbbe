/* --emit: a plan as another program's settings, written by the estimator that knows the program. */
#ifndef CORE_PLAN_EMIT_H
#define CORE_PLAN_EMIT_H

#include "plan/run.h"

typedef struct emission {
    const task *task; /* null if nothing is to be emitted */
    const estimator *estimator;
    const fwplan_emitter *emitter;
} emission;

list emitter_names(inquiry *work);

/* Finds what --emit names, and adds what that implies to `assignments`. With `wants_all`, narrows
 * `selected` to its task. */
fwplan_status plan_emission(inquiry *work, bool wants_all, list *selected, list *assignments,
                            emission *found, fwplan_error *error);

/* Writes the report's "emit". */
fwplan_status emit(inquiry *work, const emission *asked, const task_run *run, fwplan_error *error);

#endif
