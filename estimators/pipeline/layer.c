/* One layer's parameters, and what it keeps for the backward pass. Origin: the modules of
 * Megatron-Core 0.20 on Transformer Engine, which agree with Korthikanti et al. 2022 (arXiv
 * 2205.05198) without dropout. A norm, a matrix and an activation function each keep their input;
 * attention keeps its queries, keys, values and output. */
#include "pipeline/digest.h"

/* Megatron-Core replicates MLA's down projections under Transformer Engine. */
void count_weight(const fwplan_weight *weight, uint64_t parameters, tally *to)
{
    if (weight->block == FWPLAN_BLOCK_ROUTED_EXPERTS)
        to->expert += parameters;
    else if (weight->shard == FWPLAN_SHARD_NONE || weight->shard == FWPLAN_SHARD_LATENT)
        to->whole += parameters;
    else
        to->split += parameters;
}

static void save(layer_kind *to, part by, scale how, uint32_t dropped_by, double values)
{
    saved_tensor *each = to->tensors, *end = to->tensors + to->tensor_count;
    while (each < end && (each->part != by || each->scale != how || each->dropped_by != dropped_by))
        each++;
    if (values <= 0 || each == to->tensors + MOST_TENSORS)
        return;
    to->tensor_count += each == end;
    *each = (saved_tensor){each->values + values, (uint16_t)how, (uint16_t)by, dropped_by};
}

static double outputs_of(const fwplan_weight *weight)
{
    return (double)weight->rows * (double)weight->uses;
}

static double inputs_of(const fwplan_weight *weight)
{
    return (double)weight->columns * (double)weight->uses;
}

static part part_of(const fwplan_weight *weight)
{
    if (weight->block == FWPLAN_BLOCK_ROUTED_EXPERTS)
        return PART_EXPERTS;
    if (weight->block == FWPLAN_BLOCK_FEED_FORWARD)
        return weight->role == FWPLAN_ROLE_NORM     ? PART_FEED_FORWARD_NORM
               : weight->role == FWPLAN_ROLE_ROUTER ? PART_ROUTER
                                                    : PART_MLP;
    switch (weight->role) {
    case FWPLAN_ROLE_NORM:
        return PART_MIXER_NORM;
    case FWPLAN_ROLE_FROM_STREAM:
        return PART_MIXER_INPUT;
    case FWPLAN_ROLE_FROM_LATENT:
        return PART_LATENT_EXPANSION;
    case FWPLAN_ROLE_TO_STREAM:
        return PART_MIXER_OUTPUT;
    default:
        return PART_MIXER_CORE;
    }
}

/* MLA's projections only lead to the queries, keys and values, which save_attention counts. */
static void save_for_weight(const fwplan_weight *weight, part by, layer_kind *to)
{
    const uint32_t with_mlp = to->has_experts ? MODULE_MOE | MODULE_SHARED_EXPERTS : MODULE_MLP;
    const bool is_latent = to->mixer == FWPLAN_MIXER_MLA,
               is_last = weight->role == FWPLAN_ROLE_TO_STREAM;
    const bool is_convolution = weight->role == FWPLAN_ROLE_OTHER && weight->columns > 1;
    if (weight->role == FWPLAN_ROLE_NORM)
        save(to, by, SCALE_STREAM, 0, outputs_of(weight));
    else if (by == PART_ROUTER) /* the scores and their softmax, both in fp32 */
        save(to, by, SCALE_STREAM, MODULE_MOE, 4 * outputs_of(weight));
    else if (by == PART_MLP && is_last)
        save(to, by, SCALE_SPLIT_TO_MATRIX, with_mlp, inputs_of(weight));
    else if (by == PART_MLP && fwplan_weight_is_matrix(weight))
        save(to, by, SCALE_SPLIT, with_mlp, outputs_of(weight));
    else if (by == PART_EXPERTS && is_last) {
        save(to, by, SCALE_DISPATCHED, MODULE_MOE, outputs_of(weight));
        save(to, by, SCALE_SPLIT_TO_MATRIX, MODULE_MOE | MODULE_MOE_ACT, inputs_of(weight));
    } else if (by == PART_EXPERTS && fwplan_weight_is_matrix(weight))
        save(to, by, SCALE_SPLIT, MODULE_MOE, outputs_of(weight));
    else if (by == PART_MIXER_OUTPUT)
        save(to, by, SCALE_SPLIT_TO_MATRIX, 0, inputs_of(weight));
    else if (by == PART_LATENT_EXPANSION) /* the latent, before and after its norm */
        save(to, by, SCALE_STREAM, 0, 2 * inputs_of(weight));
    else if (!is_latent && (by == PART_MIXER_INPUT || weight->role == FWPLAN_ROLE_INNER_NORM ||
                            (by == PART_MIXER_CORE && is_convolution)))
        save(to, PART_MIXER_CORE, SCALE_SPLIT, 0, outputs_of(weight));
}

static void save_attention(const fwplan_mixer *mixer, layer_kind *to)
{
    const double heads = (double)mixer->heads;
    const double keys_and_values =
        (double)mixer->kv_heads * (double)(mixer->head_size + mixer->value_size);
    if (mixer->kind == FWPLAN_MIXER_MLA)
        save(to, PART_MIXER_CORE, SCALE_SPLIT, MODULE_MLA_UP_PROJ,
             heads * (double)mixer->head_size + keys_and_values);
    save(to, PART_MIXER_CORE, SCALE_ONLY_FP8, MODULE_CORE_ATTN, heads * (double)mixer->value_size);
    save(to, PART_MIXER_CORE, SCALE_SCORES, MODULE_CORE_ATTN, heads);

    /* The ring of context parallelism keeps its own copy. */
    save(to, PART_MIXER_CORE, SCALE_ONLY_CP, MODULE_CORE_ATTN, keys_and_values);
}

/* A block's normed input. `layernorm` frees it only where the norm is a module of its own, before
 * MLA and experts; elsewhere it is fused with the first matrix. A router needs it in 16 bits. */
static void save_block_inputs(const fwplan_group *group, layer_kind *to)
{
    const double hidden = (double)group->hidden;
    if (to->mixer != FWPLAN_MIXER_NONE || group->cross_attention)
        save(to, PART_MIXER_INPUT, SCALE_STREAM_TO_MATRIX,
             to->mixer == FWPLAN_MIXER_MLA ? MODULE_LAYERNORM : 0, hidden);
    if (to->has_experts)
        save(to, PART_ROUTER, SCALE_STREAM, MODULE_LAYERNORM, hidden);
    else if (group->feed_forward->kind != FWPLAN_FEED_FORWARD_NONE)
        save(to, PART_MLP, SCALE_STREAM_TO_MATRIX, MODULE_MLP, hidden);
}

void digest_layer(const fwplan_group *group, layer_kind *to)
{
    to->mixer = group->mixer->kind;
    to->has_experts = group->feed_forward->experts > 0;
    part by = PART_MIXER_CORE;
    for (const fwplan_weight *const *each = group->weights; *each; each++) {
        const fwplan_weight *weight = *each;
        const uint64_t parameters = fwplan_weight_parameters(weight);

        /* These follow the matrix that they belong to. */
        const bool follows = weight->role == FWPLAN_ROLE_BIAS ||
                             (weight->role == FWPLAN_ROLE_INNER_NORM && by == PART_MIXER_INPUT);
        by = follows ? by : part_of(weight);
        count_weight(weight, parameters, &to->parameters);
        count_weight(weight, parameters, &to->parts[by]);
        if (fwplan_weight_is_matrix(weight)) {
            count_weight(weight, parameters, &to->matrices);
            count_weight(weight, weight->rows * weight->columns, &to->shapes);
        }
        if (weight->role != FWPLAN_ROLE_BIAS)
            save_for_weight(weight, by, to);
    }
    save_block_inputs(group, to);
    if (to->mixer == FWPLAN_MIXER_ATTENTION || to->mixer == FWPLAN_MIXER_MLA)
        save_attention(group->mixer, to);
}
