#include "plan/run.h"

#include "kit/text.h"
#include "kit/value.h"
#include "plan/timer.h"

#include <string.h>

enum {
    MOST_SAFE_TRIES = 3
};

static fwplan_status resolve_options(inquiry *work, task_run *run, fwplan_error *error)
{
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < run->task->options.count; i++) {
        const fwplan_option *option = run->task->options.items[i];
        status =
            resolve(work->memory, option, assignment_for(run->assignments, option->name, run->task),
                    &run->options[i], error);
    }
    return status;
}

fwplan_status locate_error(inquiry *work, const task_run *run, fwplan_status status,
                           fwplan_error *error)
{
    const int slot = status && *error->option ? option_slot(run->task, error->option) : -1;
    if (slot < 0) {
        if (status && *error->option)
            error_prefix(error, arena_printf(work->memory, "--%s ", error->option));
        return status;
    }
    const fwplan_option *option = run->task->options.items[slot];
    const assignment *given = assignment_for(run->assignments, option->name, run->task);
    const fwplan_value value = run->options[slot];
    if (given && (value.state == FWPLAN_GIVEN || value.state == FWPLAN_UNSET))
        return blame(given, error);
    const assignment *nodes = assignment_for(run->assignments, "nodes", run->task);
    if (slot == OPTION_GPUS && nodes && run->options[OPTION_NODES].state == FWPLAN_GIVEN) {
        error_prefix(error, arena_printf(work->memory, "makes %s GPUs, which ",
                                         value_as_text(work->memory, option, value)));
        return blame(nodes, error);
    }
    const char *text = value.state ? value_as_text(work->memory, option, value) : "auto";
    return blame(&(assignment){.name = option->name, .text = text}, error);
}

static bool allocate_values(arena *memory, task_run *run)
{
    run->options = ARENA_NEW(memory, fwplan_value, run->task->options.count);
    run->figures = ARENA_NEW(memory, fwplan_value, run->task->slot_count);
    run->pools = ARENA_NEW(memory, pool_use, run->task->pools.count);
    return run->options && run->figures && run->pools;
}

static fwplan_status open_timers(inquiry *work, task_run *run, fwplan_error *error)
{
    const fwplan_device *device = &run->device.device;
    spares *kept = run->manner.spares;
    fwplan_status status = kept ? spare_timer(work, kept, &run->device, &run->timer, error)
                                : open_device_timer(work, &run->device, &run->timer, error);
    for (const fwplan_device *const *each = device->unlike; !status && each && *each; each++) {
        const fwplan_timer *timer;
        status = open_device_timer(work, entry_of(*each), &timer, error);
        list_add(work->memory, &run->unlike_timers, timer);
    }
    return status;
}

static fwplan_status prepare_after(inquiry *work, const task_run *earlier, task_run *run,
                                   fwplan_error *error)
{
    *run = (task_run){
        .task = earlier->task, .assignments = earlier->assignments, .manner = earlier->manner};
    if (!allocate_values(work->memory, run))
        return out_of_memory(error);
    fwplan_status status = resolve_options(work, run, error);
    if (status)
        return status;

    status = settle_hardware(work, run, error);
    if (!status)
        status = keep_margin(work->memory, run, error);
    if (!status)
        status = open_timers(work, run, error);
    if (!status)
        status = prepare_instances(work, earlier, run, error);
    if (!status && run->instances.count == 0)
        return fwplan_fail(error, FWPLAN_UNSUPPORTED, "%s",
                           run->omissions.count ? list_texts(&run->omissions)[0]
                                                : "none of its estimators applies");
    return locate_error(work, run, status, error);
}

fwplan_status run_prepare(run_manner manner, inquiry *work, const task *planned,
                          const list *assignments, task_run *run, fwplan_error *error)
{
    return prepare_after(work,
                         &(task_run){.task = planned, .assignments = assignments, .manner = manner},
                         run, error);
}

/* Starts again from the options as they were `asked`. */
static fwplan_status settle_within(task_run *run, const fwplan_value *asked, uint64_t withheld,
                                   fwplan_error *error)
{
    memcpy(run->options, asked, run->task->options.count * sizeof *asked);
    return run_settle_and_evaluate(run, withheld, error);
}

/* What is left open is chosen to fit safely, or else to fit at all. Other choices have another
 * doubt, so the first try may not withhold enough. */
static fwplan_status settle_safely(arena *memory, task_run *run, fwplan_error *error)
{
    fwplan_value *asked = ARENA_NEW(memory, fwplan_value, run->task->options.count);
    if (!asked)
        return out_of_memory(error);
    memcpy(asked, run->options, run->task->options.count * sizeof *asked);
    const fwplan_status status = settle_within(run, asked, 0, error);
    if (status || run->verdict != VERDICT_TIGHT)
        return status;
    uint64_t withheld = 0;
    for (int tries = 0; tries < MOST_SAFE_TRIES && run->doubt_bytes > withheld; tries++) {
        withheld = run->doubt_bytes;
        fwplan_error unread = {0};
        if (settle_within(run, asked, withheld, &unread) || run->verdict > VERDICT_TIGHT)
            break;
        if (run->verdict == VERDICT_FITS)
            return FWPLAN_OK;
    }
    return settle_within(run, asked, 0, error);
}

static fwplan_status run_after(inquiry *work, const task_run *earlier, task_run *run,
                               fwplan_error *error)
{
    fwplan_status status = prepare_after(work, earlier, run, error);
    if (status)
        return status;
    *error = (fwplan_error){0};
    status = settle_safely(work->memory, run, error);
    if (!status)
        settle_nodes(run);
    return locate_error(work, run, status, error);
}

/* Where several estimators have terms, a second run lets each choose within what the rest leave. */
fwplan_status run_task_in(run_manner manner, inquiry *work, const task *planned,
                          const list *assignments, task_run *run, fwplan_error *error)
{
    fwplan_status status =
        run_after(work, &(task_run){.task = planned, .assignments = assignments, .manner = manner},
                  run, error);
    const list *counted = status ? NULL : with_settled_gpus(work, run);
    if (counted) {
        run_release(run);
        return run_task_in(manner, work, planned, counted, run, error);
    }
    bool is_shared = false;
    for (size_t i = 0; !status && i < planned->estimators.count; i++)
        is_shared |= taken_by_others(run, planned->estimators.items[i]) > 0;
    if (is_shared) {
        task_run first = *run;
        status = run_after(work, &first, run, error);
        run_release(&first);
    }
    return status;
}

fwplan_status run_task(inquiry *work, const task *planned, const list *assignments, task_run *run,
                       fwplan_error *error)
{
    return run_task_in((run_manner){0}, work, planned, assignments, run, error);
}

fwplan_status run_again(inquiry *work, const task_run *settled, task_run *run, fwplan_error *error)
{
    *run = (task_run){.task = settled->task,
                      .assignments = settled->assignments,
                      .manner = settled->manner,
                      .device = settled->device,
                      .margin_bytes = settled->margin_bytes};
    if (!allocate_values(work->memory, run))
        return out_of_memory(error);
    memcpy(run->options, settled->options, run->task->options.count * sizeof *run->options);
    fwplan_status status = open_timers(work, run, error);
    if (!status)
        status = prepare_instances(work, settled, run, error);
    return status ? status : run_evaluate(run, error);
}

void run_release(task_run *run)
{
    for (size_t i = 0; i < run->instances.count; i++) {
        instance *member = run->instances.items[i];
        put_away(run->manner.spares, member);
        release_subplans(&member->subplans);
    }
    run->instances = (list){0};
    close_timer(run->manner.spares ? NULL : run->timer);
    for (size_t i = 0; i < run->unlike_timers.count; i++)
        close_timer(run->unlike_timers.items[i]);
    run->timer = NULL;
    run->unlike_timers = (list){0};
}

task_run *run_copy(arena *memory, const task_run *run)
{
    task_run *copy = ARENA_NEW(memory, task_run, 1);
    if (!copy)
        return NULL;
    *copy = *run;
    if (!allocate_values(memory, copy))
        return NULL;
    memcpy(copy->options, run->options, run->task->options.count * sizeof *run->options);
    memcpy(copy->figures, run->figures, run->task->slot_count * sizeof *run->figures);
    copy->instances = (list){0};
    for (size_t i = 0; i < run->instances.count; i++) {
        const instance *original = run->instances.items[i];
        instance *member = LIST_NEW(memory, &copy->instances, instance);
        if (!member)
            return NULL;
        *member = *original;
        member->subplans = copy_subplans(memory, &original->subplans);
        bind_frame(memory, copy, member);
    }
    return memory->failed ? NULL : copy;
}
