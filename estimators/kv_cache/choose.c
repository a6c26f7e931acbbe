/* From the options to a deployment, and choosing what the user left open. */
#include "kv_cache/kv_cache.h"

#include "common/arithmetic.h"
#include "common/survey.h"

#include <inttypes.h>

enum {
    USUAL_CONTEXT = 8192
};

deployment deployment_of(const scene *where, fwplan_value *const *options)
{
    return (deployment){.where = where,
                        .gpus = count_or(options[GPUS], 0),
                        .tp = count_or(options[TP], 0),
                        .pp = count_or(options[PP], 0),
                        .context = options[CONTEXT]->count,
                        .concurrency = count_or(options[CONCURRENCY], 1),
                        .kv_dtype = (kv_dtype)options[KV_DTYPE]->count,
                        .weights_dtype = (weights_dtype)options[WEIGHTS_DTYPE]->count,
                        .utilization = options[MEMORY_UTILIZATION]->real};
}

fwplan_status check_deployment(const deployment *served, fwplan_error *error)
{
    const fwplan_model *model = served->where->model;
    if (served->pp > model->layers)
        return fwplan_refuse(error, "pp", "is more than the model's %" PRIu64 " layers",
                             model->layers);
    if (served->gpus % (served->tp * served->pp)) {
        fwplan_refuse(error, "gpus", "is not a multiple of TP x PP = %" PRIu64 " x %" PRIu64,
                      served->tp, served->pp);
        fwplan_hint(error, "use %" PRIu64 " GPUs, or sizes whose product divides %" PRIu64,
                    fwplan_round_up(served->gpus, served->tp * served->pp), served->gpus);
        return FWPLAN_BAD_INPUT;
    }
    return check_heads(model, served->tp, error);
}

/* As much TP as a node and the heads allow; then as little PP as fits. */
bool choose_parallelism(deployment *served)
{
    const bool may_pipeline = !served->pp;
    const uint64_t heads = fewest_heads(served->where->model);
    served->pp = fwplan_max(served->pp, 1);
    if (!served->tp) {
        served->tp = fwplan_min(served->gpus, served->where->device->devices_per_node);
        while (served->tp > 1 && (heads % served->tp || check_deployment(served, NULL)))
            served->tp--;
    }
    if (check_deployment(served, NULL))
        return false;
    deployment deeper = *served;
    while (!fits(served)) {
        do
            deeper.pp++;
        while (deeper.pp <= served->where->model->layers && check_deployment(&deeper, NULL));
        if (!may_pipeline || check_deployment(&deeper, NULL))
            return false;
        *served = deeper;
    }
    return true;
}

static kv_dtype kv_dtype_of(const fwplan_device *device)
{
    if (device->compute_dtype == FWPLAN_FP32)
        return KV_FP32;
    return device->compute_dtype == FWPLAN_FP16 ? KV_FP16 : KV_BF16;
}

fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const scene *where = prepared;
    fwplan_value *const *options = frame->options;
    settle_count(options[CONTEXT], length_within_limit(where->model, USUAL_CONTEXT));
    settle_count(options[KV_DTYPE], kv_dtype_of(where->device));
    settle_count(options[GPUS], count_or(options[TP], 1) * count_or(options[PP], 1));
    deployment served = deployment_of(where, options);
    choose_parallelism(&served);
    const fwplan_status status = check_deployment(&served, error);
    if (status)
        return status;
    settle_count(options[TP], served.tp);
    settle_count(options[PP], served.pp);
    settle_count(options[CONCURRENCY], fwplan_max(most_sequences(&served), 1));
    return FWPLAN_OK;
}
