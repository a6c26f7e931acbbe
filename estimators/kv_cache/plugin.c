/* The kv_cache estimator's tables. */
#include "kv_cache/kv_cache.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const kv_dtype_names[] = {
    [KV_BF16] = "bf16", [KV_FP16] = "fp16", [KV_FP32] = "fp32",
    [KV_FP8] = "fp8",   [KV_INT8] = "int8", NULL};
static const char *const weights_dtype_names[] = {
    [WEIGHTS_STORED] = "stored", [WEIGHTS_FP32] = "fp32",   [WEIGHTS_BF16] = "bf16",
    [WEIGHTS_FP16] = "fp16",     [WEIGHTS_FP8] = "fp8",     [WEIGHTS_INT8] = "int8",
    [WEIGHTS_INT4] = "int4",     [WEIGHTS_AWQ] = "awq",     [WEIGHTS_GPTQ] = "gptq",
    [WEIGHTS_MXFP4] = "mxfp4",   [WEIGHTS_NVFP4] = "nvfp4", NULL};
static const char *const engine_names[] = {"plain", NULL};

static const fwplan_option *const options[] = {
    [GPUS] = GPUS_OPTION,
    [TP] = PARALLEL_OPTION("tp", MAIN_AND_SEARCHABLE,
                           "Tensor-parallel size. Left open: as many of the GPUs as a node has."),
    [PP] = PARALLEL_OPTION(
        "pp", MAIN_AND_SEARCHABLE,
        "Pipeline-parallel size. Left open: the least that fits. Further GPUs hold copies."),
    [CONTEXT] = FWPLAN_OPTION(.name = "context", .type = FWPLAN_LENGTH, .flags = FWPLAN_OPTION_MAIN,
                              .unit = "tokens", .maximum = LONGEST_SEQUENCE,
                              .help = "Length of a sequence, prompt and answer. Left open: 8192, "
                                      "or the model's limit if less."),
    [CONCURRENCY] = FWPLAN_OPTION(.name = "concurrency", .type = FWPLAN_COUNT,
                                  .flags = FWPLAN_OPTION_MAIN, .maximum = MOST_CONCURRENCY,
                                  .help = "Sequences at once. Left open: the most that fit."),
    [KV_DTYPE] = FWPLAN_OPTION(.name = "kv-dtype", .type = FWPLAN_CHOICE,
                               .flags = MAIN_AND_SEARCHABLE, .choices = kv_dtype_names,
                               .help = "Type of the cache. Left open: the device's compute type."),
    [WEIGHTS_DTYPE] =
        FWPLAN_OPTION(.name = "weights-dtype", .type = FWPLAN_CHOICE,
                      .flags = FWPLAN_OPTION_SEARCHABLE, .choices = weights_dtype_names,
                      .default_value = "stored", .help = "Type of the weights."),
    [ENGINE] =
        FWPLAN_OPTION(.name = "engine", .type = FWPLAN_CHOICE, .choices = engine_names,
                      .default_value = "plain",
                      .help = "Whose accounting to follow; plain is no engine's in particular."),
    [MEMORY_UTILIZATION] =
        FWPLAN_OPTION(.name = "memory-utilization", .type = FWPLAN_REAL, .default_value = "1",
                      .maximum = 1, .help = "Share of the device's memory that may be used."),
    NULL};

enum {
    MAX_CONCURRENCY,
    MAX_CONTEXT_EACH,
    MAX_CONTEXT_ALONE,
    MAX_CONTEXT,
    CAPACITY,
    ALL_WEIGHTS,
    ALL_CACHE,
    ALL_STATE,
    TERM_WEIGHTS,
    TERM_CACHE,
    TERM_WORKSPACE,
    TERM_RUNTIME,
    TERM_HELD_BACK
};

/* These hang on the allowances for workspace and runtime, which no engine's log has confirmed. */
#define LIMIT(...) \
    FWPLAN_QUANTITY(.basis = FWPLAN_RULE_OF_THUMB, .flags = FWPLAN_QUANTITY_MAIN, __VA_ARGS__)
#define TOTAL(...) FWPLAN_QUANTITY(.type = FWPLAN_BYTES, .basis = FWPLAN_EXACT, __VA_ARGS__)

static const fwplan_quantity *const provides[] = {
    [MAX_CONCURRENCY] =
        LIMIT(.key = "max_concurrency", .label = "Most sequences", .type = FWPLAN_COUNT,
              .formula = "the most of --context tokens that fit."),
    [MAX_CONTEXT_EACH] =
        LIMIT(.key = "max_context_each", .label = "Longest context of each", .unit = "tokens",
              .type = FWPLAN_LENGTH,
              .formula = "for all --concurrency sequences at once; at most the model's limit."),
    [MAX_CONTEXT_ALONE] = LIMIT(.key = "max_context_alone", .label = "Longest context of one alone",
                                .unit = "tokens", .type = FWPLAN_LENGTH),

    /* The longest --context that fits with the user's other options: one of the two above. */
    [MAX_CONTEXT] = LIMIT(.key = "max_context", .type = FWPLAN_LENGTH),
    [CAPACITY] =
        LIMIT(.key = "kv_capacity_tokens", .label = "Cache capacity", .unit = "tokens",
              .type = FWPLAN_LENGTH,
              .formula = "the memory that is left for the cache, over one token's share of it."),
    [ALL_WEIGHTS] = TOTAL(.key = "weight_bytes", .label = "Weights of one copy"),
    [ALL_CACHE] = TOTAL(.key = "kv_cache_bytes", .label = "Cache on all GPUs"),
    [ALL_STATE] = TOTAL(.key = "state_bytes", .label = NULL),
    [TERM_WEIGHTS] = LEDGER_TERM("weights", .label = "Weights", .basis = FWPLAN_EXACT,
                                 .formula = "the layers' matrices in --weights-dtype with their "
                                            "scales; the rest in at least 16 bits."),
    [TERM_CACHE] = LEDGER_TERM("kv_cache", .label = "KV cache", .basis = FWPLAN_EXACT,
                               .formula = "2 x layers x KV heads x head size x context x sequences "
                                          "x bytes; less with a window or MLA."),
    [TERM_WORKSPACE] =
        LEDGER_TERM("workspace", .label = "Workspace", .basis = FWPLAN_RULE_OF_THUMB,
                    .formula = "one layer's activations for 2048 tokens, and the logits of 256."),
    [TERM_RUNTIME] = RUNTIME_TERM,
    [TERM_HELD_BACK] = LEDGER_TERM("held_back", .label = "Held back", .basis = FWPLAN_EXACT,
                                   .formula = "what --memory-utilization leaves out."),
    NULL};

static fwplan_status prepare(void *self, const fwplan_model *model, const fwplan_device *device,
                             void **prepared, fwplan_error *error)
{
    if (!(model->flags & FWPLAN_MODEL_GENERATES))
        return fwplan_fail(error, FWPLAN_UNSUPPORTED,
                           "%s generates no tokens, so it has no cache to plan; fwplan model gives "
                           "the size of its weights",
                           model->name);
    return prepare_scene(self, model, device, prepared, error);
}

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const deployment served = deployment_of(prepared, frame->options);
    const fwplan_status status = check_deployment(&served, error);
    if (status)
        return status;
    const footprint held = footprint_of(&served);
    deployment alone = served;
    alone.concurrency = 1;

    fwplan_value *const *out = frame->provides;
    *out[MAX_CONCURRENCY] = fwplan_count(most_sequences(&served));
    *out[MAX_CONTEXT_EACH] = fwplan_count(longest_context(&served));
    *out[MAX_CONTEXT_ALONE] = fwplan_count(longest_context(&alone));
    *out[MAX_CONTEXT] =
        *out[frame->options[CONCURRENCY]->state == FWPLAN_GIVEN ? MAX_CONTEXT_EACH
                                                                : MAX_CONTEXT_ALONE];
    if (held.sequence_cache)
        *out[CAPACITY] = fwplan_count(capacity_tokens(&served));
    *out[ALL_WEIGHTS] = fwplan_count(held.all_weights);
    *out[ALL_CACHE] = fwplan_count(fwplan_mul(held.sequence_cache, served.concurrency));
    *out[ALL_STATE] = fwplan_count(fwplan_mul(held.sequence_state, served.concurrency));
    *out[TERM_WEIGHTS] = fwplan_count(held.weights);
    *out[TERM_CACHE] = fwplan_count(held.cache);
    *out[TERM_WORKSPACE] = fwplan_count(held.workspace);
    *out[TERM_RUNTIME] = fwplan_count(held.runtime);
    *out[TERM_HELD_BACK] = fwplan_count(held.held_back);

    /* Quantisers differ in which matrices they spare, and in their scales. */
    if (matrix_bits(&served) < 16)
        out[ALL_WEIGHTS]->basis = out[TERM_WEIGHTS]->basis = FWPLAN_RULE_OF_THUMB;
    return FWPLAN_OK;
}

static void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer)
{
    const deployment served = deployment_of(prepared, frame->options);
    const fwplan_model *model = served.where->model;
    const uint64_t copies = served.gpus / (served.tp * served.pp);
    explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "%" PRIu64 " sequence%s of %" PRIu64 " tokens",
                    served.concurrency, served.concurrency == 1 ? "" : "s", served.context);
    explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "weights in %s",
                    served.weights_dtype == WEIGHTS_STORED
                        ? model->stored_type
                        : weights_dtype_names[served.weights_dtype]);
    if (copies > 1)
        explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "%" PRIu64 " copies of the model", copies);
    warn_past_limit(explainer, model, "context", served.context);
    explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                    "Every served sequence is at full length and shares no prefix. An engine's own "
                    "reserves are not counted.");
}

static const fwplan_estimator_vtable vtable = {.size = FWPLAN_ESTIMATOR_VTABLE_SIZE,
                                               .task = "serve",
                                               .title = "Serving",
                                               .options = options,
                                               .provides = provides,
                                               .evaluate = evaluate,
                                               .prepare = prepare,
                                               .release = free,
                                               .settle = settle,
                                               .explain = explain,
                                               .advise = advise};

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_plugin plugin = {
        FWPLAN_PLUGIN_HEADER,      .kind = FWPLAN_PLUGIN_ESTIMATOR, .name = "kv_cache",
        .version = FWPLAN_VERSION, .summary = "serving memory",     .vtable = &vtable};
    return &plugin;
}
