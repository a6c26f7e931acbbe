/* The memory of each pipeline rank in a Megatron run. */
#ifndef ESTIMATORS_PIPELINE_H
#define ESTIMATORS_PIPELINE_H

#include "common/topology.h"

enum {
    VPP = TOPOLOGY_OPTIONS,
    FIRST_STAGE_LAYERS,
    LAST_STAGE_LAYERS,
    PARALLEL_OPTIONS, /* giving any option before this, but the GPUs, fixes the layout */
    SEQ_LEN = PARALLEL_OPTIONS,
    MICRO_BATCH,
    GLOBAL_BATCH,
    PRECISION,
    OPTIMIZER,
    ATTENTION,
    RECOMPUTE,
    SEQUENCE_PARALLEL,
    DISTRIBUTED_OPTIMIZER,
    PADDED_VOCAB_SIZE,
    FRAMEWORK
};

enum {
    MOST_CHUNKS = 128
};

/* From the cheapest in time to the cheapest in memory. */
typedef enum recompute {
    RECOMPUTE_NONE,
    RECOMPUTE_SELECTIVE,
    RECOMPUTE_FULL,
    RECOMPUTE_MODES
} recompute;

/* What some layers hold, by how parallelism divides it. Every field adds up over layers. */
typedef struct load {
    uint64_t whole_parameters; /* on every tensor-parallel rank */
    uint64_t split_parameters;
    uint64_t expert_parameters;

    /* Numbers saved for the backward pass, for each token. */
    double stream_values; /* divided only by sequence parallelism */
    double split_values;
    double kv_values;         /* among split_values; context parallelism keeps them twice */
    double dispatched_values; /* the copies of a token that go to its experts */
    double score_heads;       /* each keeps a row of scores under eager attention */
} load;

typedef struct digest {
    scene where;
    uint64_t experts;
    load input;  /* without the embedding, whose size depends on the padding */
    load output; /* without the head */
    bool is_tied;
    load largest_layer;        /* in each field, the most of any layer */
    uint64_t shape_parameters; /* in one matrix of each shape that is no expert's */
    uint64_t expert_shape_parameters;
    load before[]; /* [i] is the sum of the first i layers */
} digest;

/* The layers of a model over PP x VPP stages. Stage s is chunk s / PP of rank s % PP. */
typedef struct stage_split {
    uint64_t middle;     /* layers in a chunk of any rank but the first and last */
    uint64_t first_rank; /* in a chunk of the first rank */
    uint64_t last_rank;
    uint64_t first_cut; /* layers fewer than that in the very first stage */
    uint64_t last_cut;
} stage_split;

/* In what is asked for, 0 is open. */
typedef struct layout {
    topology sizes;
    uint64_t vpp;
    uint64_t first_stage_layers;
    uint64_t last_stage_layers;
    uint64_t seq_len;
    uint64_t micro_batch;
    uint64_t global_batch;
    uint64_t padded_vocabulary;
    precision precision;
    optimizer optimizer;
    attention attention;
    recompute recompute;
    bool sequence_parallel;
    bool distributed_optimizer;

    uint64_t micro_batches; /* in a step, through one pipeline */
    stage_split split;
} layout;

/* One GPU of a pipeline rank. */
typedef struct rank_memory {
    uint64_t layers;
    uint64_t parameters;
    uint64_t expert_parameters;
    uint64_t weight_bytes;
    uint64_t gradient_bytes;
    uint64_t optimizer_bytes;
    uint64_t static_bytes;
    uint64_t activation_bytes;
    uint64_t workspace_bytes;
    uint64_t total_bytes;
    uint64_t required_bytes;
} rank_memory;

/* digest.c; the result is freed with free() */
fwplan_status prepare(void *self, const fwplan_model *model, const fwplan_device *device,
                      void **prepared, fwplan_error *error);

/* layout.c */
layout layout_asked(fwplan_value *const *options);

/* Fills what is open, and refuses what Megatron would. */
fwplan_status complete_layout(const digest *sums, layout *run, fwplan_error *error);
uint64_t first_layer_of(const layout *run, uint64_t stage);
uint64_t layers_of(const layout *run, uint64_t stage);

/* memory.c. `in_flight`, if not null, gets the live passes of each chunk at the peak. */
rank_memory memory_of(const digest *sums, const layout *run, uint64_t rank, uint64_t *in_flight);

/* The rank that needs the most, or else the first one found that needs more than `enough`. */
uint64_t fullest_rank(const digest *sums, const layout *run, uint64_t enough, rank_memory *memory);

/* choose.c. Replaces the parallel sizes of `run` by the simplest that fit its GPUs, or if those
 * are open by the fewest GPUs that fit. With `may_recompute`, takes the least that fits. If
 * nothing fits it returns false and leaves the closest layout, or `run` as it was. */
bool choose_layout(const digest *sums, bool may_recompute, layout *run);
fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error);

/* Whether the user fixed the layout. */
bool has_given_sizes(fwplan_value *const *options);

/* explain.c */
void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer);

/* Modelled for the kinds of run that were compared with measured peaks, else a rule of thumb. */
fwplan_basis activation_basis(const layout *run);

/* advise.c */
void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor);

#endif
