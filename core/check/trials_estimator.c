/* The promises of estimator.h about `prepare`, `release` and `settle`. */
#include "check/samples.h"

static void release(exam *at, fwplan_status status, void *prepared)
{
    if (!status && at->subject->estimator.release)
        CALL_PLAIN(at, estimator, release, prepared);
}

static void prepare_and_release(exam *at, void *context)
{
    const sample *plan = context;
    const fwplan_model *model = &plan->work->model;
    const fwplan_device *device = &plan->run.device.device;
    void *prepared = NULL;
    at->input = plan->name;
    const fwplan_status status =
        CALL(at, estimator, prepare, at->subject->self, model, device, &prepared);
    if (status && status != FWPLAN_UNSUPPORTED && status != FWPLAN_BAD_INPUT)
        broken(at, "fails, where what it has no use for is FWPLAN_UNSUPPORTED: %s",
               at->error.message);
    release(at, status, prepared);
    REPEAT_UNHEARD(at, status, estimator, prepare, at->subject->self, model, device, &prepared);
    release(at, status, prepared);
}

static void prepares(exam *at)
{
    NEED(at, estimator, prepare);
    const list *samples = all_samples(at);
    for (size_t i = 0; i < samples->count; i++)
        prepare_and_release(at, samples->items[i]);
}

static void cycle(exam *at, void *context)
{
    prepare_and_release(at, context);
    at->slot = "prepare with release";
}

static void releases(exam *at)
{
    NEED(at, estimator, prepare);
    expect_no_leak(at, cycle, own_samples(at).items[0]);
}

static void expect_sound_options(exam *at, const sample *plan, const fwplan_value *before)
{
    for (size_t slot = 0; slot < plan->run.task->options.count; slot++) {
        const fwplan_option *option = plan->run.task->options.items[slot];
        const fwplan_value value = plan->run.options[slot];
        const char *fault = option_value_fault(option, value);
        if (fault)
            broken(at, "gives --%s %s", option->name, fault);
        if (before[slot].state == FWPLAN_GIVEN && !is_same_value(option->type, before[slot], value))
            broken(at, "changes --%s, which the user gave", option->name);
    }
}

static void settles(exam *at)
{
    NEED(at, estimator, settle);
    const list samples = own_samples(at);
    const size_t count = task_of(at)->options.count;
    for (size_t i = 0; i < samples.count; i++) {
        sample *plan = samples.items[i];
        const instance *own = plan->own;
        if (!reach_settle(at, plan))
            continue;
        const fwplan_value *before = copy_values(at, plan->run.options, count);
        const fwplan_status status = CALL(at, estimator, settle, own->prepared, &own->frame);
        if (status && status != FWPLAN_BAD_INPUT && status != FWPLAN_UNSUPPORTED)
            broken(at, "fails, where a setting is refused with fwplan_refuse: %s",
                   at->error.message);
        if (!status)
            expect_sound_options(at, plan, before);
        reach_settle(at, plan);
        REPEAT_UNHEARD(at, status, estimator, settle, own->prepared, &own->frame);
    }
}

const trial estimator_trials[] = {
    {"prepare", "takes each model and device, or says why not", prepares},
    {"release", "frees what prepare allocated", releases},
    {"settle", "gives sound values, and only to open options", settles},
    {0}};
