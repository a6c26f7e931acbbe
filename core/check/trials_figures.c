/* The promises of estimator.h about `evaluate`. */
#include "check/samples.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    THREADS = 2,
    CALLS_ON_A_THREAD = 512
};

/* A sample that has come as far as the subject's `evaluate`, and what that first gave. */
typedef struct answer {
    sample *plan;
    fwplan_status status;
    const fwplan_value *figures;
} answer;

static list ready_samples(exam *at)
{
    const list samples = own_samples(at);
    list ready = {0};
    for (size_t i = 0; i < samples.count; i++)
        if (reach_evaluate(at, samples.items[i]))
            list_add(at->memory, &ready, samples.items[i]);
    if (!ready.count)
        untried(at, "what needs a plan, since every sample is refused before evaluate");
    return ready;
}

static fwplan_status evaluate(exam *at, const sample *plan)
{
    at->input = plan->name;
    announce(at, "evaluate");
    return evaluate_own(plan, &at->error);
}

static answer first_answer(exam *at, sample *plan)
{
    const fwplan_status status = evaluate(at, plan);
    return (answer){plan, status,
                    copy_values(at, plan->run.figures, plan->run.task->quantities.count)};
}

/* What is no longer as it was; or null. */
static const char *difference(const answer *first, fwplan_status status)
{
    const task_run *run = &first->plan->run;
    if (status != first->status)
        return "its status";
    for (size_t slot = 0; !status && slot < run->task->quantities.count; slot++) {
        const fwplan_quantity *quantity = run->task->quantities.items[slot];
        if (!is_same_value(quantity->type, first->figures[slot], run->figures[slot]))
            return quantity->key;
    }
    return NULL;
}

static void expect_sound_figure(exam *at, const sample *plan, const fwplan_quantity *quantity,
                                fwplan_value value)
{
    if (value.state > FWPLAN_COMPUTED || value.basis > FWPLAN_RULE_OF_THUMB)
        broken(at, "gives %s a state or basis that does not exist", quantity->key);
    if (value.state && quantity->type == FWPLAN_TEXT && !value.text)
        broken(at, "gives %s a null text", quantity->key);
    if (value.state && quantity->type == FWPLAN_REAL &&
        (isnan(value.real) || (isinf(value.real) && !plan->is_extreme)))
        broken(at, "gives %s %s, where what cannot be known is fwplan_unknown()",
               isnan(value.real) ? "no number for" : "infinity for", quantity->key);
    if (value.state && quantity->type == FWPLAN_REAL && !plan->is_extreme &&
        fpclassify(value.real) == FP_SUBNORMAL)
        broken(at, "gives %g for %s, as a count or a pointer would that is read as a real",
               value.real, quantity->key);
}

static void gives_figures(exam *at)
{
    const list samples = ready_samples(at);
    size_t asked = 0, written = 0;
    for (size_t i = 0; i < samples.count; i++) {
        const sample *plan = samples.items[i];
        const fwplan_status status = heard(at, evaluate(at, plan));
        if (status && status != FWPLAN_BAD_INPUT && status != FWPLAN_UNSUPPORTED)
            broken(at, "fails, where a plan is refused with fwplan_refuse or not at all: %s",
                   at->error.message);
        const slot_map *provides = &plan->own->estimator->provides;
        for (size_t p = 0; !status && p < provides->count; p++) {
            if (provides->slots[p] >= plan->run.task->quantities.count)
                continue;
            const fwplan_value figure = *plan->own->frame.provides[p];
            expect_sound_figure(at, plan, at->subject->estimator.provides[p], figure);
            asked++;
            written += figure.state != FWPLAN_UNSET;
        }
    }
    at->input = NULL;
    if (asked && !written)
        broken(at, "writes none of the figures that it provides, for any sample");
}

static void takes_a_null_error(exam *at)
{
    const list samples = ready_samples(at);
    for (size_t i = 0; i < samples.count; i++) {
        const fwplan_status status = evaluate(at, samples.items[i]);
        announce(at, "evaluate with a null error");
        expect_same_status(at, status, evaluate_own(samples.items[i], NULL));
    }
}

/* Each is asked again after all the others, so that what one call keeps for the next shows. */
static void is_pure(exam *at)
{
    const list samples = ready_samples(at);
    const list *options = &task_of(at)->options;
    answer *answers = exam_alloc(at, samples.count, sizeof *answers);
    for (size_t i = 0; i < samples.count; i++) {
        sample *plan = samples.items[i];
        const fwplan_value *before = copy_values(at, plan->run.options, options->count);
        answers[i] = first_answer(at, plan);
        for (size_t slot = 0; slot < options->count; slot++) {
            const fwplan_option *option = options->items[slot];
            if (!is_same_value(option->type, before[slot], plan->run.options[slot]))
                broken(at, "is not pure: it writes --%s, which only settle may", option->name);
        }
    }
    for (size_t i = samples.count; i-- > 0;) {
        const char *changed = difference(&answers[i], evaluate(at, answers[i].plan));
        if (changed)
            broken(at, "is not pure: %s differs when it is asked again", changed);
    }
}

/* Threads share what was prepared, as in a search, and each has a frame of its own. */
typedef struct racer {
    sample plan;
    instance own;
    answer first;
    atomic_int *running;
    const char *changed;
} racer;

static void *race(void *context)
{
    racer *self = context;
    fwplan_error unread;
    atomic_fetch_add(self->running, 1);
    while (atomic_load(self->running) < THREADS)
        sched_yield();
    for (size_t i = 0; !self->changed && i < CALLS_ON_A_THREAD; i++)
        self->changed = difference(&self->first, evaluate_own(&self->plan, &unread));
    return NULL;
}

static void enlist(exam *at, const sample *plan, void *prepared, racer *made)
{
    task_run *run = &made->plan.run;
    made->plan = *plan;
    made->own = *plan->own;
    made->own.prepared = prepared;
    made->plan.own = &made->own;
    run->options = copy_values(at, run->options, run->task->options.count);
    run->figures = copy_values(at, run->figures, run->task->quantities.count + 1);
    made->own.frame = frame_of(at->memory, made->own.estimator, run->options, run->figures);
    made->first = first_answer(at, &made->plan);
    if (difference(&made->first, evaluate(at, &made->plan)))
        untried(at, "several threads at once, since evaluate is not pure");
}

/* The first sample, and the last that is sound with the same model and device. */
static void is_reentrant(exam *at)
{
    const list samples = ready_samples(at);
    const sample *pair[THREADS] = {samples.items[0], samples.items[0]};
    for (size_t i = 1; i < samples.count; i++) {
        const sample *each = samples.items[i];
        if (each->work == pair[0]->work && !each->is_extreme &&
            is_same_value(FWPLAN_TEXT, each->given[OPTION_DEVICE], pair[0]->given[OPTION_DEVICE]) &&
            !evaluate(at, each))
            pair[1] = each;
    }
    atomic_int running = 0;
    racer racers[THREADS] = {{.running = &running}, {.running = &running}};
    for (size_t i = 0; i < THREADS; i++)
        enlist(at, pair[i], pair[0]->own->prepared, &racers[i]);

    at->input = NULL;
    announce(at, "evaluate on two threads");
    pthread_t other;
    if (pthread_create(&other, NULL, race, &racers[1]))
        untried(at, "several threads at once, since none can be started");
    race(&racers[0]);
    pthread_join(other, NULL);
    for (size_t i = 0; i < THREADS; i++)
        if (racers[i].changed)
            broken(at, "is not re-entrant: %s differs from what one thread gets",
                   racers[i].changed);
}

static void evaluate_again(exam *at, void *plan)
{
    evaluate(at, plan);
}

static void keeps_no_memory(exam *at)
{
    expect_no_leak(at, evaluate_again, ready_samples(at).items[0]);
}

const trial figure_trials[] = {
    {"evaluate", "gives sound figures, or refuses and says why", gives_figures},
    {"evaluate", "accepts a null error", takes_a_null_error},
    {"evaluate", "is pure", is_pure},
    {"evaluate", "is re-entrant", is_reentrant},
    {"evaluate", "leaves nothing allocated", keeps_no_memory},
    {0}};
