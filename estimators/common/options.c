#include "common/options.h"

#include "common/arithmetic.h"

#include <inttypes.h>

uint64_t length_within_limit(const fwplan_model *model, uint64_t usual)
{
    return model->max_context ? fwplan_min(usual, model->max_context) : usual;
}

void warn_past_limit(fwplan_explainer *explainer, const fwplan_model *model, const char *option,
                     uint64_t length)
{
    if (model->max_context && length > model->max_context)
        explainer->note(explainer, FWPLAN_NOTE_WARNING,
                        "--%s %" PRIu64 " is past the model's own limit of %" PRIu64 " tokens.",
                        option, length, model->max_context);
}

/* Megatron's TransformerConfig and vLLM's attention layers have the same two rules. */
fwplan_status check_heads(const fwplan_model *model, uint64_t tp, fwplan_error *error)
{
    /* Heads that were only assumed are no ground for a refusal. */
    if (model->flags & FWPLAN_MODEL_SHAPE_ASSUMED)
        return FWPLAN_OK;
    for (const fwplan_group *const *group = model->groups; *group; group++) {
        const fwplan_mixer *mixer = (*group)->mixer;
        if ((*group)->stack != FWPLAN_STACK_MAIN || mixer->kind == FWPLAN_MIXER_NONE)
            continue;
        if (mixer->heads % tp) {
            fwplan_refuse(error, "tp", "does not divide the model's %" PRIu64 " attention heads",
                          mixer->heads);
            hint_divisors(error, mixer->kv_heads);
            return FWPLAN_BAD_INPUT;
        }
        if (mixer->kv_heads % tp && tp % mixer->kv_heads) {
            fwplan_refuse(error, "tp",
                          "is neither a divisor nor a multiple of the model's %" PRIu64 " KV heads",
                          mixer->kv_heads);
            hint_divisors(error, mixer->kv_heads);
            return FWPLAN_BAD_INPUT;
        }
    }
    return FWPLAN_OK;
}
