/* What an engine would refuse to start with. */
#include "kv_cache/kv_cache.h"

#include "common/arithmetic.h"
#include "common/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHE_BLOCK = 32 /* numbers that share a scale in llama.cpp's types */
};

fwplan_status check_layout(const deployment *served, fwplan_error *error)
{
    const fwplan_model *model = served->model;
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

static fwplan_status check_cache_blocks(const deployment *served, fwplan_error *error)
{
    for (size_t k = 0; served->kv_dtype >= KV_Q8_0 && k < served->of->kind_count; k++) {
        const fwplan_mixer *mixer = served->of->kinds[k].mixer;
        if (mixer->kind == FWPLAN_MIXER_ATTENTION &&
            (mixer->head_size % CACHE_BLOCK || mixer->value_size % CACHE_BLOCK)) {
            fwplan_refuse(error, "kv-dtype",
                          "needs heads in whole blocks of %d, not of size %" PRIu64, CACHE_BLOCK,
                          mixer->head_size);
            fwplan_hint(error, "use fp16");
            return FWPLAN_BAD_INPUT;
        }
    }
    return FWPLAN_OK;
}

static fwplan_status check_types(const deployment *served, fwplan_error *error)
{
    const bool is_llama_cpp = served->engine == ENGINE_LLAMA_CPP;
    const weights_dtype weights = served->weights_dtype;
    if (!(served->rules->kv_dtypes >> served->kv_dtype & 1)) {
        fwplan_refuse(error, "kv-dtype", "is no cache type of %s", served->rules->title);
        fwplan_hint(error, "use %s", is_llama_cpp ? "fp16, q8_0 or q4_0" : "bf16, fp16 or fp8");
        return FWPLAN_BAD_INPUT;
    }
    if (is_llama_cpp && weights >= WEIGHTS_FP8 && weights <= WEIGHTS_GPTQ) {
        fwplan_refuse(error, "weights-dtype", "is no type of a GGUF file");
        fwplan_hint(error, "use a mix such as %s", weights <= WEIGHTS_INT8 ? "q8_0" : "q4_k_m");
        return FWPLAN_BAD_INPUT;
    }
    return check_cache_blocks(served, error);
}

/* NVIDIA's compute capability, as 75 for 7.5; 0 if it is unknown or another vendor's. */
static unsigned long cuda_capability(const fwplan_device *device)
{
    char *rest;
    const unsigned long major = strtoul(device->compute_capability, &rest, 10);
    return strcmp(device->backend, "cuda") == 0 && *rest == '.'
               ? 10 * major + strtoul(rest + 1, NULL, 10)
               : 0;
}

/* SGLang's model_runner.py stops below Turing. In vLLM, these are each method's
 * get_min_capability, and FlashInfer's for an fp8 cache, which no older kernel reads. */
static fwplan_status check_generation(const deployment *served, fwplan_error *error)
{
    enum {
        TURING = 75,
        AMPERE = 80
    };
    static const unsigned long least_for_weights[WEIGHTS_Q8_0] = {[WEIGHTS_FP8] = TURING,
                                                                  [WEIGHTS_AWQ] = TURING,
                                                                  [WEIGHTS_NVFP4] = TURING,
                                                                  [WEIGHTS_MXFP4] = AMPERE};
    const unsigned long has = cuda_capability(served->device);
    const bool is_vllm = served->engine == ENGINE_VLLM;
    const char *option = NULL;
    if (served->engine == ENGINE_SGLANG && has < TURING)
        option = "engine";
    else if (is_vllm && served->kv_dtype == KV_FP8 && has < TURING)
        option = "kv-dtype";
    else if (is_vllm && !is_gguf_mix(served->weights_dtype) &&
             has < least_for_weights[served->weights_dtype])
        option = "weights-dtype";
    if (!has || !option)
        return FWPLAN_OK;
    return fwplan_refuse(error, option, "has no kernel in %s for %s, of compute capability %s",
                         served->rules->title, served->device->id,
                         served->device->compute_capability);
}

fwplan_status check_deployment(const deployment *served, fwplan_error *error)
{
    fwplan_status status = check_types(served, error);
    if (!status)
        status = check_generation(served, error);
    return status ? status : check_layout(served, error);
}
