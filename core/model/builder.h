/* From a shape to the model's groups and its table of weights. */
#ifndef CORE_MODEL_BUILDER_H
#define CORE_MODEL_BUILDER_H

#include "model/assemble.h"

/* All fields have one type, so that there is no padding and like layers compare equal. Switches
 * are 0 or 1. docs/families.md says what each field means. */
typedef struct layer_shape {
    uint64_t heads;
    uint64_t kv_heads;
    uint64_t head_size;
    uint64_t value_size;
    uint64_t window;
    uint64_t latent_rank; /* not 0 makes the mixer MLA */
    uint64_t query_rank;
    uint64_t rotary_size;
    uint64_t qkv_bias;
    uint64_t output_bias;
    uint64_t qk_norm;
    uint64_t gated;
    uint64_t width;
    uint64_t mlp_bias;
    uint64_t experts;
    uint64_t experts_per_token;
    uint64_t expert_width;
} layer_shape;

typedef struct storage {
    const char *type;
    double bits;
} storage;

typedef struct model_shape {
    uint64_t layers;
    uint64_t hidden;
    uint64_t vocabulary;
    uint64_t max_context;
    uint64_t tied;
    uint64_t remainder; /* parameters that an assumed shape lacks to reach its stated size */
    layer_shape *layer; /* one for each of `layers` */
    storage matrices;   /* of the layers */
    storage others;
} model_shape;

/* Fills all but the model's name, architecture, source and flags. */
fwplan_status build_model(arena *memory, const model_shape *shape, fwplan_model *model,
                          fwplan_error *error);

#endif
