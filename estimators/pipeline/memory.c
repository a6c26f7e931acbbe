/* The memory of one GPU of a pipeline rank. docs/formulas.md states the model. */
#include "pipeline/pipeline.h"

#include <math.h>

enum {
    HALF_BYTES = 2,
    FP32_BYTES = 4
};

static uint64_t value_bytes(const layout *run)
{
    return run->precision == PRECISION_FP32 ? FP32_BYTES : HALF_BYTES;
}

/* An fp32 master weight, unless the weight is one already; and the moments. Megatron's SGD has
 * momentum. */
static uint64_t optimizer_bytes_per_parameter(const layout *run)
{
    static const uint64_t moments[] = {[OPTIMIZER_ADAMW] = 8,
                                       [OPTIMIZER_ADAMW_FOREACH] = 8,
                                       [OPTIMIZER_ADAMW_8BIT] = 2,
                                       [OPTIMIZER_ADAFACTOR] = 0,
                                       [OPTIMIZER_SGD] = 4};
    return moments[run->optimizer] + (run->precision == PRECISION_FP32 ? 0 : FP32_BYTES);
}

static load load_of_stage(const digest *sums, const layout *run, uint64_t stage)
{
    const load *from = &sums->before[first_layer_of(run, stage)],
               *to = from + layers_of(run, stage);
    return (load){.whole_parameters = to->whole_parameters - from->whole_parameters,
                  .split_parameters = to->split_parameters - from->split_parameters,
                  .expert_parameters = to->expert_parameters - from->expert_parameters,
                  .stream_values = to->stream_values - from->stream_values,
                  .split_values = to->split_values - from->split_values,
                  .kv_values = to->kv_values - from->kv_values,
                  .dispatched_values = to->dispatched_values - from->dispatched_values,
                  .score_heads = to->score_heads - from->score_heads};
}

static double stream_share(const layout *run)
{
    return run->sequence_parallel ? 1 / (double)run->sizes.tp : 1;
}

/* Numbers on one GPU for each token. Experts are taken to be evenly loaded. */
static double saved_values(const load *layers, const layout *run, bool keeps_scores)
{
    const topology *sizes = &run->sizes;
    double split = layers->split_values + layers->dispatched_values * (double)sizes->etp;
    split += sizes->cp > 1 ? layers->kv_values : 0;
    if (keeps_scores && run->attention == ATTENTION_EAGER)
        split += layers->score_heads * (double)run->seq_len;
    return layers->stream_values * stream_share(run) + split / (double)sizes->tp;
}

/* The logits, and the fp32 copy that the loss makes of them. */
static double loss_values(const digest *sums, const layout *run)
{
    const double copies = 1 + (double)FP32_BYTES / (double)value_bytes(run);
    return saved_values(&sums->output, run, false) +
           copies * (double)run->padded_vocabulary / (double)run->sizes.tp;
}

/* Walks the rank's schedule and returns the most that its live passes hold. Forwards go in
 * groups of PP micro-batches through chunk 0, then 1, and so on; backwards likewise from the
 * last chunk; after the warm-up the two alternate, and repeat every PP x VPP passes. Origin:
 * get_pp_rank_microbatches in Megatron's schedules.py. */
static double peak_of_schedule(const layout *run, uint64_t rank, const double *per_pass,
                               uint64_t *in_flight)
{
    const uint64_t pp = run->sizes.pp, vpp = run->vpp, passes = run->micro_batches * vpp;
    if (vpp == 1) {
        in_flight[0] = fwplan_min(pp - rank, passes);
        return per_pass[0] * (double)in_flight[0];
    }
    const uint64_t warm_up = 2 * (pp - rank - 1) + (vpp - 1) * pp;
    uint64_t live[MOST_CHUNKS] = {0};
    double held = 0, peak = -1;
    for (uint64_t forward = 0; forward < fwplan_min(passes, warm_up + pp * vpp); forward++) {
        live[forward / pp % vpp]++;
        held += per_pass[forward / pp % vpp];
        if (held > peak && forward + 1 >= fwplan_min(warm_up + 1, passes)) {
            peak = held;
            for (uint64_t chunk = 0; chunk < vpp; chunk++)
                in_flight[chunk] = live[chunk];
        }
        if (forward >= warm_up) {
            const uint64_t finished = vpp - 1 - (forward - warm_up) / pp % vpp;
            live[finished]--;
            held -= per_pass[finished];
        }
    }
    return peak;
}

/* What lives only while one layer or the loss is worked on. */
static double passing_values(const digest *sums, const layout *run, bool is_last_rank)
{
    const load *layer = &sums->largest_layer;
    const double loss = is_last_rank ? loss_values(sums, run) : 0;
    if (run->recompute == RECOMPUTE_FULL)
        return fmax(loss, saved_values(layer, run, true));
    if (run->recompute == RECOMPUTE_SELECTIVE)
        return fmax(loss, saved_values(layer, run, true) - saved_values(layer, run, false));
    return loss;
}

static void add_parameters(const load *part, load *to)
{
    to->whole_parameters += part->whole_parameters;
    to->split_parameters += part->split_parameters;
    to->expert_parameters += part->expert_parameters;
}

static void count_static(const digest *sums, const layout *run, uint64_t rank, load held,
                         rank_memory *memory)
{
    const topology *sizes = &run->sizes;
    const bool is_first = rank == 0, is_last = rank + 1 == sizes->pp;
    if (is_first)
        add_parameters(&sums->input, &held);
    if (is_last)
        add_parameters(&sums->output, &held);

    /* A tied head is free only on the rank that has the embedding. */
    const uint64_t tables = (uint64_t)is_first + (is_last && !(is_first && sums->is_tied));
    const uint64_t words =
        fwplan_mul(fwplan_mul(tables, run->padded_vocabulary), sums->where.model->hidden);
    const uint64_t others = fwplan_add(
        held.whole_parameters, fwplan_div_up(fwplan_add(held.split_parameters, words), sizes->tp));
    memory->expert_parameters = fwplan_div_up(held.expert_parameters, sizes->ep * sizes->etp);
    memory->parameters = fwplan_add(others, memory->expert_parameters);
    memory->weight_bytes = fwplan_mul(memory->parameters, value_bytes(run));
    memory->gradient_bytes = fwplan_mul(memory->parameters, FP32_BYTES);

    /* Without expert parallelism the experts share the other weights' buffer. */
    const uint64_t state = optimizer_bytes_per_parameter(run);
    const uint64_t sharers = run->distributed_optimizer ? sizes->dp * sizes->cp : 1;
    const uint64_t expert_sharers =
        run->distributed_optimizer && sizes->ep > 1 ? sizes->expert_dp : sharers;
    memory->optimizer_bytes =
        fwplan_add(fwplan_div_up(fwplan_mul(others, state), sharers),
                   fwplan_div_up(fwplan_mul(memory->expert_parameters, state), expert_sharers));
    memory->static_bytes = fwplan_add(fwplan_add(memory->weight_bytes, memory->gradient_bytes),
                                      memory->optimizer_bytes);
}

rank_memory memory_of(const digest *sums, const layout *run, uint64_t rank, uint64_t *in_flight)
{
    const topology *sizes = &run->sizes;
    rank_memory memory = {0};
    load held = {0};
    double per_pass[MOST_CHUNKS];
    uint64_t unread[MOST_CHUNKS], chunk = 0;
    do {
        const uint64_t stage = chunk * sizes->pp + rank, layers = layers_of(run, stage);
        const load part = load_of_stage(sums, run, stage);
        add_parameters(&part, &held);
        memory.layers += layers;
        per_pass[chunk] = run->recompute == RECOMPUTE_FULL
                              ? (double)(layers * sums->where.model->hidden) * stream_share(run)
                              : saved_values(&part, run, run->recompute == RECOMPUTE_NONE);
    } while (++chunk < run->vpp);
    count_static(sums, run, rank, held, &memory);

    const double tokens = (double)run->micro_batch * (double)run->seq_len / (double)sizes->cp;
    const double values = peak_of_schedule(run, rank, per_pass, in_flight ? in_flight : unread) +
                          passing_values(sums, run, rank + 1 == sizes->pp);
    memory.activation_bytes = fwplan_whole(tokens * values * (double)value_bytes(run));
    memory.workspace_bytes = value_bytes(run) * (sums->shape_parameters / sizes->tp +
                                                 sums->expert_shape_parameters / sizes->etp);
    memory.total_bytes = fwplan_add(fwplan_add(memory.static_bytes, memory.activation_bytes),
                                    memory.workspace_bytes);
    memory.required_bytes = fwplan_add(
        fwplan_add(memory.total_bytes, slack_bytes(&sums->where.costs, memory.total_bytes)),
        overhead_bytes(&sums->where.costs, sizes->gpus));
    return memory;
}

uint64_t fullest_rank(const digest *sums, const layout *run, uint64_t enough, rank_memory *memory)
{
    /* The last rank comes first: it and the first few are the likeliest to be too full. */
    const uint64_t last = run->sizes.pp - 1;
    uint64_t fullest = last;
    *memory = memory_of(sums, run, last, NULL);
    for (uint64_t rank = 0; rank < last && memory->required_bytes <= enough; rank++) {
        const rank_memory other = memory_of(sums, run, rank, NULL);
        if (other.required_bytes > memory->required_bytes) {
            *memory = other;
            fullest = rank;
        }
    }
    return fullest;
}
