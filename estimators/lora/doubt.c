/* How far the ledger may be from a real run. */
#include "lora/lora.h"

#include "common/survey.h"

/* Each trainer has its own version of these, or its own code beside them. */
static bool varies_among_trainers(const recipe *plan)
{
    return plan->kernels != KERNELS_PLAIN || plan->compiles || plan->loss == LOSS_FUSED ||
           plan->offloads_activations || plan->cp > 1 || plan->objective != OBJECTIVE_SFT ||
           (plan->quantises_experts && plan->quantization != QUANTIZATION_NONE);
}

static bool has_untraced_setting(const recipe *plan)
{
    const bool is_sft = plan->objective == OBJECTIVE_SFT;
    return plan->kernels == KERNELS_UNSLOTH || plan->compiles || plan->precision == PRECISION_FP8 ||
           (plan->loss == LOSS_FUSED && is_sft) || (plan->gpus > 1 && !is_sft) ||
           (plan->offloads_activations && !plan->checkpointing) ||
           (plan->offload != OFFLOAD_NONE && !is_fsdp(plan)) || is_paged(plan) ||
           (plan->quantises_experts && plan->quantization != QUANTIZATION_NONE);
}

bool is_traced(const step *run)
{
    return !has_untraced_setting(&run->plan) && run->where->map.is_complete &&
           is_plain_decoder(run->where->common.model);
}

/* docs/contributors/memory.md has the method. */
double traced_error(const step *run)
{
    static const double with_other_libraries = 0.01;
    const bool is_plain = run->plan.sharding == SHARDING_NONE && !varies_among_trainers(&run->plan);
    return is_traced(run) && !is_plain ? with_other_libraries : 0;
}

/* constants/finetune.ini has the runs behind these shares. */
uint64_t tensor_doubt(const step *run, const peak *alive)
{
    const allowances *allowed = &run->where->allowed;
    const double allocated = (double)(alive->total - alive->weights - alive->optimizer);
    const double passing = allocated - (double)alive->of[GRADIENTS];
    const bool is_uneven = run->plan.lengths_vary && !run->plan.packs;
    const double own = allowed->peak_doubt * (double)alive->total +
                       (is_traced(run) ? 0 : allowed->untraced_step_doubt * allocated) +
                       (varies_among_trainers(&run->plan) ? allowed->trainer_doubt * passing : 0) +
                       (is_uneven ? allowed->uneven_doubt * alive->batch_slack : 0) +
                       allowed->zero3_doubt * run->held.zero3_live_bytes;
    return fwplan_add(
        fwplan_whole(own),
        shared_doubt_bytes(&run->where->common, alive->reserved - alive->total, alive->total));
}

uint64_t step_doubt(const step *run, const peak *alive)
{
    return fwplan_add(tensor_doubt(run, alive),
                      shared_doubt_bytes(&run->where->common, alive->runtime, 0));
}

/* The phase that needs less may still be the one that could need the most. */
uint64_t plan_doubt(const step *run, const peak *alive)
{
    const loading *load = &run->load;
    const uint64_t load_doubt =
        shared_doubt_bytes(&run->where->common, load->required - load->weights, load->weights);
    const uint64_t most = fwplan_max(fwplan_add(alive->required, step_doubt(run, alive)),
                                     fwplan_add(load->required, load_doubt));
    return most - fwplan_max(alive->required, load->required);
}
