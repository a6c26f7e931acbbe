/* The blocks that a family can be made of. Modules are named, shaped and given biases as in the
 * modeling_*.py files of transformers 5. */
#include "model/builder.h"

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
    weight.block = to->block;
    weight.stored_type = kept_as->type;
    weight.stored_bits = kept_as->bits;
    add_weight(to->memory, &to->weights, weight);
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

static void add_attention(table *to, const layer_shape *each)
{
    const uint64_t queries = fwplan_mul(each->heads, each->head_size);
    const uint64_t keys = fwplan_mul(each->kv_heads, each->head_size);
    const uint64_t values = fwplan_mul(each->kv_heads, each->value_size);
    const bool bias = each->qkv_bias;
    add_linear(to, from_stream(to, "self_attn.q_proj", queries, FWPLAN_SHARD_ROWS), bias);
    add_linear(to, from_stream(to, "self_attn.k_proj", keys, FWPLAN_SHARD_KV_HEADS), bias);
    add_linear(to, from_stream(to, "self_attn.v_proj", values, FWPLAN_SHARD_KV_HEADS), bias);
    if (each->qk_norm) {
        add_inner_norm(to, "self_attn.q_norm", each->head_size, each->heads);
        add_inner_norm(to, "self_attn.k_norm", each->head_size, each->kv_heads);
    }
}

/* DeepSeek-V2's attention. The rotary part of the keys is shared by all heads and skips the
 * latent. Only the down projections take a bias. */
static void add_mla(table *to, const layer_shape *each)
{
    const uint64_t queries = fwplan_mul(each->heads, each->head_size);
    const uint64_t expanded =
        fwplan_mul(each->heads, each->head_size - each->rotary_size + each->value_size);
    if (each->query_rank) {
        add_linear(to, from_stream(to, "self_attn.q_a_proj", each->query_rank, FWPLAN_SHARD_LATENT),
                   each->qkv_bias);
        add_inner_norm(to, "self_attn.q_a_layernorm", each->query_rank, 1);
        add_linear(to, from_latent("self_attn.q_b_proj", queries, each->query_rank), false);
    } else {
        add_linear(to, from_stream(to, "self_attn.q_proj", queries, FWPLAN_SHARD_ROWS), false);
    }
    add_linear(to,
               from_stream(to, "self_attn.kv_a_proj_with_mqa",
                           each->latent_rank + each->rotary_size, FWPLAN_SHARD_LATENT),
               each->qkv_bias);
    add_inner_norm(to, "self_attn.kv_a_layernorm", each->latent_rank, 1);
    add_linear(to, from_latent("self_attn.kv_b_proj", expanded, each->latent_rank), false);
}

static void add_mlp(table *to, const layer_shape *each, const char *parent)
{
    const char *gate = arena_printf(to->memory, "%s.gate_proj", parent);
    const char *up = arena_printf(to->memory, "%s.up_proj", parent);
    const char *down = arena_printf(to->memory, "%s.down_proj", parent);
    if (each->gated)
        add_linear(to, from_stream(to, gate, each->width, FWPLAN_SHARD_ROWS), each->mlp_bias);
    add_linear(to, from_stream(to, up, each->width, FWPLAN_SHARD_ROWS), each->mlp_bias);
    add_linear(to, to_stream(to, down, each->width), each->mlp_bias);
}

/* The router and the experts are bare parameters, the experts stacked: none is a Linear module. */
static void add_experts(table *to, const layer_shape *each)
{
    add(to, (fwplan_weight){.role = FWPLAN_ROLE_ROUTER,
                            .module = "mlp.gate",
                            .rows = each->experts,
                            .columns = to->shape->hidden});
    const char *first = each->gated ? "mlp.experts.gate_up_proj" : "mlp.experts.up_proj";
    fwplan_weight matrices[] = {
        from_stream(to, first, (1 + each->gated) * each->expert_width, FWPLAN_SHARD_ROWS),
        to_stream(to, "mlp.experts.down_proj", each->expert_width)};
    to->block = FWPLAN_BLOCK_ROUTED_EXPERTS;
    for (size_t i = 0; i < COUNT_OF(matrices); i++) {
        matrices[i].copies = each->experts;
        matrices[i].uses = each->experts_per_token;
        add(to, matrices[i]);
    }
}

static list layer_weights(arena *memory, const model_shape *shape, const layer_shape *each)
{
    table to = {memory, shape, FWPLAN_BLOCK_MIXER, {0}};
    add_norm(&to, "input_layernorm");
    if (each->latent_rank)
        add_mla(&to, each);
    else
        add_attention(&to, each);
    add_linear(&to, to_stream(&to, "self_attn.o_proj", fwplan_mul(each->heads, each->value_size)),
               each->output_bias);

    to.block = FWPLAN_BLOCK_FEED_FORWARD;
    add_norm(&to, "post_attention_layernorm");
    if (each->width)
        add_mlp(&to, each, each->experts ? "mlp.shared_experts" : "mlp");
    if (each->experts)
        add_experts(&to, each);
    return to.weights;
}

static list outer_weights(arena *memory, const model_shape *shape)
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
    return to.weights;
}

static model_layer describe_layer(arena *memory, const model_shape *shape, const layer_shape *each)
{
    const bool is_mla = each->latent_rank;
    return (model_layer){
        .hidden = shape->hidden,
        .mixer = {.kind = is_mla ? FWPLAN_MIXER_MLA : FWPLAN_MIXER_ATTENTION,
                  .heads = each->heads,
                  .kv_heads = each->kv_heads,
                  .head_size = each->head_size,
                  .value_size = each->value_size,
                  .window = each->window,
                  .cached_values =
                      is_mla ? each->latent_rank + each->rotary_size
                             : fwplan_mul(each->kv_heads, each->head_size + each->value_size)},
        .feed_forward = {.kind =
                             each->gated ? FWPLAN_FEED_FORWARD_GATED : FWPLAN_FEED_FORWARD_PLAIN,
                         .width = each->width,
                         .experts = each->experts,
                         .experts_per_token = each->experts_per_token,
                         .expert_width = each->expert_width},
        .weights = layer_weights(memory, shape, each)};
}

fwplan_status build_model(arena *memory, const model_shape *shape, fwplan_model *model,
                          fwplan_error *error)
{
    list layers = {0};
    for (uint64_t i = 0; i < shape->layers; i++) {
        model_layer *each = LIST_NEW(memory, &layers, model_layer);
        if (each)
            *each = describe_layer(memory, shape, &shape->layer[i]);
    }
    const list outer = outer_weights(memory, shape);
    model->stored_type = shape->matrices.type;
    model->vocabulary = shape->vocabulary;
    model->max_context = shape->max_context;
    return assemble_model(memory, &layers, &outer, model, error);
}
