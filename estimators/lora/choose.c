/* Choosing the method, the sharding and the checkpointing, where the user left them open. */
#include "lora/lora.h"

#include "common/survey.h"

#include <limits.h>

bool asks_for_adapters(fwplan_value *const *options)
{
    return options[LORA_RANK]->state == FWPLAN_GIVEN ||
           options[LORA_TARGETS]->state == FWPLAN_GIVEN ||
           options[LORA_DROPOUT]->state == FWPLAN_GIVEN || options[LORA_SAVED_MODULES]->state;
}

/* Quantised weights are frozen, so they too mean adapters. */
bool is_candidate(fwplan_value *const *asked, method candidate)
{
    if (asked[METHOD]->state)
        return asked[METHOD]->count == candidate;
    const fwplan_value *bits = asked[QUANTIZATION];
    if (candidate == METHOD_QLORA)
        return count_or(bits, QUANTIZATION_4BIT) == QUANTIZATION_4BIT;
    if (candidate == METHOD_LORA)
        return count_or(bits, QUANTIZATION_NONE) != QUANTIZATION_4BIT;
    return count_or(bits, QUANTIZATION_NONE) == QUANTIZATION_NONE && !asks_for_adapters(asked);
}

/* Offloading needs DeepSpeed or FSDP, even on one GPU. Only FSDP can load quantised weights without
 * having them all on the GPU first. */
sharding sharding_for(const setup *where, fwplan_value *const *options, bool shards)
{
    const bool has_several = count_or(options[GPUS], 1) > 1;
    const bool has_quantiser = count_or(options[METHOD], METHOD_FULL) == METHOD_QLORA ||
                               count_or(options[QUANTIZATION], 0) != QUANTIZATION_NONE ||
                               where->support.checkpoint == CHECKPOINT_DEQUANTISABLE;
    switch (count_or(options[OFFLOAD], OFFLOAD_NONE)) {
    case OFFLOAD_OPTIMIZER:
        return shards ? SHARDING_ZERO3 : SHARDING_ZERO2;
    case OFFLOAD_ALL:
        return has_several || has_quantiser || options[OPTIMIZER_IN_BACKWARD]->count
                   ? SHARDING_FSDP
                   : SHARDING_ZERO3;
    default:
        return (shards || options[OPTIMIZER_IN_BACKWARD]->count || options[SHARD_GROUP]->state) &&
                       has_several
                   ? SHARDING_FSDP
                   : SHARDING_NONE;
    }
}

/* One way to fill what is open. */
typedef struct choice {
    method method;
    bool shards;
    bool checkpoints;
} choice;

enum {
    MOST_CHOICES = (METHOD_QLORA + 1) * 2 * 2
};

/* AdamW's moments underflow in fp16, so full training there keeps fp32 weights. */
static precision usual_precision(const setup *where, method chosen)
{
    const precision own = precision_of(where->common.device);
    const bool needs_autocast = !is_certain(where->support.family.without_autocast);
    if (own == PRECISION_FP16 && (chosen == METHOD_FULL || needs_autocast))
        return PRECISION_FP16_MIXED;
    return own == PRECISION_BF16 && needs_autocast ? PRECISION_BF16_AUTOCAST : own;
}

static void fill_open(const setup *where, const fwplan_value *asked, choice chosen,
                      fwplan_value *const *options)
{
    for (size_t i = 0; i < OPTIONS; i++)
        *options[i] = asked[i];

    settle_count(options[PRECISION], usual_precision(where, chosen.method));
    settle_count(options[METHOD], chosen.method);
    settle_count(options[QUANTIZATION],
                 chosen.method == METHOD_QLORA ? QUANTIZATION_4BIT : QUANTIZATION_NONE);
    settle_count(options[SHARDING], sharding_for(where, options, chosen.shards));
    settle_count(options[CHECKPOINTING], chosen.checkpoints);

    /* Sharded weights need one type, and routed experts in fp32 would undo the quantisation.
     * Unsloth and the trainers that compile leave the upcast out. */
    const bool is_plain = options[KERNELS]->count != KERNELS_UNSLOTH && !options[COMPILE]->count;
    settle_count(options[UPCAST], options[QUANTIZATION]->count != QUANTIZATION_NONE &&
                                      options[SHARDING]->count == SHARDING_NONE && is_plain &&
                                      !experts_of(where->common.model));
}

/* Sharding and checkpointing cost only time, so both come before a lossier method. */
static size_t list_choices(fwplan_value *const *options, choice *choices)
{
    const bool may_shard =
        !options[SHARDING]->state &&
        (options[GPUS]->count > 1 || options[OFFLOAD]->count == OFFLOAD_OPTIMIZER);
    const bool may_checkpoint = !options[CHECKPOINTING]->state;
    size_t count = 0;
    for (method each = METHOD_FULL; each <= METHOD_QLORA; each++)
        for (int checkpoints = 0; checkpoints <= may_checkpoint; checkpoints++)
            for (int shards = 0; shards <= may_shard; shards++)
                if (is_candidate(options, each))
                    choices[count++] = (choice){each, shards, checkpoints};
    return count;
}

/* 0 if transformers runs it. A missing kernel outweighs the other two. */
static int objections_to(const setup *where, fwplan_value *const *options)
{
    const recipe plan = recipe_of(where, options);
    const int soft =
        !!placement_refusal(where, &plan).option + !!checkpoint_refusal(where, &plan).option;
    return missing_support(where, &plan).option ? 3 : soft;
}

/* Keeps those that transformers has the least against. */
static size_t drop_refused(const setup *where, const fwplan_value *asked, choice *choices,
                           size_t count, fwplan_value *const *options)
{
    int least = INT_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        fill_open(where, asked, choices[i], options);
        const int objections = objections_to(where, options);
        if (objections < least) {
            least = objections;
            kept = 0;
        }
        if (objections == least)
            choices[kept++] = choices[i];
    }
    return kept;
}

typedef enum fit {
    FIT_NONE,
    FIT_TIGHT,
    FIT_SAFE
} fit;

static fit fit_of(const setup *where, fwplan_value *const *options)
{
    const recipe plan = recipe_of(where, options);
    step run = untraced_step_of(where, &plan);
    if (least_required(&run) > room_for_step(&run))
        return FIT_NONE;
    count_offloaded_activations(&run);
    if (!fits_host(&run, run.held.host_activations) || least_required(&run) > room_for_step(&run))
        return FIT_NONE;
    const peak alive = peak_of(&run, plan.micro_batch, plan.seq_len);
    const uint64_t required = required_with_loading(&run, alive.required);
    const uint64_t available = where->common.device->available_bytes;
    if (required > available)
        return FIT_NONE;
    return plan_doubt(&run, &alive) <= available - required ? FIT_SAFE : FIT_TIGHT;
}

void choose(const setup *where, fwplan_value *const *options)
{
    fwplan_value asked[OPTIONS];
    for (size_t i = 0; i < OPTIONS; i++)
        asked[i] = *options[i];
    choice choices[MOST_CHOICES] = {0};
    size_t count = list_choices(options, choices);
    if (count > 1)
        count = drop_refused(where, asked, choices, count, options);
    size_t best = count ? count - 1 : 0;
    for (size_t i = 0; count > 1 && i < count; i++) {
        fill_open(where, asked, choices[i], options);
        const fit found = fit_of(where, options);
        if (found == FIT_SAFE)
            return;
        if (found == FIT_TIGHT)
            best = i;
    }
    fill_open(where, asked, choices[best], options);
}
