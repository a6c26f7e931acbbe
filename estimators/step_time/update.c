/* What happens once a step: the gradients are reduced, and the optimizer updates the weights. */
#include "step_time/step_time.h"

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

void time_update(const pass *each, double rank_seconds, timing *to)
{
    const held_weights held = weights_held(each);
    add_part(to, PART_DP, reduction_seconds(each, held, rank_seconds));
    add_part(to, PART_OPTIMIZER, optimizer_seconds(each, held));
}
