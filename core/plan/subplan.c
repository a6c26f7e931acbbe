/* A task that an estimator plans from within its own. It is prepared with that estimator, so that
 * planning it only settles and evaluates. */
#include "plan/run.h"

#include "kit/names.h"
#include "kit/text.h"
#include "plan/clashes.h"

#include <stdio.h>
#include <string.h>

/* In place of a figure's slot, for what the core itself gives. */
enum {
    SLOT_ABSENT = -1,
    SLOT_FITS = -2,
    SLOT_REQUIRED = -3
};

typedef struct subplan {
    fwplan_planner services; /* first, so that the service finds its subplan */
    const fwplan_subtask *declared;
    const char *asker;
    fwplan_status status; /* why it cannot be planned, with `fault` */
    const char *fault;
    list assignments;
    task_run *run;
    fwplan_value *given; /* the run's options before any call */
    slot_map options;
    int *needs;
    size_t need_count;
} subplan;

static bool is_allowed(const fwplan_option *option, fwplan_value value)
{
    if (option->type == FWPLAN_TEXT)
        return value.text != NULL;
    if (option->type == FWPLAN_CHOICE || option->type == FWPLAN_SWITCH)
        return value.count < (option->type == FWPLAN_CHOICE ? count_names(option->choices) : 2);
    const double number = option->type == FWPLAN_REAL ? value.real : (double)value.count;
    if (number == 0)
        return option->flags & FWPLAN_OPTION_ZERO;
    return number >= option->minimum && (option->maximum <= 0 || number <= option->maximum);
}

static fwplan_status set_options(subplan *self, const fwplan_value *options, fwplan_error *error)
{
    task_run *run = self->run;
    memcpy(run->options, self->given, run->task->options.count * sizeof *self->given);
    for (size_t i = 0; i < self->options.count; i++) {
        const size_t slot = self->options.slots[i];
        const fwplan_option *option = run->task->options.items[slot];
        if (!options[i].state)
            continue;
        if (!is_allowed(option, options[i]))
            return fwplan_refuse(error, option->name, "is outside its range");
        run->options[slot] = options[i];
        run->options[slot].state = FWPLAN_GIVEN;
    }
    return FWPLAN_OK;
}

/* The user did not give the subtask's options, so the error must blame none of theirs. */
static fwplan_status explain_failure(const subplan *self, fwplan_status status, fwplan_error *error)
{
    if (!error)
        return status;
    char prefix[256];
    snprintf(prefix, sizeof prefix, "the estimator %.63s cannot plan %.63s: %s%.63s%s", self->asker,
             self->declared->task, *error->option ? "its --" : "", error->option,
             *error->option ? " " : "");
    error_prefix(error, prefix);
    *error->option = '\0';
    return status;
}

static fwplan_value needed_figure(const task_run *run, int slot)
{
    if (slot == SLOT_FITS)
        return memory_fits(run);
    if (slot == SLOT_REQUIRED && run->has_ledger)
        return fwplan_count(run->required_bytes);
    return slot < 0 ? fwplan_unknown() : figure_with_basis(run, (size_t)slot);
}

static fwplan_status serve_plan(fwplan_planner *services, fwplan_value *options,
                                fwplan_value *figures, fwplan_error *error)
{
    subplan *self = (subplan *)services;
    fwplan_status status = self->status;
    if (status)
        fwplan_fail(error, status, "%s", self->fault);
    if (status || (status = set_options(self, options, error)) ||
        (status = run_settle_and_evaluate(self->run, 0, error)))
        return explain_failure(self, status, error);
    for (size_t i = 0; i < self->options.count; i++)
        options[i] = self->run->options[self->options.slots[i]];
    for (size_t i = 0; i < self->need_count; i++)
        figures[i] = needed_figure(self->run, self->needs[i]);
    return FWPLAN_OK;
}

static fwplan_status map_options(arena *memory, const task *planned, subplan *self,
                                 fwplan_error *error)
{
    const fwplan_option *const *asked = self->declared->options;
    while (asked && asked[self->options.count])
        self->options.count++;
    if (!(self->options.slots = ARENA_NEW(memory, size_t, self->options.count + 1)))
        return out_of_memory(error);
    for (size_t i = 0; asked && asked[i]; i++) {
        const int slot = option_slot(planned, asked[i]->name);
        const fwplan_option *own = slot < 0 ? NULL : planned->options.items[slot];
        if (!own || own->type != asked[i]->type || !choices_agree(own->choices, asked[i]->choices))
            return fwplan_fail(error, FWPLAN_BAD_INPUT, "it has no option %s of that type",
                               asked[i]->name);
        if (slot < HARDWARE_OPTIONS && slot != OPTION_GPUS)
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "--%s changes the device, so it belongs in the subtask's flags",
                               own->name);
        self->options.slots[i] = (size_t)slot;
    }
    return FWPLAN_OK;
}

static fwplan_status map_needs(arena *memory, const task *planned, subplan *self,
                               fwplan_error *error)
{
    const fwplan_quantity *const *needs = self->declared->needs;
    while (needs && needs[self->need_count])
        self->need_count++;
    if (!(self->needs = ARENA_NEW(memory, int, self->need_count + 1)))
        return out_of_memory(error);
    for (size_t i = 0; needs && needs[i]; i++) {
        const char *key = key_below(planned->name, needs[i]->key);
        int slot = figure_slot(planned, needs[i]->key);
        uint32_t type = slot < 0 ? 0 : quantity_at(planned, (size_t)slot)->type;
        if (key && strcmp(key, "fits") == 0) {
            slot = SLOT_FITS;
            type = FWPLAN_SWITCH;
        } else if (key && strcmp(key, "required_bytes") == 0) {
            slot = SLOT_REQUIRED;
            type = FWPLAN_BYTES;
        }
        const bool is_spared = slot == SLOT_ABSENT && needs[i]->flags & FWPLAN_QUANTITY_OPTIONAL;
        if (type != needs[i]->type && !is_spared)
            return fwplan_fail(error, FWPLAN_BAD_INPUT, "no estimator provides %s of that type",
                               needs[i]->key);
        self->needs[i] = slot;
    }
    return FWPLAN_OK;
}

/* What the user said of the parent's device holds, unless the flags name another. */
static fwplan_status list_assignments(inquiry *work, const task_run *parent, const task *planned,
                                      subplan *self, fwplan_error *error)
{
    const char *flags = self->declared->flags ? self->declared->flags : "";
    const list words = split(work->memory, flags, " ");
    const bool is_same_device = name_index("--device", list_texts(&words)) < 0;
    for (int slot = 0; is_same_device && slot < HARDWARE_OPTIONS; slot++) {
        const assignment *given =
            assignment_for(parent->assignments, core_options[slot].option->name, parent->task);
        if (!given || slot == OPTION_GPUS || slot == OPTION_NODES)
            continue;
        assignment *copy = LIST_NEW(work->memory, &self->assignments, assignment);
        if (!copy)
            return out_of_memory(error);
        *copy = *given;
        copy->only = NULL;
        if (slot == OPTION_DEVICE)
            take_device_count(&work->devices, &copy->text);
    }
    if (assign_flags(work->memory, work->session, planned, &words, LAYER_FLAG, &self->assignments))
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "it does not take the flags %s", flags);
    return FWPLAN_OK;
}

static fwplan_status prepare_subplan(inquiry *work, const task_run *parent, subplan *self,
                                     fwplan_error *error)
{
    arena *memory = work->memory;
    const task *planned = task_named(&work->session->tasks, self->declared->task);
    if (!planned)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "no estimator has that task");
    self->run = ARENA_NEW(memory, task_run, 1);
    self->given = ARENA_NEW(memory, fwplan_value, planned->options.count);
    if (!self->run || !self->given)
        return out_of_memory(error);
    fwplan_status status;
    if ((status = map_options(memory, planned, self, error)) ||
        (status = map_needs(memory, planned, self, error)) ||
        (status = list_assignments(work, parent, planned, self, error)) ||
        (status = run_prepare(parent->manner, work, planned, &self->assignments, self->run, error)))
        return status;
    memcpy(self->given, self->run->options, planned->options.count * sizeof *self->given);
    return FWPLAN_OK;
}

fwplan_status prepare_subplans(inquiry *work, const task_run *run, instance *member,
                               fwplan_error *error)
{
    for (const fwplan_subtask *const *each = member->plugin->estimator.subtasks; each && *each;
         each++) {
        subplan *made = LIST_NEW(work->memory, &member->subplans, subplan);
        if (!made)
            return out_of_memory(error);
        *made = (subplan){.services = {FWPLAN_PLANNER_SIZE, serve_plan},
                          .declared = *each,
                          .asker = member->plugin->file->name};
        fwplan_error why = {0};
        made->status = prepare_subplan(work, run, made, &why);
        made->fault = arena_copy(work->memory, why.message);
    }
    return FWPLAN_OK;
}

list copy_subplans(arena *memory, const list *subplans)
{
    list copies = {0};
    for (size_t i = 0; i < subplans->count; i++) {
        subplan *copy = LIST_NEW(memory, &copies, subplan);
        if (!copy)
            break;
        *copy = *(const subplan *)subplans->items[i];
        if (!copy->status)
            copy->run = run_copy(memory, copy->run);
    }
    return copies;
}

void release_subplans(const list *subplans)
{
    for (size_t i = 0; i < subplans->count; i++) {
        const subplan *each = subplans->items[i];
        if (each->run)
            run_release(each->run);
    }
}
