#include "plan/run.h"

#include "base/text.h"
#include "base/value.h"

#include <math.h>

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

/* Completes an error that blames an option, with where its value came from. */
static fwplan_status locate(inquiry *work, const task_run *run, fwplan_status status,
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
    const char *text = value.state ? value_as_text(work->memory, option, value) : "auto";
    return blame(&(assignment){.name = option->name, .text = text}, error);
}

/* A plugin may fail with any status, and with no message. */
static fwplan_status outcome_of(const instance *member, fwplan_status status, fwplan_error *error)
{
    if (status && !*error->message)
        fwplan_fail(error, status, "the estimator %s failed and gave no reason",
                    member->plugin->file->name);
    const bool is_meant =
        status == FWPLAN_OK || status == FWPLAN_BAD_INPUT || status == FWPLAN_UNSUPPORTED;
    return is_meant ? status : FWPLAN_FAILED;
}

static fwplan_value **point_into(arena *memory, const slot_map *map, fwplan_value *values)
{
    fwplan_value **pointers = ARENA_NEW(memory, fwplan_value *, map->count + 1);
    for (size_t i = 0; pointers && i < map->count; i++)
        pointers[i] = &values[map->slots[i]];
    return pointers;
}

static fwplan_status prepare(inquiry *work, task_run *run, const estimator *member,
                             fwplan_error *error)
{
    arena *memory = work->memory;
    const fwplan_frame frame = {
        FWPLAN_FRAME_SIZE, point_into(memory, &member->options, run->options),
        (const fwplan_value *const *)point_into(memory, &member->needs, run->figures),
        point_into(memory, &member->provides, run->figures)};
    instance *made = LIST_NEW(memory, &run->instances, instance);
    if (!made || memory->failed)
        return out_of_memory(error);
    const plugin *owner = member->plugin;
    *made = (instance){.plugin = owner, .prepared = owner->self, .frame = frame};
    if (!owner->estimator.prepare)
        return FWPLAN_OK;
    const fwplan_status status = owner->estimator.prepare(
        owner->self, &work->model, &run->device.device, &made->prepared, error);
    made->must_release = !status && owner->estimator.release;
    return outcome_of(made, status, error);
}

/* Other code indexes with a settled choice and prints a settled text. */
static fwplan_status check_settled(const task_run *run, const instance *member, fwplan_error *error)
{
    for (size_t slot = 0; slot < run->task->options.count; slot++) {
        const fwplan_option *option = run->task->options.items[slot];
        const fwplan_value value = run->options[slot];
        uint64_t choices = 0;
        while (option->type == FWPLAN_CHOICE && option->choices[choices])
            choices++;
        if (value.state && ((option->type == FWPLAN_CHOICE && value.count >= choices) ||
                            (option->type == FWPLAN_TEXT && !value.text)))
            return fwplan_fail(error, FWPLAN_FAILED,
                               "the estimator %s gave --%s an impossible value",
                               member->plugin->file->name, option->name);
    }
    return FWPLAN_OK;
}

static fwplan_status settle(const task_run *run, const instance *member, fwplan_error *error)
{
    const fwplan_estimator_vtable *table = &member->plugin->estimator;
    if (!table->settle)
        return FWPLAN_OK;
    const fwplan_status status =
        outcome_of(member, table->settle(member->prepared, &member->frame, error), error);
    return status ? status : check_settled(run, member, error);
}

static bool has_overflowed(const fwplan_quantity *quantity, fwplan_value value)
{
    if (value.state == FWPLAN_UNSET || quantity->type == FWPLAN_TEXT)
        return false;
    return quantity->type == FWPLAN_REAL ? !isfinite(value.real) : value.count >= FWPLAN_OVERFLOW;
}

static fwplan_status refuse_overflow(const task_run *run, const char *key, fwplan_error *error)
{
    fwplan_fail(error, FWPLAN_BAD_INPUT, "%s.%s overflows 63 bits", run->task->name, key);
    fwplan_hint(error, "one of the sizes, lengths or counts is far too large");
    return FWPLAN_BAD_INPUT;
}

static fwplan_status sum_ledger(task_run *run, fwplan_error *error)
{
    for (size_t i = 0; i < run->task->quantities.count; i++) {
        const fwplan_quantity *quantity = run->task->quantities.items[i];
        if (has_overflowed(quantity, run->figures[i]))
            return refuse_overflow(run, quantity->key, error);
        if (quantity->flags & FWPLAN_QUANTITY_LEDGER && run->figures[i].state) {
            run->has_ledger = true;
            run->required_bytes = fwplan_add(run->required_bytes, run->figures[i].count);
        }
    }
    return run->required_bytes < FWPLAN_OVERFLOW ? FWPLAN_OK
                                                 : refuse_overflow(run, "required_bytes", error);
}

fwplan_status run_task(inquiry *work, const task *planned, const list *assignments, task_run *run,
                       fwplan_error *error)
{
    *run =
        (task_run){.task = planned,
                   .assignments = assignments,
                   .options = ARENA_NEW(work->memory, fwplan_value, planned->options.count),
                   .figures = ARENA_NEW(work->memory, fwplan_value, planned->quantities.count + 1)};
    if (!run->options || !run->figures)
        return out_of_memory(error);
    fwplan_status status = resolve_options(work, run, error);
    if (status)
        return status;

    *error = (fwplan_error){0};
    status = settle_hardware(work, run, error);
    for (size_t i = 0; !status && i < planned->estimators.count; i++)
        status = prepare(work, run, planned->estimators.items[i], error);
    for (size_t i = 0; !status && i < run->instances.count; i++)
        status = settle(run, run->instances.items[i], error);
    for (size_t i = 0; !status && i < run->instances.count; i++) {
        const instance *member = run->instances.items[i];
        status = member->plugin->estimator.evaluate(member->prepared, &member->frame, error);
        status = outcome_of(member, status, error);
    }
    if (status)
        return locate(work, run, status, error);
    settle_nodes(run);
    return sum_ledger(run, error);
}

void run_release(task_run *run)
{
    for (size_t i = 0; i < run->instances.count; i++) {
        const instance *member = run->instances.items[i];
        if (member->must_release)
            member->plugin->estimator.release(member->prepared);
    }
    run->instances = (list){0};
}

bool run_fits(const task_run *run)
{
    return run->has_ledger && run->required_bytes <= run->device.device.available_bytes;
}
