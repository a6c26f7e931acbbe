/* Turns the estimators' tables into tasks: an order, and a slot for every name. */
#ifndef CORE_PLAN_COMPOSE_H
#define CORE_PLAN_COMPOSE_H

#include "host/loader.h"

/* For each entry of one of an estimator's tables, the task's slot. */
typedef struct slot_map {
    size_t *slots;
    size_t count;
} slot_map;

typedef struct estimator {
    const plugin *plugin;
    slot_map options;
    slot_map needs;
    slot_map provides; /* a fallback that gave way has the spare slot, past the last */
} estimator;

typedef struct task {
    const char *name;
    const char *title;
    list estimators; /* estimator: each after those that it needs */
    list options;    /* fwplan_option, by slot; the hardware options come first */
    list quantities; /* fwplan_quantity, by slot */
} task;

/* Lists the tasks by name. An estimator whose needs nobody provides is refused, and the rest go
 * on. A clash of types, two providers of one quantity and a cycle are errors. */
fwplan_status compose(arena *memory, const list *plugins, list *tasks, fwplan_error *error);

const task *task_named(const list *tasks, const char *name);
list task_names(arena *memory, const list *tasks);

/* -1 if the task has no such option. */
int option_slot(const task *within, const char *name);

#endif
