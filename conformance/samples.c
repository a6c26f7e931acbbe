#include "samples.h"

#include "kit/names.h"
#include "kit/text.h"

#include <string.h>

/* Dense; experts with latent attention; recurrent layers; an encoder; and only a size. */
const char *const sample_models[] = {"llama-3.1-8b",      "deepseek-v2-lite", "qwen3-next-80b-a3b",
                                     "bert-base-uncased", "any-3B",           NULL};

static const char *const hardware[] = {"--device rtx-4090", "--device no-rates", "--gpus 3",
                                       "--gpus 16", "--gpus 1 --device-memory 2GiB"};

const device_entry bare_device = {.device = {.size = FWPLAN_DEVICE_SIZE,
                                             .compute_dtype = FWPLAN_FP16,
                                             .memory_bytes = 64 * FWPLAN_GIB,
                                             .available_bytes = 64 * FWPLAN_GIB,
                                             .name = "no-rates",
                                             .id = "no-rates"}};

const task *task_of(const checker *check)
{
    return task_named(&check->session.tasks, check->tested->estimator.task);
}

fwplan_value *copy_values(checker *check, const fwplan_value *values, size_t count)
{
    return memcpy(checker_alloc(check, count, sizeof *values), values, count * sizeof *values);
}

bool is_same_value(uint32_t type, fwplan_value a, fwplan_value b)
{
    if (!a.state || !b.state)
        return a.state == b.state;
    if (type == FWPLAN_TEXT && a.text && b.text)
        return strcmp(a.text, b.text) == 0;
    return a.count == b.count && a.basis == b.basis;
}

const char *option_value_fault(const fwplan_option *option, fwplan_value value)
{
    if (value.state > FWPLAN_COMPUTED)
        return "a state that is no fwplan_state";
    if (value.state && option->type == FWPLAN_CHOICE && value.count >= count_names(option->choices))
        return "an index past its choices";
    if (value.state && option->type == FWPLAN_SWITCH && value.count > 1)
        return "a value that is neither 0 nor 1";
    return value.state && option->type == FWPLAN_TEXT && !value.text ? "a null text" : NULL;
}

inquiry *inquiry_for(checker *check, const char *model)
{
    fwplan_job *job = checker_alloc(check, 1, sizeof *job);
    fwplan_report *report = checker_alloc(check, 1, sizeof *report);
    inquiry *work = checker_alloc(check, 1, sizeof *work);
    named_inputs *named = checker_alloc(check, 1, sizeof *named);
    named->memory = check->memory;
    job->session = &check->session;
    *work = (inquiry){.memory = check->memory,
                      .named = named,
                      .job = job,
                      .session = job->session,
                      .report = report,
                      .kernels = check->session.kernels,
                      .devices = {.memory = check->memory,
                                  .host = &check->session.host,
                                  .warnings = &work->warnings}};
    const assignment given[] = {{.name = "model", .text = model},
                                {.name = "device", .text = SAMPLE_DEVICE},
                                {.name = "offline", .text = model == check->model ? "off" : "on"}};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (assign(check->memory, job->session, given[i], &job->assignments, &check->error))
            end_bad_input(check);
    if (load_model(work, &check->error))
        end_bad_input(check);
    catalogue(&work->devices);
    list_add(check->memory, &work->devices.catalogue, &bare_device);
    return work;
}

static sample *new_sample(checker *check, inquiry *work, const char *flags)
{
    const task *planned = task_of(check);
    const list words = split(check->memory, flags, " ");
    list *assignments = checker_alloc(check, 1, sizeof *assignments);
    list_add_all(check->memory, assignments, &work->job->assignments);
    if (assign_flags(check->memory, &check->session, planned, &words, LAYER_FLAG, assignments))
        return NULL;
    sample *made = checker_alloc(check, 1, sizeof *made);
    made->work = work;
    check->input = made->name =
        arena_printf(check->memory, "%s%s%s", work->model.name, *flags ? " " : "", flags);
    announce_call(check, "prepare");
    const fwplan_status status =
        run_prepare((run_manner){0}, work, planned, assignments, &made->run, &check->error);
    if (!made->run.device.device.size)
        end_bad_input(check);
    for (size_t i = 0; !status && i < made->run.instances.count; i++)
        if (((instance *)made->run.instances.items[i])->plugin == check->tested)
            made->own = made->run.instances.items[i];
    made->given = copy_values(check, made->run.options, planned->options.count);
    return made;
}

sample *sample_with(checker *check, const char *flags)
{
    return new_sample(check, ((const sample *)all_samples(check)->items[0])->work, flags);
}

static void add_sample(checker *check, inquiry *work, const char *flags, bool is_extreme)
{
    sample *made = new_sample(check, work, flags);
    if (made) {
        made->is_extreme = is_extreme;
        list_add(check->memory, &check->samples, made);
    }
}

/* A value that the option does not take makes no sample. */
static void vary(checker *check, inquiry *work, const fwplan_option *option)
{
    static const char *const switches[] = {"on", "off", NULL}, *const texts[] = {"nonsense", NULL},
                             *const numbers[] = {"0", "1", "3", "4096", NULL};
    const char *const *values = option->type == FWPLAN_CHOICE   ? option->choices
                                : option->type == FWPLAN_SWITCH ? switches
                                : option->type == FWPLAN_TEXT   ? texts
                                                                : numbers;
    for (const char *const *value = values; value && *value; value++)
        add_sample(check, work, arena_printf(check->memory, "--%s %s", option->name, *value),
                   false);
    const double limits[] = {option->minimum, option->maximum};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i] > 0)
            add_sample(check, work,
                       arena_printf(check->memory, "--%s %.15g", option->name, limits[i]), true);
}

const list *all_samples(checker *check)
{
    if (check->samples.count)
        return &check->samples;
    inquiry *first = inquiry_for(check, check->model ? check->model : sample_models[0]);
    add_sample(check, first, "", false);
    for (size_t i = check->model ? 0 : 1; sample_models[i]; i++)
        add_sample(check, inquiry_for(check, sample_models[i]), "", false);
    for (size_t i = 0; i < COUNT_OF(hardware); i++)
        add_sample(check, first, hardware[i], false);
    const task *planned = task_of(check);
    for (const fwplan_option *const *own = check->tested->estimator.options; own && *own; own++) {
        const int slot = option_slot(planned, (*own)->name);
        if (slot >= HARDWARE_OPTIONS)
            vary(check, first, planned->options.items[slot]);
    }
    return &check->samples;
}

list own_samples(checker *check)
{
    const list *all = all_samples(check);
    list own = {0};
    for (size_t i = 0; i < all->count; i++)
        if (((const sample *)all->items[i])->own)
            list_add(check->memory, &own, all->items[i]);
    if (!own.count)
        end_untried(check,
                    "what needs a plan, since it is left out of every sample; name a model that it "
                    "takes, after the file");
    return own;
}

/* A crash in one of the others is not the tested plugin's own, though it may be its doing. */
static void announce_for(checker *check, const sample *plan, const instance *member,
                         const char *slot)
{
    announce_call(check, member == plan->own ? slot : "another estimator of its task");
}

/* These two stop before the estimator `end`, or with a null `end` after the last. */
static bool evaluate_until(checker *check, sample *plan, const instance *end)
{
    const list *all = &plan->run.instances;
    for (size_t i = 0; i < all->count && all->items[i] != end; i++) {
        instance *member = all->items[i];
        announce_for(check, plan, member, "evaluate");
        if (instance_evaluate(&plan->run, member, &check->error))
            return false;
    }
    return true;
}

static bool settle_afresh(checker *check, sample *plan, const instance *end)
{
    task_run *run = &plan->run;
    memcpy(run->options, plan->given, run->task->options.count * sizeof *run->options);
    run_forget_figures(run);
    check->input = plan->name;
    for (size_t i = 0; i < run->instances.count && run->instances.items[i] != end; i++) {
        announce_for(check, plan, run->instances.items[i], "settle");
        if (instance_settle(run, run->instances.items[i], &check->error))
            return false;
    }
    return true;
}

bool run_until_settle(checker *check, sample *plan)
{
    return settle_afresh(check, plan, plan->own);
}

bool run_until_evaluate(checker *check, sample *plan)
{
    return settle_afresh(check, plan, NULL) && evaluate_until(check, plan, plan->own);
}

bool run_to_end(checker *check, sample *plan)
{
    if (!settle_afresh(check, plan, NULL) || !evaluate_until(check, plan, NULL))
        return false;
    run_judge(&plan->run);
    return plan->run.required_bytes < FWPLAN_OVERFLOW;
}

fwplan_status evaluate_own(const sample *plan, fwplan_error *error)
{
    const instance *own = plan->own;
    for (size_t i = 0; i < own->estimator->provides.count; i++)
        *own->frame.provides[i] = fwplan_unknown();
    return own->plugin->estimator.evaluate(own->prepared, &own->frame, error);
}
