/* What would make a fine-tuning step fit. */
#include "lora/lora.h"

#include "common/flags.h"

#include <inttypes.h>

enum {
    MOST_GPUS = 1024
};

/* FSDP cannot offload the optimizer alone. */
static const char *full_sharding(const recipe *plan)
{
    return plan->offload == OFFLOAD_OPTIMIZER ? "--sharding zero3" : "--sharding fsdp";
}

/* Offers the fewest GPUs that fit, by doubling, on top of the other `remedies`. The last of those
 * is left blank for the GPUs. */
static bool offer_more_gpus(const recipe *plan, fwplan_value *const *options, remedy *remedies,
                            size_t count, fwplan_advisor *advisor)
{
    bool fits = false;
    for (uint64_t gpus = 2; !fits && gpus <= MOST_GPUS; gpus *= 2) {
        flag_line flags = {0};
        add_count_flag(&flags, "gpus", gpus);
        if (options[SHARDING]->state == FWPLAN_GIVEN && plan->sharding < SHARDING_ZERO3)
            add_flags(&flags, full_sharding(plan));
        char cost[64];
        snprintf(cost, sizeof cost, "%" PRIu64 " GPUs", gpus);
        remedies[count - 1] = (remedy){true, flags.text, cost};
        fits = gpus > plan->gpus && offer_together(advisor, remedies, count);
        remedies[count - 1] = (remedy){0};
    }
    return fits;
}

void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor)
{
    const recipe plan = recipe_of(frame->options);
    const scenario *where = prepared;
    const step run = step_of(where, &plan);
    const uint64_t required = peak_of(&run, plan.micro_batch, plan.seq_len).required;
    flag_line batch = {0}, four_bits = {0}, offloaded = {0};
    add_count_flag(&batch, "micro-batch", fwplan_max(largest_micro_batch(&run, required), 1));
    add_flags(&four_bits, "--method qlora");
    reopen_flag(&four_bits, "quantization", frame->options[QUANTIZATION]);
    add_flags(&offloaded, "--offload optimizer");
    if (!is_deepspeed(&plan))
        reopen_flag(&offloaded, "sharding", frame->options[SHARDING]);

    const bool has_moments =
        plan.optimizer == OPTIMIZER_ADAMW || plan.optimizer == OPTIMIZER_ADAMW_FOREACH;
    const bool has_fp32_weights = plan.stored_width == FP32_BYTES && !plan.upcasts;
    const bool has_host = has_host_memory(where->scene.device);
    remedy remedies[] = {
        {plan.attention == ATTENTION_EAGER, "--attention sdpa", "a fused kernel"},
        {plan.optimizer == OPTIMIZER_ADAMW_FOREACH, "--optimizer adamw", "a fused kernel"},
        {plan.micro_batch > 1, batch.text, "more accumulation"},
        {plan.gpus > 1 && plan.sharding < SHARDING_ZERO3, full_sharding(&plan),
         "more communication"},
        {!plan.checkpointing, "--checkpointing on", "a second forward pass"},
        {plan.loss == LOSS_PLAIN, "--loss chunked", "a fused loss kernel"},
        {plan.upcasts, "--upcast off", "16-bit norms and tables"},
        {has_fp32_weights && where->scene.device->dtypes & FWPLAN_BF16, "--precision bf16",
         "16-bit weights"},
        {plan.is_full && has_moments, "--optimizer adamw-8bit", "some accuracy"},
        {plan.is_full && has_moments && has_host && plan.offload == OFFLOAD_NONE, offloaded.text,
         "host memory and time"},
        {plan.is_full, "--method lora", "training adapters only"},
        {plan.quantization != QUANTIZATION_4BIT, four_bits.text, "adapters on 4-bit weights"},
        {0}};
    const size_t count = sizeof remedies / sizeof remedies[0];
    const bool any_fits = offer_remedies(advisor, remedies, count);
    offer_shorter_sequences(advisor, plan.seq_len);
    if (!offer_more_gpus(&plan, frame->options, &remedies[count - 1], 1, advisor) && !any_fits)
        offer_more_gpus(&plan, frame->options, remedies, count, advisor);
}
