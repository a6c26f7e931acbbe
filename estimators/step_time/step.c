/* From layers to a step: the slowest pipeline rank, the schedule, the gradients and the update. */
#include "step_time/step_time.h"

#include "common/stages.h"

enum {
    FP32_BYTES = 4,
    FLOPS_PER_WEIGHT = 6
};

/* What one micro-batch costs in each place that a rank can hold. */
typedef struct pipeline {
    stage_split split;
    timing layers[MOST_KINDS];
    timing embedding, head;
    timing mtp; /* one depth: its projection, its layer and the head again */
} pipeline;

static void add_times(timing *to, const timing *each, double count)
{
    for (size_t i = 0; i < PARTS; i++)
        to->seconds[i] += count * each->seconds[i];
    to->total += count * each->total;
}

static void add_part(timing *to, part which, double seconds)
{
    to->seconds[which] += seconds;
    to->total += seconds;
}

static double recomputed_share(const digest *sums, const layout *run)
{
    if (run->recompute != RECOMPUTE_FULL)
        return 0;
    const uint64_t fullest_chunk = fwplan_div_up(sums->layers, run->sizes.pp * run->vpp);
    return (double)recomputed_layers(run, fullest_chunk) / (double)fullest_chunk;
}

static void describe_pass(const digest *sums, const layout *run, network wires, pass *to)
{
    const machine *hardware = &sums->hardware;
    const topology *sizes = &run->sizes;
    const bool is_fp8 = run->precision == PRECISION_FP8;
    to->sums = sums;
    to->run = run;
    to->framework = &hardware->frameworks[run->framework];
    to->wires = wires;
    to->tokens = (double)run->micro_batch * (double)run->seq_len / (double)sizes->cp;
    to->per_tp = 1 / (double)sizes->tp;
    to->stream_share = run->sequence_parallel ? to->per_tp : 1;
    to->value_bytes = run->precision == PRECISION_FP32 ? FP32_BYTES : 2;
    to->gradient_bytes = run->framework == FRAMEWORK_MEGATRON ? FP32_BYTES : to->value_bytes;
    to->wide_seconds_per_flop =
        hardware->seconds_per_flop[is_fp8 ? PRECISION_BF16 : run->precision];
    to->seconds_per_flop = hardware->seconds_per_flop[run->precision];
    to->recomputed_share = recomputed_share(sums, run);
    to->tp = ring_route(to, sizes->tp, 1);
    if (sizes->tp > 1)
        to->tp.latency += 1e-6 * hardware->generation.tp_wait_us;
    to->dp = ring_route(to, sizes->dp * sizes->cp, sizes->tp);
    to->expert_dp =
        sums->has_experts ? ring_route(to, sizes->expert_dp, sizes->ep * sizes->etp) : to->dp;
}

static void time_places(const pass *each, pipeline *to)
{
    const digest *sums = each->sums;
    for (size_t i = 0; i < sums->kind_count; i++)
        time_layer(each, &sums->kinds[i], &to->layers[i]);
    time_embedding(each, &to->embedding);
    time_head(each, &to->head);
    if (!each->run->mtp_layers)
        return;
    time_mtp_projection(each, &to->mtp);
    add_times(&to->mtp, &to->layers[sums->last_kind], 1);
    add_times(&to->mtp, &to->head, 1);
}

static bool has_like_stages(const digest *sums, const stage_split *split)
{
    return sums->kind_count == 1 && split->is_regular;
}

static double layers_on_rank(const pass *each, const stage_split *split, uint64_t rank, size_t kind)
{
    const digest *sums = each->sums;
    const uint64_t pp = each->run->sizes.pp, vpp = each->run->vpp;
    if (pp == 1)
        return sums->kinds[kind].layers;
    if (has_like_stages(sums, split))
        return (double)(layers_of(split, rank == pp - 1 ? split->count - 1 : rank) +
                        (vpp - 1) * split->middle);
    const uint32_t *before = &sums->before[kind];
    uint32_t count = 0;
    for (uint64_t stage = rank; stage < split->count; stage += pp)
        count += before[first_layer_of(split, stage + 1) * sums->kind_count] -
                 before[first_layer_of(split, stage) * sums->kind_count];
    return count;
}

/* Seconds for one micro-batch through all of a rank's chunks, and their parts unless `to` is null.
 */
static double time_rank(const pass *each, const pipeline *line, uint64_t rank, timing *to)
{
    const layout *run = each->run;
    struct {
        const timing *place;
        double count;
    } held[MOST_KINDS + 3];
    size_t count = 0;
#define HOLD(what, times) (held[count].place = (what), held[count++].count = (times))
    for (size_t i = 0; i < each->sums->kind_count; i++)
        HOLD(&line->layers[i], layers_on_rank(each, &line->split, rank, i));
    if (rank == 0)
        HOLD(&line->embedding, 1);
    if (rank == run->sizes.pp - 1)
        HOLD(&line->head, 1);
    if (run->mtp_layers && rank == line->split.mtp_stage % run->sizes.pp)
        HOLD(&line->mtp, (double)run->mtp_layers);
#undef HOLD
    double seconds = 0;
    for (size_t i = 0; i < count; i++) {
        seconds += held[i].count * held[i].place->total;
        if (to)
            add_times(to, held[i].place, held[i].count);
    }
    return seconds;
}

static uint64_t slowest_rank(const pass *each, const pipeline *line)
{
    const uint64_t last = each->run->sizes.pp - 1;
    const bool has_like_middle = has_like_stages(each->sums, &line->split);
    uint64_t slowest = 0;
    double longest = 0;
    for (uint64_t rank = 0; last && rank <= last; rank++) {
        if (has_like_middle && rank > 1)
            rank = last;
        const double seconds = time_rank(each, line, rank, NULL);
        if (seconds > longest) {
            longest = seconds;
            slowest = rank;
        }
    }
    return slowest;
}

static double seconds_through_all_ranks(const pass *each, const pipeline *line)
{
    double seconds = line->embedding.total + line->head.total;
    for (size_t i = 0; i < each->sums->kind_count; i++)
        seconds += each->sums->kinds[i].layers * line->layers[i].total;
    return each->run->mtp_layers ? seconds + (double)each->run->mtp_layers * line->mtp.total
                                 : seconds;
}

/* Each chunk hands the stream on and its gradient back, in slices over TP. Megatron sends beside
 * the next chunk's work only in the interleaved schedule. */
static double handover_seconds(const pass *each, double rank_seconds)
{
    const topology *sizes = &each->run->sizes;
    const route over = neighbour_route(each, sizes->pp, sizes->tp * sizes->cp * sizes->dp);
    const double bytes = each->tokens * each->sums->hidden * each->value_bytes * each->per_tp;
    const double seconds = 2 * (double)each->run->vpp * seconds_on(over, bytes);
    return each->run->vpp > 1
               ? exposed(each, seconds, rank_seconds, each->sums->hardware.generation.pp_overlap)
               : seconds;
}

/* The slowest rank works without a pause, once one chunk of each other rank has filled the
 * pipeline (Narayanan et al. 2021, arXiv 2104.04473). With fewer micro-batches than ranks, the way
 * of the first through all chunks is longer than that. */
static double bubble_seconds(const layout *run, double slowest, double all_ranks)
{
    const double per_chunk = 1 / (double)run->vpp, batches = (double)run->micro_batches;
    const double filling = (all_ranks - slowest) * per_chunk;
    const double starved = all_ranks + (batches - 1) * slowest * per_chunk - batches * slowest;
    return most(0, most(filling, starved));
}

typedef struct held_weights {
    double dense, expert;
} held_weights;

/* On one GPU of the first rank, whose backward pass ends last, with an even share of the layers. */
static held_weights weights_held(const pass *each)
{
    const digest *sums = each->sums;
    const layout *run = each->run;
    held_weights held = {0, 0};
    for (size_t i = 0; i < sums->kind_count; i++) {
        const layer_kind *kind = &sums->kinds[i];
        const double layers = kind->layers + (i == sums->last_kind ? (double)run->mtp_layers : 0);
        held.dense += layers * dense_weights(kind);
        held.expert += layers * kind->experts * kind->expert.weights;
    }
    const double pp = (double)run->sizes.pp, tables = pp == 1 && !sums->is_tied ? 2 : 1;
    held.dense =
        (held.dense / pp + tables * sums->hidden * (double)run->padded_vocabulary) * each->per_tp;
    if (sums->has_experts)
        held.expert /= pp * (double)(run->sizes.ep * run->sizes.etp);
    return held;
}

/* Once a step, gradients are scattered, and then they or the new weights are gathered. That hides
 * behind the last and first micro-batch; with VPP, behind a round of them in all chunks but one. */
static double reduction_seconds(const pass *each, held_weights held, double rank_seconds)
{
    const layout *run = each->run;
    if (run->sharding >= SHARDS_GRADIENTS)
        return 0;
    const double weight_bytes = run->fp8_param_gather ? 1 : each->value_bytes;
    const double bytes = each->gradient_bytes +
                         (run->sharding == SHARDS_OPTIMIZER ? weight_bytes : each->gradient_bytes);
    double seconds = each->dp.latency + seconds_on(each->dp, bytes * held.dense);
    if (each->sums->has_experts)
        seconds += each->expert_dp.latency + seconds_on(each->expert_dp, bytes * held.expert);
    const double round = (double)fwplan_min(run->micro_batches, run->sizes.pp);
    const double batches = most(1, round * (double)(run->vpp - 1) / (double)run->vpp);
    return exposed(each, seconds, batches * rank_seconds, each->framework->dp_overlap);
}

/* The update is bound by memory. It reads each gradient for the norm, scales it, and then reads it,
 * reads and writes the master weight and the moments, and writes the weight. */
static double optimizer_seconds(const pass *each, held_weights held)
{
    /* Without fusion, each of Adam's operations is a pass of its own. */
    static const double moment_bytes[] = {[OPTIMIZER_ADAMW] = 16,
                                          [OPTIMIZER_ADAMW_FOREACH] = 64,
                                          [OPTIMIZER_ADAMW_8BIT] = 4,
                                          [OPTIMIZER_ADAFACTOR] = 16,
                                          [OPTIMIZER_SGD] = 0};
    const layout *run = each->run;
    const double all = held.dense + held.expert;
    const double shard = held.dense / (double)(run->sizes.dp * run->sizes.cp) +
                         held.expert / (double)run->sizes.expert_dp;
    const double updated = run->sharding >= SHARDS_OPTIMIZER ? shard : all;
    const double cleared = run->sharding >= SHARDS_GRADIENTS ? shard : all;
    const double bytes = (4 + 2) * FP32_BYTES + moment_bytes[run->optimizer] + each->value_bytes;
    return (updated * bytes + cleared * each->gradient_bytes) *
           each->sums->hardware.seconds_per_byte;
}

/* As Megatron counts them: a causal mask halves attention, and nothing is computed twice. */
static double model_flops(const digest *sums, const layout *run)
{
    const double seq_len = (double)run->seq_len, depths = (double)run->mtp_layers;
    const double head = sums->hidden * (double)run->padded_vocabulary;
    double flops = FLOPS_PER_WEIGHT * (head + depths * (head + 2 * sums->hidden * sums->hidden));
    for (size_t i = 0; i < sums->kind_count; i++)
        flops += (sums->kinds[i].layers + (i == sums->last_kind ? depths : 0)) *
                 layer_flops_per_token(&sums->kinds[i], seq_len);
    return flops * seq_len * (double)run->global_batch;
}

/* Every step waits for the slowest GPU, which is slower among more of them. */
static double straggler_share(const pass *each)
{
    const int doublings = 63 - __builtin_clzll(each->run->sizes.gpus);
    return each->sums->hardware.generation.straggling * doublings;
}

fwplan_status time_step(const digest *sums, const layout *run, network wires, step *to,
                        fwplan_error *error)
{
    pipeline line;
    const fwplan_status status = split_layers(sums->layers, run, &line.split, error);
    if (status)
        return status;
    pass each;
    describe_pass(sums, run, wires, &each);
    time_places(&each, &line);

    timing rank = {0}, *time = &to->time;
    to->slowest_rank = slowest_rank(&each, &line);
    time_rank(&each, &line, to->slowest_rank, &rank);
    *time = (timing){0};
    if (run->sizes.pp > 1) {
        const double handover = handover_seconds(&each, rank.total);
        const double all_ranks =
            seconds_through_all_ranks(&each, &line) + (double)run->sizes.pp * handover;
        add_part(&rank, PART_PP, handover);
        add_part(time, PART_BUBBLE, bubble_seconds(run, rank.total, all_ranks));
    }
    add_times(time, &rank, (double)run->micro_batches);

    const held_weights held = weights_held(&each);
    add_part(time, PART_DP, reduction_seconds(&each, held, rank.total));
    add_part(time, PART_OPTIMIZER, optimizer_seconds(&each, held));
    add_part(time, PART_STRAGGLERS, time->total * straggler_share(&each));
    to->model_flops = model_flops(sums, run);
    return FWPLAN_OK;
}
