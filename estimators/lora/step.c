/* Follows a step through its fullest moments, and keeps the highest. */
#include "lora/lora.h"

#include "common/arithmetic.h"

/* A chunked loss works on this many tokens at a time, as a rule of thumb. */
enum {
    LOSS_CHUNK_TOKENS = 1024
};

typedef struct moment {
    const char *phase;
    double gradients;
    double activations;
    double logits;
    double scratch;
} moment;

step step_of(const scene *where, const recipe *plan)
{
    return (step){where, *plan, state_of(where->model, plan), activations_of(where->model, plan)};
}

static double sum_of(const moment *at)
{
    return at->gradients + at->activations + at->logits + at->scratch;
}

static uint64_t predicted_classes(const fwplan_model *model)
{
    for (const fwplan_weight *const *weight = model->weights; *weight; weight++)
        if ((*weight)->role == FWPLAN_ROLE_HEAD)
            return (*weight)->rows;
    return 0;
}

static moment fullest_moment(const step *run, uint64_t micro_batch)
{
    const recipe *plan = &run->plan;
    const state *held = &run->held;
    const uint64_t token_count = micro_batch * plan->seq_len;
    const double tokens = (double)token_count;
    const double layers = tokens * run->saved.layers, outside = tokens * run->saved.outside;
    const double one_layer = tokens * run->saved.largest_layer;
    const double scratch = tokens * run->saved.layer_scratch + held->gathered_weights;
    const double logits =
        (double)predicted_classes(run->where->model) *
        (double)(plan->loss == LOSS_CHUNKED ? fwplan_min(token_count, LOSS_CHUNK_TOKENS)
                                            : token_count);

    /* From the second micro-batch on, the gradients of the first are there throughout. */
    const bool accumulates = accumulation_steps(plan, micro_batch) > 1;
    const double earlier = accumulates ? held->gradients : 0;
    const double after_head = accumulates || held->head_gradient > held->gradients
                                  ? held->gradients
                                  : held->head_gradient;
    const double upcast = plan->compute_bytes < FP32_BYTES ? FP32_BYTES : 0;

    const moment moments[] = {
        /* The logits, their fp32 copy and their log-softmax. */
        {"forward", earlier, layers + outside, logits * (plan->compute_bytes + upcast + FP32_BYTES),
         held->cached_casts + held->gathered_weights},
        /* The log-softmax, and the gradients on either side of it. */
        {"backward", earlier, layers + outside, logits * 3 * FP32_BYTES,
         held->cast_weights + held->gathered_weights},
        /* The last layer, with all others still saved; then the first, with all gradients made. */
        {"backward", after_head, layers + (plan->checkpointing ? one_layer : 0), 0,
         scratch + held->cast_weights},
        {"backward", held->gradients, one_layer, 0, scratch},
        /* A tied table's two gradients are summed out of place. */
        {"backward", held->gradients, 0, 0, 2 * held->tied_gradient},
        {"optimizer", held->gradients, 0, 0, held->optimizer_scratch}};
    const moment *fullest = moments;
    for (size_t i = 1; i < sizeof moments / sizeof moments[0]; i++)
        if (sum_of(&moments[i]) > sum_of(fullest))
            fullest = &moments[i];
    return *fullest;
}

peak peak_of(const step *run, uint64_t micro_batch)
{
    const moment at = fullest_moment(run, micro_batch);
    peak alive = {.phase = at.phase,
                  .weights = fwplan_whole(run->held.weights),
                  .gradients = fwplan_whole(at.gradients + run->held.gradient_buckets),
                  .optimizer = fwplan_whole(run->held.optimizer),
                  .activations = fwplan_whole(at.activations),
                  .logits = fwplan_whole(at.logits),
                  .scratch = fwplan_whole(at.scratch)};
    const uint64_t terms[] = {alive.weights,     alive.gradients, alive.optimizer,
                              alive.activations, alive.logits,    alive.scratch};
    for (size_t i = 0; i < sizeof terms / sizeof terms[0]; i++)
        alive.total = fwplan_add(alive.total, terms[i]);
    const runtime *costs = &run->where->costs;
    alive.reserved = fwplan_add(alive.total, slack_bytes(costs, alive.total));
    alive.required = fwplan_add(alive.reserved, overhead_bytes(costs, run->plan.gpus));
    return alive;
}

bool step_fits(const step *run, uint64_t micro_batch)
{
    return peak_of(run, micro_batch).required <= run->where->device->available_bytes;
}

static bool batch_fits(const void *run, uint64_t micro_batch)
{
    return step_fits(run, micro_batch);
}

/* A batch that needs no accumulation is spared the earlier gradients, so it may fit where a
 * smaller one does not. Those batches are searched first. */
uint64_t largest_micro_batch(const step *run)
{
    step at_once = *run;
    at_once.plan.global_batch = 0;
    const uint64_t largest = largest_that_holds(batch_fits, &at_once, (uint64_t)MOST_MICRO_BATCH);
    return largest && step_fits(run, largest) ? largest
                                              : largest_that_holds(batch_fits, run, largest);
}
