/* What would make a fine-tuning step fit. */
#include "lora/lora.h"

#include "common/flags.h"

#include <inttypes.h>

enum {
    MOST_GPUS = 1024
};

static void offer_more_gpus(const recipe *plan, fwplan_value *const *options,
                            fwplan_advisor *advisor)
{
    for (uint64_t gpus = 2; gpus <= MOST_GPUS; gpus *= 2) {
        if (gpus <= plan->gpus)
            continue;
        flag_line flags = {0};
        add_count_flag(&flags, "gpus", gpus);
        if (options[SHARDING]->state == FWPLAN_GIVEN && plan->sharding < SHARDING_ZERO3)
            add_flags(&flags, "--sharding fsdp");
        char cost[64];
        snprintf(cost, sizeof cost, "%" PRIu64 " GPUs", gpus);
        if (advisor->offer(advisor, flags.text, cost))
            return;
    }
}

void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor)
{
    const recipe plan = recipe_of(frame->options);
    const step run = step_of(prepared, &plan);
    flag_line batch = {0}, four_bits = {0};
    add_count_flag(&batch, "micro-batch", fwplan_max(largest_micro_batch(&run), 1));
    add_flags(&four_bits, "--method qlora");
    reopen_flag(&four_bits, "quantization", frame->options[QUANTIZATION]);

    const bool has_moments =
        plan.optimizer == OPTIMIZER_ADAMW || plan.optimizer == OPTIMIZER_ADAMW_FOREACH;
    const remedy lossless[] = {
        {plan.attention == ATTENTION_EAGER, "--attention sdpa", "nothing"},
        {plan.optimizer == OPTIMIZER_ADAMW_FOREACH, "--optimizer adamw", "nothing"},
        {plan.micro_batch > 1, batch.text, "more accumulation"},
        {plan.gpus > 1 && plan.sharding < SHARDING_ZERO3, "--sharding fsdp", "more communication"},
        {!plan.checkpointing, "--checkpointing on", "a second forward pass"},
        {plan.loss == LOSS_PLAIN, "--loss chunked", "a fused loss kernel"}};
    const remedy lossy[] = {
        {plan.is_full && has_moments, "--optimizer adamw-8bit", "some accuracy"},
        {plan.is_full, "--method lora", "training adapters only"},
        {plan.quantization != QUANTIZATION_4BIT, four_bits.text, "adapters on 4-bit weights"}};
    offer_remedies(advisor, lossless, sizeof lossless / sizeof lossless[0]);
    for (size_t i = 0; i < sizeof lossy / sizeof lossy[0]; i++)
        offer_remedies(advisor, &lossy[i], 1);
    offer_shorter_sequences(advisor, plan.seq_len);
    offer_more_gpus(&plan, frame->options, advisor);
}
