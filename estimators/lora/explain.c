/* What a fine-tuning plan is, and what it assumes. */
#include "lora/lora.h"

#include "common/survey.h"
#include "common/topology.h"

#include <inttypes.h>

bool is_traced(const fwplan_model *model, const recipe *plan)
{
    return plan->gpus == 1 && plan->quantization == QUANTIZATION_NONE && plan->loss == LOSS_PLAIN &&
           plan->sharding == SHARDING_NONE && plan->precision != PRECISION_FP8 &&
           plan->optimizer != OPTIMIZER_ADAMW_8BIT && plan->optimizer != OPTIMIZER_ADAFACTOR &&
           experts_of(model) == 0 && is_plain_decoder(model);
}

static void summarise(const recipe *plan, fwplan_explainer *explainer)
{
    static const char *const weights[] = {[QUANTIZATION_NONE] = "",
                                          [QUANTIZATION_8BIT] = " on 8-bit weights",
                                          [QUANTIZATION_4BIT] = " on 4-bit weights"};
    if (plan->is_full)
        explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "All weights trained");
    else
        explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "LoRA of rank %" PRIu64 "%s", plan->rank,
                        weights[plan->quantization]);
    explainer->note(explainer, FWPLAN_NOTE_SUMMARY,
                    "micro-batches of %" PRIu64 " x %" PRIu64 " tokens", plan->micro_batch,
                    plan->seq_len);
}

static bool is_stored_quantised(const fwplan_model *model)
{
    for (const fwplan_weight *const *weight = model->groups[0]->weights; *weight; weight++)
        if ((*weight)->stored_bits < 16)
            return true;
    return false;
}

void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer)
{
    const scene *where = prepared;
    const fwplan_model *model = where->model;
    const recipe plan = recipe_of(frame->options);
    const fwplan_note_kind assumed = FWPLAN_NOTE_ASSUMPTION;
    summarise(&plan, explainer);
    warn_past_limit(explainer, model, "seq-len", plan.seq_len);
    warn_of_precision(explainer, where->device, plan.precision);
    explainer->note(
        explainer, assumed,
        "Fine-tuning is a step of transformers and PEFT on full-length sequences, timed at "
        "%g%% of the peak rate.",
        100 * frame->options[MFU]->real);
    const uint64_t batch =
        fwplan_mul(accumulation_steps(&plan, plan.micro_batch), plan.micro_batch * plan.gpus);
    if (plan.global_batch && batch != plan.global_batch)
        explainer->note(
            explainer, FWPLAN_NOTE_WARNING,
            "--global-batch %" PRIu64
            " is not a multiple of micro-batch x GPUs, so a fine-tuning step has %" PRIu64
            " sequences.",
            plan.global_batch, batch);
    if (plan.is_full && asks_for_adapters(frame->options))
        explainer->note(explainer, FWPLAN_NOTE_WARNING,
                        "--method full has no adapters, so the --lora options are moot.");
    if (plan.quantization != QUANTIZATION_NONE)
        explainer->note(explainer, assumed,
                        "bitsandbytes leaves the embedding and the head as they are, and they are "
                        "not cast to fp32.");
    if (experts_of(model) && !plan.is_full)
        explainer->note(
            explainer, assumed,
            "transformers 5 stacks routed experts in bare tensors, so they get no adapter "
            "and bitsandbytes does not quantise them.");
    if (has_stack(model, FWPLAN_STACK_TOWER))
        explainer->note(explainer, assumed,
                        "Fine-tuning batches hold text alone: the towers' weights are counted, and "
                        "their activations are not.");
    if (is_stored_quantised(model))
        explainer->note(
            explainer, assumed,
            "Fine-tuning starts from unquantised weights, though this checkpoint is %s.",
            model->stored_type);
}
