/* Sums the weight table into running totals over the layers, so that any stage costs one
 * subtraction however many layers and kinds of layer it has. */
#include "pipeline/pipeline.h"

#include "common/survey.h"

#include <math.h>

/* What Transformer Engine's modules keep for the backward pass, as Korthikanti et al. 2022
 * (arXiv 2205.05198) count it without dropout: a norm its input and output, a column-parallel
 * matrix its output, and a row-parallel one its input. */
static void add_saved_values(const fwplan_weight *weight, load *to)
{
    const double outputs = (double)weight->rows * (double)weight->uses;
    if (weight->role == FWPLAN_ROLE_NORM) {
        to->stream_values += 2 * outputs;
    } else if (weight->role == FWPLAN_ROLE_TO_STREAM) {
        to->split_values += (double)weight->columns * (double)weight->uses;
        if (weight->block == FWPLAN_BLOCK_ROUTED_EXPERTS)
            to->dispatched_values += outputs;
    } else if (fwplan_weight_is_matrix(weight) || weight->role == FWPLAN_ROLE_INNER_NORM) {
        to->split_values += outputs;
    }
}

static void add_weight(const fwplan_weight *weight, load *to)
{
    uint64_t *parameters = weight->block == FWPLAN_BLOCK_ROUTED_EXPERTS ? &to->expert_parameters
                           : weight->shard == FWPLAN_SHARD_NONE         ? &to->whole_parameters
                                                                        : &to->split_parameters;
    *parameters += fwplan_weight_parameters(weight);
    add_saved_values(weight, to);
}

static void add_layer(const fwplan_group *group, load *to)
{
    for (const fwplan_weight *const *weight = group->weights; *weight; weight++)
        add_weight(*weight, to);
    const fwplan_mixer *mixer = group->mixer;
    const double keys_and_values =
        (double)mixer->kv_heads * (double)(mixer->head_size + mixer->value_size);
    to->kv_values += keys_and_values;
    to->score_heads += (double)mixer->heads;

    /* MLA builds its keys anew, from the expanded latent and the shared rotary part. */
    if (mixer->kind == FWPLAN_MIXER_MLA)
        to->split_values += (double)mixer->heads * (double)mixer->head_size;
}

/* Transformer Engine's get_dummy_wgrad keeps one 16-bit gradient for each shape of matrix. */
static void add_shapes(const fwplan_group *group, digest *to)
{
    uint64_t plain = 0, expert = 0;
    for (const fwplan_weight *const *each = group->weights; *each; each++)
        if (fwplan_weight_is_matrix(*each))
            *((*each)->block == FWPLAN_BLOCK_ROUTED_EXPERTS ? &expert : &plain) +=
                (*each)->rows * (*each)->columns;
    to->shape_parameters = fwplan_max(to->shape_parameters, plain);
    to->expert_shape_parameters = fwplan_max(to->expert_shape_parameters, expert);
}

static void keep_largest(const fwplan_group *group, load *largest)
{
    load layer = {0};
    add_layer(group, &layer);
    largest->stream_values = fmax(largest->stream_values, layer.stream_values);
    largest->split_values = fmax(largest->split_values, layer.split_values);
    largest->kv_values = fmax(largest->kv_values, layer.kv_values);
    largest->dispatched_values = fmax(largest->dispatched_values, layer.dispatched_values);
    largest->score_heads = fmax(largest->score_heads, layer.score_heads);
}

fwplan_status prepare(void *self, const fwplan_model *model, const fwplan_device *device,
                      void **prepared, fwplan_error *error)
{
    if (!(model->flags & FWPLAN_MODEL_GENERATES) || has_stack(model, FWPLAN_STACK_ENCODER))
        return fwplan_fail(error, FWPLAN_UNSUPPORTED,
                           "ranks are laid out for decoders of text, and %s is none", model->name);
    const size_t bytes = sizeof(digest) + (model->layers + 1) * sizeof(load);
    const fwplan_status status = new_scene(self, model, device, bytes, prepared, error);
    if (status)
        return status;
    digest *made = *prepared;
    made->experts = experts_of(model);

    /* The host holds the total to 10^15 parameters, so these sums cannot overflow. */
    for (uint64_t i = 0; i < model->layers; i++) {
        made->before[i + 1] = made->before[i];
        add_layer(model->group_of_layer[i], &made->before[i + 1]);
    }
    for (const fwplan_group *const *group = model->groups;
         *group && (*group)->stack == FWPLAN_STACK_MAIN; group++) {
        keep_largest(*group, &made->largest_layer);
        add_shapes(*group, made);
    }
    for (const fwplan_weight *const *each = model->weights; *each; each++) {
        const fwplan_weight *weight = *each;
        made->is_tied |= (weight->flags & FWPLAN_WEIGHT_TIED) != 0;
        if (weight->stack == FWPLAN_STACK_MAIN && weight->role != FWPLAN_ROLE_EMBEDDING &&
            weight->role != FWPLAN_ROLE_HEAD)
            add_weight(weight, weight->block == FWPLAN_BLOCK_INPUT ? &made->input : &made->output);
    }
    return FWPLAN_OK;
}
