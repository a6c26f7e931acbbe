/* The blocks that a family can be made of. Modules are named, shaped and given biases as in the
 * modeling_*.py files of transformers 5. */
#include "model/builder.h"

#include <string.h>

#define MOST_PARAMETERS UINT64_C(1000000000000000)

/* Collects the weights of one layer, or those outside the layers. */
typedef struct table {
    arena *memory;
    const model_shape *shape;
    fwplan_block block;
    list weights;
} table;

static void add(table *to, fwplan_weight weight)
{
    const storage *kept_as =
        fwplan_weight_is_matrix(&weight) ? &to->shape->matrices : &to->shape->others;
    weight.size = FWPLAN_WEIGHT_SIZE;
    weight.block = to->block;
    weight.columns = fwplan_max(weight.columns, 1);
    weight.copies = fwplan_max(weight.copies, 1);
    weight.uses = fwplan_max(weight.uses, 1);
    weight.stored_type = kept_as->type;
    weight.stored_bits = kept_as->bits;
    fwplan_weight *kept = LIST_NEW(to->memory, &to->weights, fwplan_weight);
    if (kept)
        *kept = weight;
}

static void add_norm(table *to, const char *module)
{
    add(to, (fwplan_weight){.role = FWPLAN_ROLE_NORM, .module = module, .rows = to->shape->hidden});
}

static void add_inner_norm(table *to, const char *module, uint64_t length, uint64_t uses)
{
    add(to, (fwplan_weight){
                .role = FWPLAN_ROLE_INNER_NORM, .module = module, .rows = length, .uses = uses});
}

static void add_linear(table *to, fwplan_weight matrix, bool has_bias)
{
    matrix.flags = FWPLAN_WEIGHT_LINEAR;
    add(to, matrix);

    /* A row-parallel layer adds its bias after the sum over ranks, so each rank has it whole. */
    const uint32_t shard = matrix.shard == FWPLAN_SHARD_COLUMNS ? FWPLAN_SHARD_NONE : matrix.shard;
    if (has_bias)
        add(to, (fwplan_weight){.role = FWPLAN_ROLE_BIAS,
                                .shard = shard,
                                .module = arena_printf(to->memory, "%s.bias", matrix.module),
                                .rows = matrix.rows});
}

static fwplan_weight from_stream(const table *to, const char *module, uint64_t rows,
                                 fwplan_shard shard)
{
    return (fwplan_weight){.role = FWPLAN_ROLE_FROM_STREAM,
                           .shard = shard,
                           .module = module,
                           .rows = rows,
                           .columns = to->shape->hidden};
}

static fwplan_weight from_latent(const char *module, uint64_t rows, uint64_t rank)
{
    return (fwplan_weight){.role = FWPLAN_ROLE_FROM_LATENT,
                           .shard = FWPLAN_SHARD_ROWS,
                           .module = module,
                           .rows = rows,
                           .columns = rank};
}

static fwplan_weight to_stream(const table *to, const char *module, uint64_t columns)
{
    return (fwplan_weight){.role = FWPLAN_ROLE_TO_STREAM,
                           .shard = FWPLAN_SHARD_COLUMNS,
                           .module = module,
                           .rows = to->shape->hidden,
                           .columns = columns};
}

static void add_attention(table *to, const layer_shape *layer)
{
    const uint64_t queries = fwplan_mul(layer->heads, layer->head_size);
    const uint64_t keys = fwplan_mul(layer->kv_heads, layer->head_size);
    const uint64_t values = fwplan_mul(layer->kv_heads, layer->value_size);
    const bool bias = layer->qkv_bias;
    add_linear(to, from_stream(to, "self_attn.q_proj", queries, FWPLAN_SHARD_ROWS), bias);
    add_linear(to, from_stream(to, "self_attn.k_proj", keys, FWPLAN_SHARD_KV_HEADS), bias);
    add_linear(to, from_stream(to, "self_attn.v_proj", values, FWPLAN_SHARD_KV_HEADS), bias);
    if (layer->qk_norm) {
        add_inner_norm(to, "self_attn.q_norm", layer->head_size, layer->heads);
        add_inner_norm(to, "self_attn.k_norm", layer->head_size, layer->kv_heads);
    }
}

/* DeepSeek-V2's attention. The rotary part of the keys is shared by all heads and skips the
 * latent. Only the down projections take a bias. */
static void add_mla(table *to, const layer_shape *layer)
{
    const uint64_t queries = fwplan_mul(layer->heads, layer->head_size);
    const uint64_t expanded =
        fwplan_mul(layer->heads, layer->head_size - layer->rotary_size + layer->value_size);
    if (layer->query_rank) {
        add_linear(to,
                   from_stream(to, "self_attn.q_a_proj", layer->query_rank, FWPLAN_SHARD_LATENT),
                   layer->qkv_bias);
        add_inner_norm(to, "self_attn.q_a_layernorm", layer->query_rank, 1);
        add_linear(to, from_latent("self_attn.q_b_proj", queries, layer->query_rank), false);
    } else {
        add_linear(to, from_stream(to, "self_attn.q_proj", queries, FWPLAN_SHARD_ROWS), false);
    }
    add_linear(to,
               from_stream(to, "self_attn.kv_a_proj_with_mqa",
                           layer->latent_rank + layer->rotary_size, FWPLAN_SHARD_LATENT),
               layer->qkv_bias);
    add_inner_norm(to, "self_attn.kv_a_layernorm", layer->latent_rank, 1);
    add_linear(to, from_latent("self_attn.kv_b_proj", expanded, layer->latent_rank), false);
}

static void add_mlp(table *to, const layer_shape *layer, const char *parent)
{
    const char *gate = arena_printf(to->memory, "%s.gate_proj", parent);
    const char *up = arena_printf(to->memory, "%s.up_proj", parent);
    const char *down = arena_printf(to->memory, "%s.down_proj", parent);
    if (layer->gated)
        add_linear(to, from_stream(to, gate, layer->width, FWPLAN_SHARD_ROWS), layer->mlp_bias);
    add_linear(to, from_stream(to, up, layer->width, FWPLAN_SHARD_ROWS), layer->mlp_bias);
    add_linear(to, to_stream(to, down, layer->width), layer->mlp_bias);
}

/* The router and the experts are bare parameters, the experts stacked: none is a Linear module. */
static void add_experts(table *to, const layer_shape *layer)
{
    add(to, (fwplan_weight){.role = FWPLAN_ROLE_ROUTER,
                            .module = "mlp.gate",
                            .rows = layer->experts,
                            .columns = to->shape->hidden});
    const char *first = layer->gated ? "mlp.experts.gate_up_proj" : "mlp.experts.up_proj";
    fwplan_weight matrices[] = {
        from_stream(to, first, (1 + layer->gated) * layer->expert_width, FWPLAN_SHARD_ROWS),
        to_stream(to, "mlp.experts.down_proj", layer->expert_width)};
    to->block = FWPLAN_BLOCK_ROUTED_EXPERTS;
    for (size_t i = 0; i < COUNT_OF(matrices); i++) {
        matrices[i].copies = layer->experts;
        matrices[i].uses = layer->experts_per_token;
        add(to, matrices[i]);
    }
}

static const fwplan_weight *const *layer_weights(arena *memory, const model_shape *shape,
                                                 const layer_shape *layer)
{
    table to = {memory, shape, FWPLAN_BLOCK_MIXER, {0}};
    add_norm(&to, "input_layernorm");
    if (layer->latent_rank)
        add_mla(&to, layer);
    else
        add_attention(&to, layer);
    add_linear(&to, to_stream(&to, "self_attn.o_proj", fwplan_mul(layer->heads, layer->value_size)),
               layer->output_bias);

    to.block = FWPLAN_BLOCK_FEED_FORWARD;
    add_norm(&to, "post_attention_layernorm");
    if (layer->width)
        add_mlp(&to, layer, layer->experts ? "mlp.shared_experts" : "mlp");
    if (layer->experts)
        add_experts(&to, layer);
    return (const fwplan_weight *const *)to.weights.items;
}

static const fwplan_weight *const *outer_weights(arena *memory, const model_shape *shape)
{
    table to = {memory, shape, FWPLAN_BLOCK_INPUT, {0}};
    fwplan_weight words = {.role = FWPLAN_ROLE_EMBEDDING,
                           .shard = FWPLAN_SHARD_ROWS,
                           .module = "embed_tokens",
                           .rows = shape->vocabulary,
                           .columns = shape->hidden};
    add(&to, words);
    if (shape->remainder)
        add(&to, (fwplan_weight){
                     .shard = FWPLAN_SHARD_ROWS, .module = "remainder", .rows = shape->remainder});
    to.block = FWPLAN_BLOCK_OUTPUT;
    add_norm(&to, "norm");
    words.role = FWPLAN_ROLE_HEAD;
    words.module = "lm_head";
    words.flags = FWPLAN_WEIGHT_LINEAR | (shape->tied ? FWPLAN_WEIGHT_TIED : 0);
    add(&to, words);
    return (const fwplan_weight *const *)to.weights.items;
}

typedef struct built_group {
    fwplan_group group; /* first, so that a list of these is a list of groups */
    fwplan_mixer mixer;
    fwplan_feed_forward feed_forward;
    const layer_shape *shape;
} built_group;

static void describe_group(arena *memory, const model_shape *shape, built_group *built)
{
    const layer_shape *layer = built->shape;
    const bool is_mla = layer->latent_rank;
    built->mixer =
        (fwplan_mixer){.size = FWPLAN_MIXER_SIZE,
                       .kind = is_mla ? FWPLAN_MIXER_MLA : FWPLAN_MIXER_ATTENTION,
                       .heads = layer->heads,
                       .kv_heads = layer->kv_heads,
                       .head_size = layer->head_size,
                       .value_size = layer->value_size,
                       .window = layer->window,
                       .cached_values = is_mla ? layer->latent_rank + layer->rotary_size
                                               : fwplan_mul(layer->kv_heads,
                                                            layer->head_size + layer->value_size)};
    built->feed_forward = (fwplan_feed_forward){.size = FWPLAN_FEED_FORWARD_SIZE,
                                                .kind = layer->gated ? FWPLAN_FEED_FORWARD_GATED
                                                                     : FWPLAN_FEED_FORWARD_PLAIN,
                                                .width = layer->width,
                                                .experts = layer->experts,
                                                .experts_per_token = layer->experts_per_token,
                                                .expert_width = layer->expert_width};
    built->group = (fwplan_group){.size = FWPLAN_GROUP_SIZE,
                                  .hidden = shape->hidden,
                                  .mixer = &built->mixer,
                                  .feed_forward = &built->feed_forward,
                                  .weights = layer_weights(memory, shape, layer)};
}

static built_group *group_for(arena *memory, const model_shape *shape, const layer_shape *layer,
                              list *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        built_group *built = groups->items[i];
        if (memcmp(built->shape, layer, sizeof *layer) == 0)
            return built;
    }
    built_group *built = LIST_NEW(memory, groups, built_group);
    if (built) {
        built->shape = layer;
        describe_group(memory, shape, built);
    }
    return built;
}

uint64_t parameters_of(const fwplan_weight *const *weights)
{
    uint64_t sum = 0;
    for (; *weights; weights++)
        sum = fwplan_add(sum, fwplan_weight_parameters(*weights));
    return sum;
}

static uint64_t active_parameters_of(const fwplan_weight *const *weights)
{
    uint64_t sum = 0;
    for (; *weights; weights++) {
        fwplan_weight used = **weights;
        if (used.block == FWPLAN_BLOCK_ROUTED_EXPERTS)
            used.copies = used.uses;
        sum = fwplan_add(sum, fwplan_weight_parameters(&used));
    }
    return sum;
}

fwplan_status build_model(arena *memory, const model_shape *shape, fwplan_model *model,
                          fwplan_error *error)
{
    list groups = {0}, group_of_layer = {0};
    for (uint64_t i = 0; i < shape->layers; i++) {
        built_group *built = group_for(memory, shape, &shape->layer[i], &groups);
        if (!built)
            return out_of_memory(error);
        built->group.layers++;
        list_add(memory, &group_of_layer, &built->group);
    }
    model->weights = outer_weights(memory, shape);
    if (memory->failed || !model->weights)
        return out_of_memory(error);

    model->size = FWPLAN_MODEL_SIZE;
    model->stored_type = shape->matrices.type;
    model->layers = shape->layers;
    model->hidden = shape->hidden;
    model->vocabulary = shape->vocabulary;
    model->max_context = shape->max_context;
    model->groups = (const fwplan_group *const *)groups.items;
    model->group_of_layer = (const fwplan_group *const *)group_of_layer.items;
    model->parameters = model->active_parameters = parameters_of(model->weights);
    for (size_t i = 0; i < groups.count; i++) {
        const fwplan_group *group = groups.items[i];
        model->parameters =
            fwplan_add(model->parameters, fwplan_mul(group->layers, parameters_of(group->weights)));
        model->active_parameters =
            fwplan_add(model->active_parameters,
                       fwplan_mul(group->layers, active_parameters_of(group->weights)));
    }
    if (model->parameters > MOST_PARAMETERS)
        return fwplan_fail(error, FWPLAN_BAD_INPUT,
                           "the sizes of %s overflow: it has more than 10^15 parameters",
                           model->name);
    return FWPLAN_OK;
}
