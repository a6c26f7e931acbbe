/* What autograd saves for each token, module by module, in transformers' Llama-like layers and
 * PEFT's lora.Linear. */
#include "lora/lora.h"

#include <math.h>

/* RMSNorm keeps its input in fp32, and the normalised values only to train its weight. */
static double saved_by_norm(const recipe *plan, const fwplan_weight *norm)
{
    const double normalised =
        norm->role == FWPLAN_ROLE_NORM ? plan->weight_bytes : plan->compute_bytes;
    return (double)norm->rows * (double)norm->uses *
           (FP32_BYTES + (plan->is_full ? normalised : 0));
}

/* A frozen matrix saves nothing. A trained one saves its input: its own copy if that was cast or
 * dropped out, else the one that its neighbours share, which `wants_shared` then asks for. */
static double saved_by_matrix(const recipe *plan, const fwplan_weight *matrix, bool *wants_shared)
{
    const double inputs = (double)matrix->columns * (double)matrix->uses;
    *wants_shared = false;
    if (is_adapted(plan, matrix)) {
        const double bytes = plan->has_autocast ? plan->compute_bytes : FP32_BYTES;
        *wants_shared = plan->compute_bytes == FP32_BYTES && !plan->has_dropout;
        const double own_input = *wants_shared ? 0 : bytes * inputs;
        return own_input + bytes * (double)plan->rank + (plan->has_dropout ? inputs : 0);
    }
    if (!plan->is_full)
        return 0;
    const bool reads_stream =
        matrix->role == FWPLAN_ROLE_FROM_STREAM || matrix->role == FWPLAN_ROLE_HEAD;
    *wants_shared = !(reads_stream && plan->weight_bytes > plan->compute_bytes);
    return *wants_shared ? 0 : plan->compute_bytes * inputs;
}

/* No fused kernel takes fp32 with grouped queries, so PyTorch falls back to plain arithmetic. */
static bool builds_scores(const recipe *plan, const fwplan_mixer *mixer)
{
    return plan->attention == ATTENTION_EAGER ||
           (plan->compute_bytes == FP32_BYTES && mixer->kv_heads != mixer->heads && !mixer->window);
}

static double saved_by_attention(const recipe *plan, const fwplan_mixer *mixer)
{
    const double heads = (double)mixer->heads, length = (double)plan->seq_len,
                 bytes = plan->compute_bytes;

    /* With a mask or without a fused kernel, keys and values are repeated for every head. */
    const bool has_mask =
        plan->attention == ATTENTION_SDPA && mixer->window && plan->seq_len >= mixer->window;
    const double kv_heads =
        has_mask || builds_scores(plan, mixer) ? heads : (double)mixer->kv_heads;
    const double inputs = bytes * (heads * (double)mixer->head_size +
                                   kv_heads * (double)(mixer->head_size + mixer->value_size));
    if (builds_scores(plan, mixer))
        return inputs + heads * length * (FP32_BYTES + (bytes < FP32_BYTES ? bytes : 0));
    const double output = bytes * heads * (double)mixer->value_size, log_sums = FP32_BYTES * heads;
    return inputs + output + log_sums + (has_mask ? bytes * length : 0);
}

/* The activation function keeps its input; a gate also keeps both factors of its product. An
 * expert keeps its output too, for the router's gradient. */
static double saved_by_feed_forward(const recipe *plan, const fwplan_group *group)
{
    const fwplan_feed_forward *block = group->feed_forward;
    const double chosen = (double)block->experts_per_token;
    const double width = (double)block->width + chosen * (double)block->expert_width;
    const double tensors = block->kind == FWPLAN_FEED_FORWARD_GATED ? 3 : 1;
    return plan->compute_bytes * (tensors * width + chosen * (double)group->hidden);
}

static double saved_by_weights(const recipe *plan, const fwplan_weight *const *weights,
                               bool has_fused_output)
{
    double bytes = 0;
    uint32_t blocks_sharing = 0;
    for (; *weights; weights++) {
        const fwplan_weight *weight = *weights;
        if (weight->role == FWPLAN_ROLE_NORM || weight->role == FWPLAN_ROLE_INNER_NORM)
            bytes += saved_by_norm(plan, weight);
        if (!fwplan_weight_is_matrix(weight) && weight->role != FWPLAN_ROLE_HEAD)
            continue;
        bool wants_shared;
        bytes += saved_by_matrix(plan, weight, &wants_shared);
        const uint32_t block = weight->role == FWPLAN_ROLE_FROM_STREAM ? 1U << weight->block : 0;
        const bool is_kept_already =
            blocks_sharing & block || (has_fused_output && weight->block == FWPLAN_BLOCK_MIXER &&
                                       weight->role == FWPLAN_ROLE_TO_STREAM);
        if (wants_shared && !is_kept_already) {
            bytes += plan->compute_bytes * (double)weight->columns * (double)weight->uses;
            blocks_sharing |= block;
        }
    }
    return bytes;
}

/* Going back through a module holds the gradients of its output and of its input. */
static double scratch_of(const recipe *plan, const fwplan_group *group)
{
    double widest = 0;
    for (const fwplan_weight *const *each = group->weights; *each; each++) {
        const fwplan_weight *weight = *each;
        const bool works_in_fp32 = is_adapted(plan, weight) && !plan->has_autocast;
        const double side =
            (double)fwplan_max(weight->rows, weight->columns) * (double)weight->uses;
        widest = fmax(widest, side * (works_in_fp32 ? FP32_BYTES : plan->compute_bytes));
    }
    const double scores = FP32_BYTES * (double)group->mixer->heads * (double)plan->seq_len;
    return 2 * fmax(widest, builds_scores(plan, group->mixer) ? scores : 0);
}

activations activations_of(const fwplan_model *model, const recipe *plan)
{
    activations saved = {.outside = saved_by_weights(plan, model->weights, false)};
    for (const fwplan_group *const *each = model->groups; *each; each++) {
        const fwplan_group *group = *each;
        if (group->stack == FWPLAN_STACK_TOWER)
            continue;
        const double layer =
            saved_by_weights(plan, group->weights, !builds_scores(plan, group->mixer)) +
            saved_by_attention(plan, group->mixer) + saved_by_feed_forward(plan, group);

        /* A checkpointed layer keeps only its input, and saves the rest when it is run again. */
        const double input = plan->weight_bytes * (double)group->hidden;
        saved.layers += (double)group->layers * (plan->checkpointing ? input : layer);
        saved.largest_layer = fmax(saved.largest_layer, layer);
        saved.layer_scratch = fmax(saved.layer_scratch, scratch_of(plan, group));
    }
    return saved;
}
