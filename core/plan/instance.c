/* Prepares the estimators of a task, and leaves out those that decline. */
#include "plan/trial.h"

fwplan_status instance_outcome(const instance *member, fwplan_status status, fwplan_error *error)
{
    if (status && error && !*error->message)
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

void bind_frame(arena *memory, const task_run *run, instance *member)
{
    const estimator *maps = member->estimator;
    member->frame = (fwplan_frame){
        .size = FWPLAN_FRAME_SIZE,
        .options = point_into(memory, &maps->options, run->options),
        .needs = (const fwplan_value *const *)point_into(memory, &maps->needs, run->figures),
        .provides = point_into(memory, &maps->provides, run->figures),
        .subtasks = (fwplan_planner *const *)member->subplans.items,
        .timer = run->timer,
        .models = member->models,
        .files = member->files,
        .unlike_timers = (const fwplan_timer *const *)run->unlike_timers.items};
    const size_t cache_bytes = member->plugin->estimator.cache_bytes;
    if (cache_bytes)
        member->frame.cache = ARENA_NEW(memory, char, cache_bytes);
}

instance *instance_of(const task_run *run, const estimator *member)
{
    for (size_t i = 0; i < run->instances.count; i++)
        if (((instance *)run->instances.items[i])->estimator == member)
            return run->instances.items[i];
    return NULL;
}

static bool is_provided(const task_run *run, size_t slot)
{
    for (const provider *each = run->task->providers.items[slot]; each; each = each->next)
        if (instance_of(run, each->owner))
            return true;
    return false;
}

static bool stays_out(const task_run *run, const estimator *member)
{
    for (size_t i = 0; i < run->idle.count; i++)
        if (run->idle.items[i] == member)
            return true;
    return false;
}

bool is_idle(const task_run *run, size_t slot)
{
    return stays_out(run, holder_of(run, slot)->owner);
}

/* An earlier run decides, since a later one may start from options that are already settled. */
static bool applies(arena *memory, const task_run *earlier, const task_run *run,
                    const estimator *member)
{
    if (earlier->instances.count)
        return !stays_out(earlier, member);
    const fwplan_estimator_vtable *table = &member->plugin->estimator;
    fwplan_value **options =
        table->applies ? point_into(memory, &member->options, run->options) : NULL;
    return !options || table->applies((const fwplan_value *const *)options);
}

static bool has_its_needs(const task_run *run, const estimator *member)
{
    for (size_t i = 0; i < member->needs.count; i++)
        if (!(member->plugin->estimator.needs[i]->flags & FWPLAN_QUANTITY_OPTIONAL) &&
            !is_provided(run, member->needs.slots[i]))
            return false;
    return true;
}

/* FWPLAN_UNSUPPORTED, with the reason, leaves the estimator out. */
static fwplan_status prepare_instance(inquiry *work, task_run *run, const estimator *member,
                                      uint64_t taken_bytes, fwplan_error *error)
{
    const plugin *owner = started_for(work, member->plugin);
    if (!has_its_needs(run, member))
        return fwplan_fail(error, FWPLAN_UNSUPPORTED, "it needs one that was left out");
    fwplan_device device = run->device.device;
    device.available_bytes -= fwplan_min(device.available_bytes, taken_bytes);
    instance *spare = take_spare(run->manner.spares, member, &device);
    instance *made = spare ? spare : ARENA_NEW(work->memory, instance, 1);
    const size_t count = run->instances.count;
    if (made)
        list_add(work->memory, &run->instances, made);
    if (spare && run->instances.count == count)
        put_away(run->manner.spares, spare);
    if (!made || work->memory->failed)
        return out_of_memory(error);
    void *prepared = spare ? spare->prepared : owner->self;
    *made = (instance){member, owner, device, prepared, .is_prepared = spare};
    fwplan_status status = FWPLAN_OK;
    if (!spare && owner->estimator.prepare) {
        status = owner->estimator.prepare(owner->self, &work->model, &made->device, &made->prepared,
                                          error);
        made->is_prepared = !status;
        status = instance_outcome(made, status, error);
    }
    if (status == FWPLAN_UNSUPPORTED)
        run->instances.items[--run->instances.count] = NULL;
    if (status || (status = read_named_inputs(work, run, made, error)) ||
        (status = prepare_subplans(work, run, made, error)))
        return status;
    bind_frame(work->memory, run, made);
    made->is_screening = run->manner.screens && owner->estimator.screen;
    if (run->manner.wants_only_verdict)
        mark_unread(work->memory, run->task, made);
    return work->memory->failed ? out_of_memory(error) : FWPLAN_OK;
}

/* An estimator that replaces others' figures where it can is not missed where it cannot. One that
 * takes a ledger term with it always is, as there can then be no verdict. */
static void leave_out(inquiry *work, task_run *run, const estimator *member, const char *reason)
{
    bool replaces = false, is_covered = true, loses_terms = false;
    for (size_t i = 0; i < member->provides.count; i++) {
        const provider *offer = &member->offers[i];
        const bool has_stand_in = is_provided(run, offer->slot);
        replaces |= has_stand_in && !(offer->quantity->flags & FWPLAN_QUANTITY_FALLBACK);
        is_covered &= has_stand_in;
        loses_terms |= !has_stand_in && offer->quantity->flags & FWPLAN_QUANTITY_LEDGER;
    }
    run->lacks_terms |= loses_terms;
    if (loses_terms || !(replaces || (is_covered && member->provides.count)))
        list_add(work->memory, &run->omissions,
                 arena_printf(work->memory, "the estimator %s is left out, because %s",
                              member->plugin->file->name, reason));
}

fwplan_status prepare_instances(inquiry *work, const task_run *earlier, task_run *run,
                                fwplan_error *error)
{
    const list *members = &run->task->estimators;
    const char **reasons = ARENA_NEW(work->memory, const char *, members->count);
    if (!reasons)
        return out_of_memory(error);
    for (size_t i = 0; i < members->count; i++) {
        if (!applies(work->memory, earlier, run, members->items[i])) {
            list_add(work->memory, &run->idle, members->items[i]);
            continue;
        }
        *error = (fwplan_error){0};
        const uint64_t taken = taken_by_others(earlier, members->items[i]);
        const fwplan_status status = prepare_instance(work, run, members->items[i], taken, error);
        if (status == FWPLAN_UNSUPPORTED)
            reasons[i] = arena_copy(work->memory, error->message);
        else if (status)
            return status;
    }
    for (size_t i = 0; i < members->count; i++)
        if (reasons[i])
            leave_out(work, run, members->items[i], reasons[i]);
    return FWPLAN_OK;
}
