/* The model as a step runs through it: which weight plays which part, and the order of layers. */
#ifndef ESTIMATORS_LORA_BLUEPRINT_H
#define ESTIMATORS_LORA_BLUEPRINT_H

#include <fwplan/model.h>

enum {
    MOST_READERS = 4,
    MOST_KINDS = 8
};

/* Where a matrix or norm stands within a block. */
enum {
    NORM_BEFORE,
    NORM_AFTER,
    INNER_NORM,                /* of the queries, or of the first latent; then of the next */
    EXPANDER = INNER_NORM + 2, /* of each latent */
    WRITER = EXPANDER + 2,
    ROUTER,
    READER, /* each matrix that reads the block's input */
    PARTS = READER + MOST_READERS
};

enum {
    MIXER_BLOCK,
    CROSS_BLOCK,
    MLP_BLOCK,
    EXPERT_BLOCK,
    BLOCKS
};

typedef struct layer_kind {
    const fwplan_group *group;
    const fwplan_weight *parts[BLOCKS][PARTS]; /* null where there is none */
} layer_kind;

/* Neighbouring layers of one kind. */
typedef struct layer_run {
    size_t kind;
    uint64_t layers;
} layer_run;

typedef struct blueprint {
    const fwplan_weight *embedding; /* each of these may be null */
    const fwplan_weight *final_norm;
    const fwplan_weight *head;
    bool is_complete; /* every weight that computes has its part */
    size_t kind_count;
    layer_kind kinds[MOST_KINDS];
    size_t run_count;
    layer_run *runs;
} blueprint;

size_t most_runs(const fwplan_model *model);

/* `runs` has room for most_runs(). Towers are left out: batches hold text alone. */
void draw_blueprint(const fwplan_model *model, layer_run *runs, blueprint *drawn);

#endif
