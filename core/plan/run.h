/* One task, planned once: its options resolved and settled, its estimators evaluated, and its
 * ledger summed. */
#ifndef CORE_PLAN_RUN_H
#define CORE_PLAN_RUN_H

#include "plan/inquiry.h"

typedef struct instance {
    const plugin *plugin;
    void *prepared;
    bool must_release;
    fwplan_frame frame;
} instance;

typedef struct task_run {
    const task *task;
    const list *assignments;
    device_entry device;   /* with the user's overrides */
    fwplan_value *options; /* by slot */
    fwplan_value *figures; /* by slot, and the spare one */
    list instances;        /* in order of evaluation */
    bool has_ledger;
    uint64_t required_bytes;
} task_run;

/* Call run_release whatever the result. */
fwplan_status run_task(inquiry *work, const task *planned, const list *assignments, task_run *run,
                       fwplan_error *error);
void run_release(task_run *run);

bool run_fits(const task_run *run);

/* hardware.c: picks the device, applies the overrides and turns nodes into GPUs. */
fwplan_status settle_hardware(inquiry *work, task_run *run, fwplan_error *error);

/* Counts the nodes, once the estimators have settled the GPUs. */
void settle_nodes(task_run *run);

/* task_report.c: the verdict, the figures, and what the estimators explain. */
node *report_task(inquiry *work, const task_run *run);

/* settings.c */
void report_general_settings(inquiry *work, const list *tasks);
void report_task_settings(inquiry *work, const task_run *run);

/* advice.c: fills the task's list of changes that fit. */
void report_advice(inquiry *work, const task_run *run, node *advice);

#endif
