/* The least recomputation that fits. */
#include "pipeline/pipeline.h"

#include "common/arithmetic.h"

uint64_t longest_chunk(const stage_split *split)
{
    uint64_t most = fwplan_max(layers_of(split, 0), layers_of(split, split->count - 1));
    for (uint64_t stage = 1; stage + 1 < split->count && (stage == 1 || !split->is_regular);
         stage++)
        most = fwplan_max(most, layers_of(split, stage));
    return most;
}

/* A fused attention kernel keeps no scores, so computing it again would free next to nothing. */
uint32_t cheap_modules(const digest *sums, const layout *run)
{
    const uint32_t scores = run->attention == ATTENTION_EAGER ? MODULE_CORE_ATTN : 0;
    return sums->modules & (scores | MODULE_LAYERNORM | MODULE_MLA_UP_PROJ | MODULE_MOE_ACT);
}

void recompute_everything(layout *run)
{
    run->recompute = RECOMPUTE_FULL;
    run->recompute_method = RECOMPUTE_UNIFORM;
    run->recompute_layers = 1;
    run->recompute_modules = 0;
}

void choose_recompute_mode(const digest *sums, layout *run, const stage_split *split)
{
    run->recompute = RECOMPUTE_NONE;
    run->recompute_modules = 0;
    if (fits(sums, run, split))
        return;
    run->recompute = RECOMPUTE_SELECTIVE;
    run->recompute_modules = cheap_modules(sums, run);
    if (!run->recompute_modules || !fits(sums, run, split))
        recompute_everything(run);
}

typedef struct block_trial {
    const digest *sums;
    const layout *run;
    const stage_split *split;
} block_trial;

static bool is_too_small(const void *context, uint64_t layers)
{
    const block_trial *trial = context;
    layout run = *trial->run;
    run.recompute_method = RECOMPUTE_BLOCK;
    run.recompute_layers = layers;
    return !fits(trial->sums, &run, trial->split);
}

uint64_t smallest_block(const digest *sums, const layout *run, const stage_split *split)
{
    const block_trial trial = {sums, run, split};
    return largest_that_holds(is_too_small, &trial, longest_chunk(split) - 1) + 1;
}
