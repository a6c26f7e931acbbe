/* A plan as the shell line that starts an engine's server. */
#include "kv_cache/kv_cache.h"

#include <inttypes.h>
#include <string.h>

#define NEXT " \\\n  "

static bool spans_nodes(const deployment *served)
{
    return served->tp * served->pp > served->device->devices_per_node;
}

/* Refuses what the server would, and writes the comments above the line. */
static fwplan_status begin(const deployment *served, engine wanted, fwplan_writer *to,
                           fwplan_error *error)
{
    const uint64_t limit = served->model->max_context;
    if (served->engine != wanted)
        return fwplan_refuse(error, "engine", "is not what --emit %s writes for",
                             engine_names[wanted]);
    if (limit && served->context > limit)
        return fwplan_refuse(error, "context",
                             "is past the model's own limit of %" PRIu64 ", which %s keeps to",
                             limit, served->rules->title);
    if (spans_nodes(served) && wanted != ENGINE_VLLM)
        return fwplan_refuse(error, "emit",
                             "writes for one node, and this plan has %" PRIu64 " GPUs in a copy",
                             served->tp * served->pp);
    to->print(to, "# For %s.\n", served->rules->title);
    if (copies_of(served) > 1)
        to->print(to, "# Run %" PRIu64 " of these, each with its own GPUs and --port.\n",
                  copies_of(served));
    if (spans_nodes(served))
        to->print(to, "# Join the nodes in a Ray cluster first.\n");
    return FWPLAN_OK;
}

static bool is_as_stored(const deployment *served)
{
    return served->weights_dtype == WEIGHTS_STORED ||
           strcmp(weights_dtype_names[served->weights_dtype], served->model->stored_type) == 0;
}

/* The names of GGUF's quantised types start with q or iq. */
static bool is_gguf(const fwplan_model *model)
{
    return strcmp(model->source, "gguf") == 0 || model->stored_type[0] == 'q' ||
           strncmp(model->stored_type, "iq", 2) == 0;
}

/* Where the planned weights are not at hand, the shell asks for them by name. */
static void ask_for_weights(const deployment *served, const char *form, fwplan_writer *to)
{
    const bool is_stored = served->weights_dtype == WEIGHTS_STORED;
    to->print(to, "\"${MODEL:?set it to %s of the model%s%s}\"", form, is_stored ? "" : " in ",
              is_stored ? "" : weights_dtype_names[served->weights_dtype]);
}

/* What vLLM and SGLang spell alike. Both convert to fp8, or between plain types, as they load. */
static fwplan_status write_checkpoint(const deployment *served, fwplan_writer *to,
                                      fwplan_error *error)
{
    const weights_dtype weights = served->weights_dtype;
    if (is_gguf_mix(weights))
        return fwplan_refuse(error, "weights-dtype",
                             "is a GGUF mix, which is for --emit llama.cpp");
    if (served->kv_dtype != KV_FP8 && (served->kv_dtype == KV_FP32) != (weights == WEIGHTS_FP32))
        return fwplan_refuse(error, "kv-dtype",
                             "is neither fp8 nor as wide as the weights, as %s needs",
                             served->rules->title);
    deployment stored = *served;
    stored.weights_dtype = WEIGHTS_STORED;
    const bool converts =
        !is_as_stored(served) && weights <= WEIGHTS_FP8 && matrix_bits(&stored) >= 16;
    const bool is_at_hand =
        served->model->location && !is_gguf(served->model) && (converts || is_as_stored(served));
    if (is_at_hand)
        to->shell_word(to, served->model->location);
    else
        ask_for_weights(served, "a checkpoint", to);
    if (is_at_hand && converts && weights == WEIGHTS_FP8)
        to->print(to, NEXT "--quantization fp8");
    if (weights == WEIGHTS_FP32)
        to->print(to, NEXT "--dtype float32");
    else if (weights == WEIGHTS_FP16 || served->kv_dtype == KV_FP16 ||
             served->device->compute_dtype == FWPLAN_FP16)
        to->print(to, NEXT "--dtype float16");
    else if (weights == WEIGHTS_BF16)
        to->print(to, NEXT "--dtype bfloat16");
    if (served->kv_dtype == KV_FP8)
        to->print(to, NEXT "--kv-cache-dtype fp8_e4m3");
    return FWPLAN_OK;
}

static void write_size(fwplan_writer *to, const char *flag, uint64_t size)
{
    if (size > 1)
        to->print(to, NEXT "%s %" PRIu64, flag, size);
}

/* Without printf's %f, whose decimal mark is the locale's in a program that embeds the library. */
static void write_share(fwplan_writer *to, const char *flag, double share)
{
    uint64_t whole = 1000000, parts = fwplan_max(fwplan_whole(share * (double)whole), 1);
    int digits = 6;
    for (; digits > 1 && parts % 10 == 0; digits--) {
        parts /= 10;
        whole /= 10;
    }
    to->print(to, NEXT "%s %" PRIu64 ".%0*" PRIu64, flag, parts / whole, digits, parts % whole);
}

/* The two batch limits are written even at their defaults, since they set the profile's peak. */
static fwplan_status write_vllm(const void *prepared, const fwplan_frame *frame, fwplan_writer *to,
                                fwplan_error *error)
{
    const deployment served = deployment_of(prepared, frame->options);
    const uint64_t sequences = sequences_per_copy(&served);
    fwplan_status status = begin(&served, ENGINE_VLLM, to, error);
    to->print(to, "vllm serve ");
    if (status || (status = write_checkpoint(&served, to, error)))
        return status;
    write_size(to, "--tensor-parallel-size", served.tp);
    write_size(to, "--pipeline-parallel-size", served.pp);
    if (spans_nodes(&served))
        to->print(to, NEXT "--distributed-executor-backend ray");
    to->print(to, NEXT "--max-model-len %" PRIu64, served.context);
    to->print(to, NEXT "--max-num-seqs %" PRIu64, vllm_sequences(&served, sequences));
    to->print(to, NEXT "--max-num-batched-tokens %" PRIu64, vllm_step_tokens(&served, sequences));
    write_share(to, "--gpu-memory-utilization", served.utilization);
    to->print(to, "\n");
    return FWPLAN_OK;
}

static fwplan_status write_sglang(const void *prepared, const fwplan_frame *frame,
                                  fwplan_writer *to, fwplan_error *error)
{
    const deployment served = deployment_of(prepared, frame->options);
    fwplan_status status = begin(&served, ENGINE_SGLANG, to, error);
    to->print(to, "python3 -m sglang.launch_server" NEXT "--model-path ");
    if (status || (status = write_checkpoint(&served, to, error)))
        return status;
    write_size(to, "--tp-size", served.tp);
    write_size(to, "--pp-size", served.pp);
    to->print(to, NEXT "--context-length %" PRIu64, served.context);
    to->print(to, NEXT "--max-running-requests %" PRIu64, sequences_per_copy(&served));
    if (served.of->mixes_windows && !sglang_pools_windows(served.of))
        to->print(to, NEXT "--disable-hybrid-swa-memory");
    write_share(to, "--mem-fraction-static", served.utilization);
    to->print(to, "\n");
    return FWPLAN_OK;
}

static void write_gguf(const deployment *served, fwplan_writer *to)
{
    const fwplan_model *model = served->model;
    if (!model->location || !is_gguf(model) || !is_as_stored(served)) {
        to->print(to, "--model ");
        ask_for_weights(served, "a GGUF file", to);
        return;
    }
    const bool is_file = strcmp(model->source, "gguf") == 0;
    to->print(to, is_file ? "--model " : "--no-mmproj --hf-repo ");
    to->shell_word(to, model->location);
    if (!is_file && !strchr(model->location, ':')) {
        to->print(to, ":");
        to->shell_word(to, model->stored_type);
    }
}

static const char *ggml_name(kv_dtype dtype)
{
    if (dtype == KV_FP32)
        return "f32";
    return dtype == KV_FP16 ? "f16" : kv_dtype_names[dtype];
}

static fwplan_status write_llama_cpp(const void *prepared, const fwplan_frame *frame,
                                     fwplan_writer *to, fwplan_error *error)
{
    const deployment served = deployment_of(prepared, frame->options);
    const uint64_t slots = sequences_per_copy(&served), gpus = served.tp * served.pp;
    const fwplan_status status = begin(&served, ENGINE_LLAMA_CPP, to, error);
    if (status)
        return status;
    if (slots > served.rules->usual_sequences(&served))
        return fwplan_refuse(error, "concurrency", "is more than llama.cpp's %" PRIu64 " slots",
                             served.rules->usual_sequences(&served));
    if (served.tp > 1 && served.pp > 1)
        return fwplan_refuse(error, "tp",
                             "cannot go with --pp: llama.cpp splits by layers or by tensors");
    to->print(to, "llama-server" NEXT);
    write_gguf(&served, to);
    to->print(to, NEXT "--ctx-size %" PRIu64 " --parallel %" PRIu64 " --no-kv-unified",
              fwplan_mul(llama_cpp_slot_tokens(&served), slots), slots);
    to->print(to, NEXT "--cache-type-k %s --cache-type-v %s --flash-attn on",
              ggml_name(served.kv_dtype), ggml_name(served.kv_dtype));
    to->print(to, NEXT "--gpu-layers %s --fit off",
              served.device->type == FWPLAN_DEVICE_CPU ? "0" : "all");
    if (gpus > 1) {
        to->print(to, NEXT "--split-mode %s --tensor-split 1", served.tp > 1 ? "tensor" : "layer");
        for (uint64_t gpu = 1; gpu < gpus; gpu++)
            to->print(to, ",1");
    }
    to->print(to, "\n");
    return FWPLAN_OK;
}

const fwplan_emitter *const emitters[] = {
    FWPLAN_EMITTER(.name = "vllm", .implies = "--engine vllm", .write = write_vllm),
    FWPLAN_EMITTER(.name = "sglang", .implies = "--engine sglang", .write = write_sglang),
    FWPLAN_EMITTER(.name = "llama.cpp", .implies = "--engine llama.cpp", .write = write_llama_cpp),
    NULL};
