/* The memory of serving: weights, and a cache for each sequence. */
#ifndef ESTIMATORS_KV_CACHE_H
#define ESTIMATORS_KV_CACHE_H

#include "common/options.h"
#include "common/runtime.h"

enum {
    GPUS,
    TP,
    PP,
    CONTEXT,
    CONCURRENCY,
    KV_DTYPE,
    WEIGHTS_DTYPE,
    ENGINE,
    MEMORY_UTILIZATION
};

typedef enum kv_dtype {
    KV_BF16,
    KV_FP16,
    KV_FP32,
    KV_FP8,
    KV_INT8
} kv_dtype;

typedef enum weights_dtype {
    WEIGHTS_STORED,
    WEIGHTS_FP32,
    WEIGHTS_BF16,
    WEIGHTS_FP16,
    WEIGHTS_FP8,
    WEIGHTS_INT8,
    WEIGHTS_INT4,
    WEIGHTS_AWQ,
    WEIGHTS_GPTQ,
    WEIGHTS_MXFP4,
    WEIGHTS_NVFP4
} weights_dtype;

#define MOST_CONCURRENCY 0x1p30

/* The options, as plain values. GPUs beyond TP x PP hold further copies of the model. */
typedef struct deployment {
    const scene *where;
    uint64_t gpus;
    uint64_t tp;
    uint64_t pp;
    uint64_t context;
    uint64_t concurrency;
    kv_dtype kv_dtype;
    weights_dtype weights_dtype;
    double utilization;
} deployment;

/* In bytes. */
typedef struct footprint {
    uint64_t weights; /* these five are on the fullest GPU */
    uint64_t cache;
    uint64_t workspace;
    uint64_t runtime;
    uint64_t held_back;
    uint64_t required;
    uint64_t all_weights; /* these three are over the GPUs of one copy */
    uint64_t sequence_cache;
    uint64_t sequence_state;
} footprint;

/* memory.c */
footprint footprint_of(const deployment *served);
bool fits(const deployment *served);
uint64_t most_sequences(const deployment *served);
uint64_t longest_context(const deployment *served);
uint64_t capacity_tokens(const deployment *served);

/* The bits of a number in the layers' matrices, scales included. */
double matrix_bits(const deployment *served);

/* choose.c */
deployment deployment_of(const scene *where, fwplan_value *const *options);
fwplan_status check_deployment(const deployment *served, fwplan_error *error);
fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error);

/* Divides `served->gpus` between whichever of TP and PP are 0. Returns whether that fits. */
bool choose_parallelism(deployment *served);

/* advise.c */
void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor);

#endif
