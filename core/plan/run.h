/* One task, planned once: its options resolved and settled, its estimators evaluated, and its
 * ledger summed. */
#ifndef CORE_PLAN_RUN_H
#define CORE_PLAN_RUN_H

#include "plan/inquiry.h"

/* An estimator, prepared for a model and a device. */
typedef struct instance {
    const estimator *estimator;
    const plugin *plugin;
    fwplan_device device; /* whose available memory is less what other estimators' terms take */
    void *prepared;
    bool is_prepared; /* by its own slot, so that it must be released */
    bool is_stale;    /* a figure that it follows was replaced after its last evaluation */
    bool is_screening;
    bool *is_unread; /* the frame's */
    fwplan_frame frame;
    const fwplan_model **models; /* these two are indexed like its options */
    const void **files;
    list subplans; /* subplan, one for each of its subtasks */
    struct instance *next_spare;
} instance;

/* One pool of memory at its fullest phase. */
typedef struct pool_use {
    bool has_terms;
    size_t phase;
    uint64_t required_bytes;
    fwplan_value capacity;
} pool_use;

/* From best to worst. */
typedef enum verdict {
    VERDICT_FITS,
    VERDICT_TIGHT,       /* it fits, by less than its need is in doubt */
    VERDICT_UNCONFIRMED, /* it fits if the pools of unknown capacity are large enough */
    VERDICT_BREAKS_LIMIT,
    VERDICT_TOO_LARGE
} verdict;

/* What a series of runs of one model has prepared, for the later ones on the same device. */
typedef struct spares {
    struct spare_timer *timers; /* these stay here while a run uses them */
    instance *instances;        /* that no run has */
} spares;

/* How a run that is only a trial differs. Zero for a plan. */
typedef struct run_manner {
    bool wants_only_verdict;
    bool screens;   /* an estimator's `screen` stands in for its `evaluate` */
    spares *spares; /* or null */
} run_manner;

typedef struct task_run {
    const task *task;
    const list *assignments;
    run_manner manner;
    device_entry device;       /* with the user's overrides */
    const fwplan_timer *timer; /* of operators on it */
    uint64_t margin_bytes;     /* kept free, and not among its available bytes */
    list unlike_timers;        /* of each of its unlike GPUs */
    fwplan_value *options;     /* by slot */
    fwplan_value *figures;     /* by slot */
    list instances;            /* in order of evaluation */
    list idle;                 /* the estimators that do not apply to these options */
    list omissions;            /* why each estimator that was left out was */
    bool lacks_terms;          /* one of those has ledger terms, so there can be no verdict */

    /* From run_judge. */
    bool has_ledger;
    uint64_t required_bytes; /* on the device */
    uint64_t doubt_bytes;
    pool_use *pools; /* indexed like the task's */
    verdict verdict;
    double excess; /* the worst ratio of a need to its pool, or of a figure to its limit */
} task_run;

/* FWPLAN_UNSUPPORTED if every estimator was left out. Call run_release whatever the result. */
fwplan_status run_task(inquiry *work, const task *planned, const list *assignments, task_run *run,
                       fwplan_error *error);
fwplan_status run_task_in(run_manner manner, inquiry *work, const task *planned,
                          const list *assignments, task_run *run, fwplan_error *error);
void run_release(task_run *run);

/* The first half of that: the options are resolved and the estimators prepared. */
fwplan_status run_prepare(run_manner manner, inquiry *work, const task *planned,
                          const list *assignments, task_run *run, fwplan_error *error);

/* Prepares `settled` anew, and evaluates it with the options that it has. */
fwplan_status run_again(inquiry *work, const task_run *settled, task_run *run, fwplan_error *error);

/* A run with values of its own, for another thread. It borrows what the estimators prepared, and is
 * not released. Null on failure. */
task_run *run_copy(arena *memory, const task_run *run);

/* What stands against the plan, as a predicate: "does not fit". Null if nothing does. */
const char *run_fault(arena *memory, const task_run *run);

/* Completes an error that blames an option, with where its value came from. */
fwplan_status locate_error(inquiry *work, const task_run *run, fwplan_status status,
                           fwplan_error *error);

/* instance.c. Fills `run->instances` with the estimators that have a use for this model and device,
 * and whose needs are met. What the others' terms took in `earlier` is withheld from each. */
fwplan_status prepare_instances(inquiry *work, const task_run *earlier, task_run *run,
                                fwplan_error *error);

/* Points an estimator at a run's values, and at its own subplans. */
void bind_frame(arena *memory, const task_run *run, instance *member);

/* Null if the estimator was left out. */
instance *instance_of(const task_run *run, const estimator *member);

/* Whether only estimators that do not apply provide the figure. */
bool is_idle(const task_run *run, size_t slot);

/* spares.c. As open_device_timer, but the timer is closed by release_spares. */
fwplan_status spare_timer(inquiry *work, spares *kept, const device_entry *entry,
                          const fwplan_timer **timer, fwplan_error *error);

/* One that was prepared for just this device, or null. These two take a null `kept`; the second
 * then releases what the instance has prepared. */
instance *take_spare(spares *kept, const estimator *member, const fwplan_device *device);
void put_away(spares *kept, instance *member);
void release_spares(spares *kept);

/* evaluate.c. Nothing here allocates. With a null error, as in a search, what the estimators give
 * is not checked. The first is the other two for every instance in turn; it settles as if
 * `withheld` bytes of the device were not there, and evaluates with them. */
fwplan_status run_settle_and_evaluate(task_run *run, uint64_t withheld, fwplan_error *error);
fwplan_status instance_settle(const task_run *run, const instance *member, fwplan_error *error);
fwplan_status instance_evaluate(task_run *run, instance *member, fwplan_error *error);

/* After the first, the second evaluates every instance with the options as they stand, and judges.
 */
void run_forget_figures(task_run *run);
fwplan_status run_evaluate(task_run *run, fwplan_error *error);

/* Whose value a figure has; the first that ran, if none gave one. */
const provider *holder_of(const task_run *run, size_t slot);

/* A figure with its basis filled in. */
fwplan_value figure_with_basis(const task_run *run, size_t slot);

/* A plugin may fail with any status, and with no message. This makes both sound. */
fwplan_status instance_outcome(const instance *member, fwplan_status status, fwplan_error *error);

/* verdict.c: sums the pools, and holds them to their capacities and the figures to their limits. */
void run_judge(task_run *run);

/* The pool that a term counts in: the host's is the device's where they share their memory. */
size_t pool_of_term(const task_run *run, const ledger_term *term);
bool term_lives_in(const task_run *run, const ledger_term *term, size_t pool, size_t phase);
uint64_t pool_bytes(const task_run *run, size_t pool, size_t phase);
bool pool_overflows(const pool_use *use);

/* Whether the device's need is nearer to its memory than the need is known, on either side. */
bool is_within_doubt(const task_run *run);

/* The most that other estimators' terms take of the device in a phase where `member` has some. */
uint64_t taken_by_others(const task_run *run, const estimator *member);

/* 0 if the option has no value, and 1 if the limit is kept. Else the factor by which the figure
 * misses it, which is infinite if that is unknown. */
double limit_excess(const task_run *run, const limit *bound);

/* The one that is missed by most, of a task that has limits. */
const limit *binding_limit(const task_run *run);

/* verdict_report.c. These write a task's verdict, and then its ledger, pools and limits. */
void report_verdict(const inquiry *work, const task_run *run, node *to);
void report_evidence(inquiry *work, const task_run *run, node *to);

/* Of memory alone: "fits", "tight", "does-not-fit" or "unknown". */
const char *verdict_name(const inquiry *work, const task_run *run);

/* Of memory alone. Unknown unless a pool overflows, or all that are used have a capacity. */
fwplan_value memory_fits(const task_run *run);

/* "40.0 GiB of host memory", for each pool of unknown capacity; null if there is none. */
const char *unconfirmed_needs(arena *memory, const task_run *run);

/* unread.c. Whether a verdict, a score or another estimator may depend on a figure. */
bool is_read(const task *planned, size_t slot);
void mark_unread(arena *memory, const task *planned, instance *member);

/* Whether one of its estimators has a `screen`. */
bool is_screened(const task_run *run);

/* As run_copy. With `screens`, an estimator's `screen` stands in for its `evaluate`. */
task_run *copy_for_ranking(arena *memory, const task_run *run, bool screens);

/* named.c: fills an instance's models and files. */
fwplan_status read_named_inputs(inquiry *work, const task_run *run, instance *member,
                                fwplan_error *error);

/* subplan.c. A subtask that cannot be planned is no error until an estimator asks for it. */
fwplan_status prepare_subplans(inquiry *work, const task_run *run, instance *member,
                               fwplan_error *error);
list copy_subplans(arena *memory, const list *subplans);
void release_subplans(const list *subplans);

/* margin.c: takes --margin from the device's available memory. */
fwplan_status keep_margin(arena *memory, task_run *run, fwplan_error *error);

/* hardware.c: picks the device, applies the overrides and turns nodes into GPUs. */
fwplan_status settle_hardware(inquiry *work, task_run *run, fwplan_error *error);

/* A plan that chose several of this machine's unlike GPUs took them all for the best one. These are
 * the assignments with which to plan it again; null for any other plan. */
const list *with_settled_gpus(inquiry *work, const task_run *run);

/* Counts the nodes, once the estimators have settled the GPUs. */
void settle_nodes(task_run *run);

/* task_report.c: the verdict, the figures, and what the estimators explain. */
node *report_task(inquiry *work, const task_run *run, node *parent);

/* Writes a figure as its holder declares it; under `key`, unless that is null. */
node *report_figure(inquiry *work, const task_run *run, size_t slot, node *to, const char *key);

/* Warns of what the user's files of constants hold in vain. */
void report_unread_constants(inquiry *work, const task_run *run);

/* profile.c: narrows the ranges in a task's report, and notes whether the profile bears on it. */
void report_profile(inquiry *work, const task_run *run, node *task_node);

/* charts.c. Only a job whose format is HTML pays for these. */
bool wants_charts(const inquiry *work);
void report_charts(inquiry *work, const task_run *run, node *task_node);

/* settings.c */
void report_general_settings(inquiry *work, const list *tasks, command asked);
void report_task_settings(inquiry *work, const task_run *run);

/* advice.c: fills the task's list of changes that fit. */
void report_advice(inquiry *work, const task_run *run, node *advice);

#endif
