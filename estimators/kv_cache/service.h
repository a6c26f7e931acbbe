/* What the kv_cache estimator knows of a model and a device before any option is read. */
#ifndef ESTIMATORS_KV_CACHE_SERVICE_H
#define ESTIMATORS_KV_CACHE_SERVICE_H

#include "common/runtime.h"
#include "common/serving.h"

enum {
    MOST_KINDS = 64,
    ACTIVATION_BYTES = 2
};

/* Layers whose cache or state is alike. A layer with cross-attention is of two kinds. */
typedef struct cache_kind {
    const fwplan_mixer *mixer;
    bool is_cross;
    uint64_t layers;
} cache_kind;

/* From constants/engines.ini, in bytes on each GPU. */
typedef struct engine_costs {
    double driver; /* of the device's memory, what no process sees */
    double context;
    double graphs;
    double vllm_libraries;
    double vllm_growth;      /* of those, in later releases */
    double vllm_collectives; /* where a stage has several GPUs */
    double sglang_collectives;
    double tensorrt_libraries;
} engine_costs;

extern const fwplan_constant_group engine_cost_constants;

typedef enum support {
    SUPPORT_UNLISTED,
    SUPPORT_LACKED,
    SUPPORT_KNOWN
} support;

/* What one engine does with the model's family, from constants/engine_families.ini. */
typedef struct family_support {
    support loads;
    bool lacks_method; /* by which the checkpoint was quantised */
    bool lacks_float16;
    bool lacks_pipeline;
    bool lacks_tensor_parallel;
    bool lacks_adapters;
    bool lacks_window_pool;
    bool lacks_window_pool_on_hopper;
    uint64_t least_step_tokens; /* of an image or a video that must go through in one step */
} family_support;

/* What `prepare` keeps. */
typedef struct service {
    scene where;
    engine_costs costs;
    family_support family[ENGINE_COUNT];
    const fwplan_group *tower; /* the largest, or null */
    bool mixes_windows;        /* some layers attend to a window, and some to everything */
    bool has_windows;
    bool has_state;
    bool has_compression;
    bool has_experts;
    uint64_t rotary_values; /* in the table of sines and cosines for every position */
    size_t kind_count;
    cache_kind kinds[MOST_KINDS];
} service;

static inline bool uses_host_memory(const fwplan_device *device)
{
    return device->type == FWPLAN_DEVICE_CPU || device->flags & FWPLAN_DEVICE_UNIFIED;
}

/* prepare.c */
fwplan_status prepare(void *self, const fwplan_model *model, const fwplan_device *device,
                      void **prepared, fwplan_error *error);

/* The index of a mixer's kind; `kind_count` if it keeps nothing. */
size_t kind_of(const service *of, const fwplan_mixer *mixer, bool is_cross);

/* family.c */
fwplan_status read_family_support(const fwplan_host *host, const fwplan_model *model,
                                  family_support each[ENGINE_COUNT], fwplan_error *error);

#endif
