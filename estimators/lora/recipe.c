/* From the options to a recipe, and choosing what the user left open. */
#include "lora/lora.h"

#include "common/arithmetic.h"

enum {
    USUAL_SEQ_LEN = 2048
};

recipe recipe_of(fwplan_value *const *options)
{
    const precision chosen = (precision)options[PRECISION]->count;
    const bool is_mixed = chosen == PRECISION_BF16_MIXED || chosen == PRECISION_FP16_MIXED;
    return (recipe){.gpus = options[GPUS]->count,
                    .is_full = options[METHOD]->count == METHOD_FULL,
                    .quantization = (quantization)options[QUANTIZATION]->count,
                    .rank = options[LORA_RANK]->count,
                    .targets = options[LORA_TARGETS]->text,
                    .has_dropout = options[LORA_DROPOUT]->real > 0,
                    .seq_len = options[SEQ_LEN]->count,
                    .micro_batch = options[MICRO_BATCH]->count,
                    .global_batch = count_or(options[GLOBAL_BATCH], 0),
                    .precision = chosen,
                    .optimizer = (optimizer)options[OPTIMIZER]->count,
                    .attention = (attention)options[ATTENTION]->count,
                    .checkpointing = options[CHECKPOINTING]->count,
                    .loss = (loss)options[LOSS]->count,
                    .sharding = (sharding)options[SHARDING]->count,
                    .weight_bytes = is_mixed || chosen == PRECISION_FP32 ? FP32_BYTES : 2,
                    .compute_bytes = chosen == PRECISION_FP32 ? FP32_BYTES : 2,
                    .has_autocast =
                        is_mixed || chosen == PRECISION_BF16_AUTOCAST || chosen == PRECISION_FP8};
}

uint64_t accumulation_steps(const recipe *plan, uint64_t micro_batch)
{
    return fwplan_max(fwplan_div_up(plan->global_batch, micro_batch * plan->gpus), 1);
}

static fwplan_status check_method(fwplan_value *const *options, fwplan_error *error)
{
    if (!options[METHOD]->state || !options[QUANTIZATION]->state)
        return FWPLAN_OK;
    const uint64_t chosen = options[METHOD]->count, bits = options[QUANTIZATION]->count;
    if (chosen == METHOD_FULL && bits != QUANTIZATION_NONE)
        fwplan_refuse(error, "quantization", "freezes the weights, which --method full trains");
    else if (chosen == METHOD_QLORA && bits != QUANTIZATION_4BIT)
        fwplan_refuse(error, "quantization", "contradicts --method qlora, which is 4bit");
    else
        return FWPLAN_OK;
    fwplan_hint(error, "use --method lora, or leave quantization out");
    return FWPLAN_BAD_INPUT;
}

bool asks_for_adapters(fwplan_value *const *options)
{
    return options[LORA_RANK]->state == FWPLAN_GIVEN ||
           options[LORA_TARGETS]->state == FWPLAN_GIVEN ||
           options[LORA_DROPOUT]->state == FWPLAN_GIVEN;
}

/* Quantised weights are frozen, so they too mean adapters. */
static bool is_candidate(fwplan_value *const *asked, method candidate)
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

enum {
    OPTIONS = MFU + 1
};

static void fill_open(const scene *where, method candidate, bool shards, bool checkpoints,
                      fwplan_value *const *options)
{
    /* AdamW's moments underflow in fp16, so full training there keeps fp32 weights. */
    const precision own = precision_of(where->device);
    settle_count(options[PRECISION],
                 own == PRECISION_FP16 && candidate == METHOD_FULL ? PRECISION_FP16_MIXED : own);
    settle_count(options[METHOD], candidate);
    settle_count(options[QUANTIZATION],
                 candidate == METHOD_QLORA ? QUANTIZATION_4BIT : QUANTIZATION_NONE);
    settle_count(options[SHARDING],
                 shards && options[GPUS]->count > 1 ? SHARDING_FSDP : SHARDING_NONE);
    settle_count(options[CHECKPOINTING], checkpoints);
}

/* Sharding and checkpointing cost only time, so both come before a lossier method. If nothing
 * fits, the last one tried stays, which is the most frugal. */
fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const scene *where = prepared;
    fwplan_value *const *options = frame->options;
    fwplan_status status;
    if ((status = check_method(options, error)) ||
        (status = check_targets(where->model, options[LORA_TARGETS]->text, error)))
        return status;
    settle_count(options[GPUS], 1);
    settle_count(options[SEQ_LEN], length_within_limit(where->model, USUAL_SEQ_LEN));

    fwplan_value as_asked[OPTIONS], *asked[OPTIONS];
    for (size_t i = 0; i < OPTIONS; i++) {
        as_asked[i] = *options[i];
        asked[i] = &as_asked[i];
    }
    for (method candidate = METHOD_FULL; candidate <= METHOD_QLORA; candidate++) {
        for (int effort = 0; effort < 4 && is_candidate(asked, candidate); effort++) {
            for (size_t i = 0; i < OPTIONS; i++)
                *options[i] = as_asked[i];
            fill_open(where, candidate, effort & 1, effort & 2, options);
            const recipe plan = recipe_of(options);
            const step run = step_of(where, &plan);
            if (step_fits(&run, plan.micro_batch))
                return FWPLAN_OK;
        }
    }
    return FWPLAN_OK;
}
