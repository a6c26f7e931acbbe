/* The memory of a transformers and PEFT fine-tuning step. */
#ifndef ESTIMATORS_LORA_H
#define ESTIMATORS_LORA_H

#include "common/training.h"

enum {
    GPUS,
    METHOD,
    QUANTIZATION,
    LORA_RANK,
    LORA_TARGETS,
    LORA_DROPOUT,
    SEQ_LEN,
    MICRO_BATCH,
    GLOBAL_BATCH,
    TOKENS,
    PRECISION,
    OPTIMIZER,
    ATTENTION,
    CHECKPOINTING,
    LOSS,
    SHARDING,
    MFU
};

/* From the least lossy to the most. */
typedef enum method {
    METHOD_FULL,
    METHOD_LORA,
    METHOD_QLORA
} method;
typedef enum quantization {
    QUANTIZATION_NONE,
    QUANTIZATION_8BIT,
    QUANTIZATION_4BIT
} quantization;
typedef enum loss {
    LOSS_PLAIN,
    LOSS_CHUNKED
} loss;
typedef enum sharding {
    SHARDING_NONE,
    SHARDING_ZERO1,
    SHARDING_ZERO2,
    SHARDING_ZERO3,
    SHARDING_FSDP
} sharding;

/* The options, as plain values. */
typedef struct recipe {
    uint64_t gpus;
    bool is_full;
    quantization quantization;
    uint64_t rank;
    const char *targets;
    bool has_dropout;
    uint64_t seq_len;
    uint64_t micro_batch;
    uint64_t global_batch; /* 0 for no accumulation */
    precision precision;
    optimizer optimizer;
    attention attention;
    bool checkpointing;
    loss loss;
    sharding sharding;

    /* What the precision comes to. */
    double weight_bytes;  /* of a weight that is not quantised, and of the residual stream */
    double compute_bytes; /* of a matrix multiply's inputs and output */
    bool has_autocast;
} recipe;

enum {
    FP32_BYTES = 4
};

/* recipe.c */
recipe recipe_of(fwplan_value *const *options);
bool asks_for_adapters(fwplan_value *const *options);
uint64_t accumulation_steps(const recipe *plan, uint64_t micro_batch);
fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error);

/* targets.c */
bool is_adapted(const recipe *plan, const fwplan_weight *weight);
fwplan_status check_targets(const fwplan_model *model, const char *targets, fwplan_error *error);

/* state.c: what does not depend on the batch, in bytes on one GPU. */
typedef struct state {
    uint64_t trainable_parameters;
    double weights;
    double gradients;
    double head_gradient; /* among `gradients`; the first to be made */
    double optimizer;
    double optimizer_scratch;
    double gradient_buckets; /* DDP's copy of the gradients */
    double gathered_weights; /* whole or unquantised for a moment */
    double cast_weights;     /* autocast's copies, kept for the backward pass */
    double cached_casts;     /* those alive at the end of the forward pass */
    double tied_gradient;    /* the embedding's own, before it is added to the head's */
} state;

state state_of(const fwplan_model *model, const recipe *plan);

/* activations.c: in bytes for each token. */
typedef struct activations {
    double layers;        /* saved by all layers at the end of the forward pass */
    double outside;       /* saved by the final norm and the head */
    double largest_layer; /* saved by one layer that is being worked on */
    double layer_scratch; /* the gradients within that layer */
} activations;

activations activations_of(const fwplan_model *model, const recipe *plan);

/* step.c */
typedef struct step {
    const scene *where;
    recipe plan;
    state held;
    activations saved;
} step;

/* What is alive at the fullest moment. */
typedef struct peak {
    const char *phase;
    uint64_t weights;
    uint64_t gradients;
    uint64_t optimizer;
    uint64_t activations;
    uint64_t logits;
    uint64_t scratch;
    uint64_t total;
    uint64_t reserved;
    uint64_t required;
} peak;

step step_of(const scene *where, const recipe *plan);
peak peak_of(const step *run, uint64_t micro_batch);

bool step_fits(const step *run, uint64_t micro_batch);

/* 0 if not even one sequence fits. */
uint64_t largest_micro_batch(const step *run);

/* rule_of_thumb.c */
uint64_t rule_of_thumb_batch(const scene *where, fwplan_value *const *options);

/* explain.c */
void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer);

/* Whether steps of this kind were compared with traces; others are a rule of thumb. */
bool is_traced(const fwplan_model *model, const recipe *plan);

/* advise.c */
void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor);

#endif
