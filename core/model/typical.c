/* A shape for a model of which only the size is known: a Llama-like decoder whose feed-forward
 * width makes up the stated count. */
#include "model/model.h"

enum {
    KV_HEADS = 8,
    HEAD_SIZE = 128,
    VOCABULARY = 128000,
    GATED_MATRICES = 3,
    MOST_EXPERTS = 1024
};

/* Rounded from the Llama 3 and Qwen3 series, and continued at both ends. */
static const struct depth_and_width {
    double up_to; /* active parameters */
    uint64_t hidden;
    uint64_t layers;
} typical[] = {{10e6, 128, 4},    {60e6, 256, 8},    {250e6, 512, 16},   {900e6, 1024, 24},
               {2.5e9, 2048, 24}, {5e9, 3072, 32},   {11e9, 4096, 32},   {20e9, 5120, 40},
               {45e9, 5120, 64},  {150e9, 8192, 80}, {300e9, 12288, 96}, {1e18, 16384, 128}};

static uint64_t less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* `budget` is for all feed-forward blocks, and a token skips `skipped` of it. Returns what the
 * routed experts and their routers take. */
static uint64_t choose_experts(const model_shape *shape, uint64_t budget, uint64_t skipped,
                               layer_shape *layer)
{
    const uint64_t per_width = GATED_MATRICES * shape->hidden * shape->layers;
    const uint64_t sparsity = fwplan_div_up(budget, fwplan_max(less(budget, skipped), 1));

    /* A few wide experts as in Mixtral, or many narrow ones as in Qwen3. */
    const uint64_t chosen = sparsity <= 4 ? 2 : 8;
    uint64_t experts = 4 * chosen;
    while (experts < chosen * sparsity && experts < MOST_EXPERTS)
        experts *= 2;
    const uint64_t routers = experts * shape->hidden * shape->layers;
    const uint64_t width = fwplan_min(skipped / (per_width * (experts - chosen)),
                                      less(budget, routers) / (per_width * experts));
    if (width == 0)
        return 0;
    layer->experts = experts;
    layer->experts_per_token = chosen;
    layer->expert_width = width;
    return routers + per_width * experts * width;
}

fwplan_status model_from_size(arena *memory, uint64_t parameters, uint64_t active_parameters,
                              fwplan_model *model, fwplan_error *error)
{
    const struct depth_and_width *size = typical;
    while ((double)active_parameters > size->up_to)
        size++;
    const uint64_t hidden = size->hidden, layers = size->layers;

    /* The embedding and the head take at most a quarter of a small model. */
    model_shape shape = {.layers = layers,
                         .hidden = hidden,
                         .vocabulary =
                             fwplan_min(VOCABULARY, active_parameters / (8 * hidden) / 128 * 128),
                         .layer = ARENA_NEW(memory, layer_shape, layers),
                         .matrices = {"bf16", 16},
                         .others = {"bf16", 16}};
    if (!shape.layer)
        return out_of_memory(error);
    layer_shape layer = {
        .heads = fwplan_max(hidden / HEAD_SIZE, KV_HEADS), .kv_heads = KV_HEADS, .gated = true};
    layer.head_size = layer.value_size = hidden / layer.heads;

    const uint64_t attention = 2 * hidden * (layer.heads + KV_HEADS) * layer.head_size;
    const uint64_t fixed = (2 * shape.vocabulary + 1) * hidden + layers * (attention + 2 * hidden);
    uint64_t budget = parameters - fixed;
    budget -= choose_experts(&shape, budget, parameters - active_parameters, &layer);
    layer.width = budget / (GATED_MATRICES * hidden * layers);
    shape.remainder = budget % (GATED_MATRICES * hidden * layers);
    for (uint64_t i = 0; i < layers; i++)
        shape.layer[i] = layer;

    model->flags = FWPLAN_MODEL_SHAPE_ASSUMED | FWPLAN_MODEL_GENERATES;
    const fwplan_status status = build_model(memory, &shape, model, error);
    model->active_parameters = active_parameters;
    return status;
}
