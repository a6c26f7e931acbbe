/* What each engine does with a model's family. The facts are data, so that no code names one. */
#include "kv_cache/kv_cache.h"

#include <stdio.h>

static const char table[] = "engine_families";

typedef struct lookup {
    const fwplan_host *host;
    const char *section; /* the family, or the method of its quantisation */
    fwplan_status status;
    fwplan_error *error;
} lookup;

/* The value of the key ENGINE.FACT, or `unlisted`. The first error sticks. */
static double fact_of(lookup *in, engine runner, const char *fact, double unlisted)
{
    char key[64];
    snprintf(key, sizeof key, "%s.%s", engine_names[runner], fact);
    const fwplan_host *host = in->host;
    double value;

    /* Most are not listed, and to say so in words costs more than the search. */
    const fwplan_status status = host->constant(host, table, in->section, key, &value, NULL);
    if (status && status != FWPLAN_NOT_FOUND && !in->status)
        in->status = host->constant(host, table, in->section, key, &value, in->error);
    return status ? unlisted : value;
}

fwplan_status read_family_support(const fwplan_host *host, const fwplan_model *model,
                                  family_support each[ENGINE_COUNT], fwplan_error *error)
{
    lookup in = {host, model->architecture, FWPLAN_OK, error};
    for (engine runner = ENGINE_VLLM; in.section && runner < ENGINE_COUNT; runner++) {
        const double loads = fact_of(&in, runner, "loads", -1);
        each[runner] = (family_support){.lacks_float16 = fact_of(&in, runner, "float16", 1) <= 0,
                                        .lacks_pipeline = fact_of(&in, runner, "pp", 1) <= 0,
                                        .lacks_tensor_parallel = fact_of(&in, runner, "tp", 1) <= 0,
                                        .least_step_tokens =
                                            fwplan_whole(fact_of(&in, runner, "step_tokens", 0))};
        if (runner == ENGINE_VLLM)
            each[runner].lacks_adapters = fact_of(&in, runner, "lora", 1) <= 0;
        if (runner == ENGINE_SGLANG) {
            each[runner].lacks_window_pool = fact_of(&in, runner, "windows", 1) <= 0;
            each[runner].lacks_window_pool_on_hopper = fact_of(&in, runner, "fa3_windows", 1) <= 0;
        }
        if (loads >= 0)
            each[runner].loads = loads > 0 ? SUPPORT_KNOWN : SUPPORT_LACKED;
    }
    in.section = model->quantization_method;
    for (engine runner = ENGINE_VLLM; in.section && runner < ENGINE_COUNT; runner++)
        each[runner].lacks_method = fact_of(&in, runner, "methods", 1) <= 0;
    return in.status;
}

bool needs_fp32(const deployment *served)
{
    return served->of->family[served->engine].lacks_float16 &&
           served->device->compute_dtype == FWPLAN_FP16;
}
