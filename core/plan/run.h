/* One task, planned once: its options resolved and settled, its estimators evaluated, and its
 * ledger summed. */
#ifndef CORE_PLAN_RUN_H
#define CORE_PLAN_RUN_H

#include "plan/inquiry.h"

typedef struct instance {
    const estimator *estimator;
    const plugin *plugin;
    fwplan_device device;  /* whose available memory is less what other estimators' terms take */
    uint64_t ledger_bytes; /* of its own terms */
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
    list omissions;        /* why each estimator that was left out was */
    bool lacks_terms;      /* one of those has ledger terms, so there can be no verdict */
    bool has_ledger;
    uint64_t required_bytes;
} task_run;

/* FWPLAN_UNSUPPORTED if every estimator was left out. Call run_release whatever the result. */
fwplan_status run_task(inquiry *work, const task *planned, const list *assignments, task_run *run,
                       fwplan_error *error);
void run_release(task_run *run);

/* The first half of that: the options are resolved and the estimators prepared. */
fwplan_status run_prepare(inquiry *work, const task *planned, const list *assignments,
                          task_run *run, fwplan_error *error);

bool run_fits(const task_run *run);

/* Completes an error that blames an option, with where its value came from. */
fwplan_status locate_error(inquiry *work, const task_run *run, fwplan_status status,
                           fwplan_error *error);

/* instance.c. The first appends to `run->instances`, unless the estimator has no use for this model
 * or device, or needs one that has none. `taken_bytes` is withheld from its view of the device. */
fwplan_status instance_prepare(inquiry *work, task_run *run, const estimator *member,
                               uint64_t taken_bytes, fwplan_error *error);
fwplan_status instance_settle(const task_run *run, const instance *member, fwplan_error *error);
fwplan_status instance_evaluate(task_run *run, instance *member, fwplan_error *error);

/* Points an estimator at a task's values, which are by slot. */
fwplan_frame frame_of(arena *memory, const estimator *member, fwplan_value *options,
                      fwplan_value *figures);

/* A plugin may fail with any status, and with no message. This makes both sound. */
fwplan_status instance_outcome(const instance *member, fwplan_status status, fwplan_error *error);

/* hardware.c: picks the device, applies the overrides and turns nodes into GPUs. */
fwplan_status settle_hardware(inquiry *work, task_run *run, fwplan_error *error);

/* Counts the nodes, once the estimators have settled the GPUs. */
void settle_nodes(task_run *run);

/* task_report.c: the verdict, the figures, and what the estimators explain. */
node *report_task(inquiry *work, const task_run *run, node *parent);

/* charts.c. Only a job whose format is HTML pays for these. */
bool wants_charts(const inquiry *work);
void report_charts(inquiry *work, const task_run *run, node *task_node);

/* settings.c */
void report_general_settings(inquiry *work, const list *tasks, command asked);
void report_task_settings(inquiry *work, const task_run *run);

/* advice.c: fills the task's list of changes that fit. */
void report_advice(inquiry *work, const task_run *run, node *advice);

#endif
