/* The lora estimator's tables. */
#include "lora/timing.h"

#include "common/arithmetic.h"
#include "common/replaceable.h"

#include <math.h>
#include <stdlib.h>

enum {
    TRAINABLE,
    MAX_MICRO_BATCH,
    MAX_SEQ_LEN,
    ACCUMULATION,
    TIMES,
    RULE_BATCH = TIMES + TIME_FIGURES,
    PEAK_PHASE,
    WEIGHT_BYTES,
    GRADIENT_BYTES,
    OPTIMIZER_BYTES,
    ACTIVATION_BYTES,
    PEAK,
    RESERVED,
    REQUIRED,
    DOUBT,
    LOADING_BYTES,
    HOST_BYTES,
    HOST_LOADING_BYTES,
    AUTOCAST,
    UPCASTS,
    FP32_WEIGHTS,
    AUTO_CLASS,
    HAS_OWN_CODE,
    DEQUANTISES,
    PREQUANTISED,
    CHUNKS_LOSS,
    SPARED_MODULE,
    REFUSED_OPTION,
    REFUSAL_REASON,
    REFUSAL_HINT,
    TERM_WEIGHTS,
    TERM_REFERENCE,
    TERM_GRADIENTS,
    TERM_OPTIMIZER,
    TERM_ACTIVATIONS,
    TERM_LOGITS,
    TERM_SCRATCH,
    TERM_SLACK,
    TERM_SMALLER_BATCHES,
    TERM_LOADED,
    TERM_CONVERSION,
    TERM_RUNTIME,
    TERM_OFFLOADED,
    TERM_HOST_SLACK,
    TERM_HOST_LOADING,
    TERM_HOST_PROCESSES,
    QUANTITIES
};

/* docs/accuracy.md has the method. */
#define PEAK_ERROR 0.001
#define REQUIRED_ERROR 0.086

#define MAIN .flags = FWPLAN_QUANTITY_MAIN
#define ANSWER .flags = (FWPLAN_QUANTITY_MAIN | FWPLAN_QUANTITY_ANSWER)
#define RULE(...) FWPLAN_QUANTITY(.basis = FWPLAN_RULE_OF_THUMB, __VA_ARGS__)
#define MEMORY(name, ...)                                                                  \
    FWPLAN_QUANTITY(.key = "memory." name, .type = FWPLAN_BYTES, .basis = FWPLAN_MODELLED, \
                    __VA_ARGS__)

static const char *const in_step[] = {"step", NULL};
static const char *const in_loading[] = {"loading", NULL};
static const char *const in_both[] = {"step", "loading", NULL};
#define STEP_TERM(...) LEDGER_TERM(__VA_ARGS__, .phases = in_step)
#define LOADING_TERM(...) \
    LEDGER_TERM(__VA_ARGS__, .basis = FWPLAN_RULE_OF_THUMB, .phases = in_loading)
#define SETUP(name, of_type) FWPLAN_QUANTITY(.key = (name), .type = (of_type))

static const fwplan_quantity *const provides[] = {
    [TRAINABLE] =
        FWPLAN_QUANTITY(.key = "trainable_parameters", .label = "Trained parameters",
                        .type = FWPLAN_COUNT, .basis = FWPLAN_EXACT, MAIN,
                        .formula = "all of them; or rank x (inputs + outputs) for each target."),
    [MAX_MICRO_BATCH] = FWPLAN_QUANTITY(.key = "max_micro_batch", .label = "Largest micro-batch",
                                        .type = FWPLAN_COUNT, .basis = FWPLAN_MODELLED, ANSWER),
    [MAX_SEQ_LEN] =
        FWPLAN_QUANTITY(.key = "max_seq_len", .label = "Longest sequence", .unit = "tokens",
                        .type = FWPLAN_COUNT, .basis = FWPLAN_MODELLED, ANSWER,
                        .formula = "at this micro-batch, up to the model's own limit."),
    [ACCUMULATION] = FWPLAN_QUANTITY(.key = "accumulation_steps", .label = "Accumulation steps",
                                     .type = FWPLAN_COUNT, .basis = FWPLAN_EXACT,
                                     .formula = "global batch / (micro-batch x GPUs), rounded up."),
    [TIMES] = TIME_FIGURE_TABLE,
    [RULE_BATCH] = RULE(.key = "rule_of_thumb.micro_batch", .label = "Micro-batch from size alone",
                        .type = FWPLAN_COUNT,
                        .formula = "spare memory / (0.001 GiB x length x billions of parameters), "
                                   "as a power of two up to 32."),
    [PEAK_PHASE] = FWPLAN_QUANTITY(.key = "memory.peak_phase", .label = "Phase of the peak",
                                   .type = FWPLAN_TEXT),
    [WEIGHT_BYTES] = MEMORY("weight_bytes", .label = NULL),
    [GRADIENT_BYTES] = MEMORY("gradient_bytes", .label = "All gradients"),
    [OPTIMIZER_BYTES] = MEMORY("optimizer_bytes", .label = NULL),
    [ACTIVATION_BYTES] = MEMORY("activation_bytes", .label = NULL),
    [PEAK] = MEMORY("peak_bytes", .label = "Peak of live tensors", MAIN, .error = PEAK_ERROR,
                    .formula = "the ledger without slack and runtime: max_memory_allocated."),
    [RESERVED] =
        MEMORY("reserved_bytes", .label = "Reserved by the allocator", .error = REQUIRED_ERROR),
    [REQUIRED] = MEMORY("required_bytes", .label = "Needed on the device",
                        .flags = FWPLAN_QUANTITY_FALLBACK, .error = REQUIRED_ERROR),
    [DOUBT] = DOUBT_FIGURE(
        "half of the slack and the runtime, and the shares in constants/finetune.ini."),
    [LOADING_BYTES] =
        RULE(.key = "memory.loading_bytes", .label = "Needed while loading", .type = FWPLAN_BYTES),
    [HOST_LOADING_BYTES] =
        RULE(.key = "memory.host_loading_bytes", .label = "Host memory while loading",
             .type = FWPLAN_BYTES, .formula = "the copies that the node's processes make."),
    [HOST_BYTES] = RULE(.key = "memory.host_bytes", .label = "Host memory on each node",
                        .type = FWPLAN_BYTES, MAIN, .formula = "what the node's GPUs offload."),

    /* What a framework plugin needs to start the run as it was planned, or to say why it cannot. */
    [AUTOCAST] = SETUP("types.autocast", FWPLAN_SWITCH),
    [UPCASTS] = SETUP("types.upcast", FWPLAN_SWITCH),
    [FP32_WEIGHTS] = SETUP("types.fp32_weights", FWPLAN_SWITCH),
    [AUTO_CLASS] = SETUP("script.auto_class", FWPLAN_TEXT),
    [HAS_OWN_CODE] = SETUP("script.remote_code", FWPLAN_SWITCH),
    [DEQUANTISES] = SETUP("script.dequantize", FWPLAN_SWITCH),
    [PREQUANTISED] = SETUP("script.prequantized", FWPLAN_SWITCH),
    [CHUNKS_LOSS] = SETUP("script.chunked_loss", FWPLAN_SWITCH),
    [SPARED_MODULE] = SETUP("script.spared_module", FWPLAN_TEXT),
    [REFUSED_OPTION] = SETUP("refusal.option", FWPLAN_TEXT),
    [REFUSAL_REASON] = SETUP("refusal.reason", FWPLAN_TEXT),
    [REFUSAL_HINT] = SETUP("refusal.hint", FWPLAN_TEXT),

    [TERM_WEIGHTS] =
        STEP_TERM("weights", .label = "Weights", .basis = FWPLAN_MODELLED,
                  .formula = "each weight in its type, with scales; and the adapters in fp32."),
    [TERM_REFERENCE] =
        STEP_TERM("reference", .label = "Reference model", .basis = FWPLAN_MODELLED,
                  .formula = "a second copy of the weights, divided like the first."),
    [TERM_GRADIENTS] =
        STEP_TERM("gradients", .label = "Gradients", .basis = FWPLAN_MODELLED,
                  .formula = "those that exist at the peak, in their parameters' type."),
    [TERM_OPTIMIZER] = STEP_TERM("optimizer", .label = "Optimizer", .basis = FWPLAN_MODELLED,
                                 .formula = "the moments of the trained parameters."),
    [TERM_ACTIVATIONS] = STEP_TERM("activations", .label = "Activations", .basis = FWPLAN_MODELLED,
                                   .formula = "what autograd has saved at the peak."),
    [TERM_LOGITS] = STEP_TERM("logits", .label = "Logits", .basis = FWPLAN_MODELLED,
                              .formula = "tokens x vocabulary, up to three times in fp32."),
    [TERM_SCRATCH] = STEP_TERM(
        "temporaries", .label = "Temporaries", .basis = FWPLAN_MODELLED,
        .formula = "gradients within a layer, cast or gathered weights, and the optimizer's own."),
    [TERM_SLACK] = STEP_TERM(
        "slack", .label = "Allocator slack", .basis = FWPLAN_RULE_OF_THUMB,
        .formula =
            "freed blocks of the wrong size or stream, by shares from constants/finetune.ini."),
    [TERM_SMALLER_BATCHES] = STEP_TERM(
        "smaller_batches", .label = "For smaller batches", .basis = FWPLAN_MODELLED,
        .formula =
            "what a micro-batch that accumulates, or one short of a window, would need besides."),
    [TERM_LOADED] = LOADING_TERM(
        "loaded", .label = "Loaded weights",
        .formula = "all that is on the device before the weights are divided or offloaded."),
    [TERM_CONVERSION] = LOADING_TERM(
        "conversion", .label = "Being converted",
        .formula =
            "the largest tensor or layer that is being quantised, cast, stacked or divided."),
    [TERM_RUNTIME] = RUNTIME_TERM(in_both),
    [TERM_OFFLOADED] = STEP_TERM("offloaded", .label = "Offloaded", .pool = FWPLAN_POOL_HOST,
                                 .basis = FWPLAN_RULE_OF_THUMB),
    [TERM_HOST_LOADING] =
        LOADING_TERM("host_copies", .label = "Copies on the host", .pool = FWPLAN_POOL_HOST),
    [TERM_HOST_SLACK] = STEP_TERM("host_slack", .label = "Allocator slack",
                                  .pool = FWPLAN_POOL_HOST, .basis = FWPLAN_RULE_OF_THUMB,
                                  .formula = "pinned buffers are rounded up to powers of two."),
    [TERM_HOST_PROCESSES] =
        LEDGER_TERM("host_processes", .label = "Processes", .pool = FWPLAN_POOL_HOST,
                    .basis = FWPLAN_RULE_OF_THUMB, .phases = in_both,
                    .formula = "one for each GPU, with PyTorch and its data."),
    NULL};

/* Without --host-memory the verdict is the GPU's alone, unless it shares the host's memory. */
static void provide_host_memory(const step *run, const fwplan_frame *frame)
{
    fwplan_value *const *out = frame->provides;
    const bool is_judged =
        frame->options[HOST_MEMORY]->state || !has_host_memory(run->where->common.device);
    if (run->plan.offload != OFFLOAD_NONE || run->held.host > 0)
        *out[HOST_BYTES] = fwplan_count(node_bytes(run, run->held.host));
    if (run->load.host > 0)
        *out[HOST_LOADING_BYTES] = fwplan_count(node_bytes(run, run->load.host));
    if (!is_judged)
        return;
    *out[TERM_OFFLOADED] = *out[HOST_BYTES];
    *out[TERM_HOST_LOADING] = *out[HOST_LOADING_BYTES];
    if (host_process_bytes(run)) {
        *out[TERM_HOST_SLACK] = fwplan_count(host_slack_bytes(run, run->held.host));
        *out[TERM_HOST_PROCESSES] = fwplan_count(host_process_bytes(run));
    }
}

static bool is_read(const fwplan_frame *frame, size_t figure)
{
    return !FWPLAN_HAS(fwplan_frame, frame, is_unread) || !frame->is_unread[figure];
}

static fwplan_status provide_memory(const step *run, const fwplan_frame *frame, fwplan_error *error)
{
    fwplan_value *const *out = frame->provides;
    const recipe *plan = &run->plan;
    const peak alive = peak_of(run, plan->micro_batch, plan->seq_len);
    if (alive.has_overrun)
        return fwplan_fail(error, FWPLAN_FAILED,
                           "a layer of %s has more operators than the estimator lora has room for",
                           run->where->common.model->name);

    /* Each of these takes several more traces. What GRPO's generation needs grows with the length
     * too, in a way that is not known here. */
    if (is_read(frame, MAX_MICRO_BATCH))
        *out[MAX_MICRO_BATCH] = fwplan_count(largest_micro_batch(run, alive.required));
    if (is_read(frame, MAX_SEQ_LEN) && plan->objective != OBJECTIVE_GRPO)
        *out[MAX_SEQ_LEN] = fwplan_count(longest_sequence(run, alive.required));
    *out[PEAK_PHASE] = fwplan_text(alive.phase);
    const uint64_t reference = fwplan_whole(run->held.reference);
    *out[WEIGHT_BYTES] = fwplan_count(alive.weights);
    *out[TERM_WEIGHTS] = fwplan_count(alive.weights - reference);
    *out[TERM_REFERENCE] = fwplan_count(reference);
    *out[GRADIENT_BYTES] = modelled_bytes(run->held.gradients);
    *out[OPTIMIZER_BYTES] = *out[TERM_OPTIMIZER] = fwplan_count(alive.optimizer);
    *out[ACTIVATION_BYTES] = *out[TERM_ACTIVATIONS] = fwplan_count(alive.of[ACTIVATIONS]);
    *out[PEAK] = fwplan_count(alive.total);
    *out[RESERVED] = fwplan_count(alive.reserved);
    *out[DOUBT] = fwplan_count(plan_doubt(run, &alive));
    *out[LOADING_BYTES] = fwplan_count(run->load.required);
    *out[REQUIRED] = fwplan_count(required_with_loading(run, alive.required));
    *out[TERM_GRADIENTS] = fwplan_count(alive.of[GRADIENTS]);
    *out[TERM_LOGITS] = fwplan_count(alive.of[LOGITS]);
    *out[TERM_SCRATCH] = fwplan_count(alive.of[TEMPORARIES]);
    *out[TERM_SLACK] = fwplan_count(alive.reserved - alive.total);
    *out[TERM_SMALLER_BATCHES] = fwplan_count(alive.smaller_batches);
    *out[TERM_LOADED] = fwplan_count(run->load.weights);
    *out[TERM_CONVERSION] = fwplan_count(run->load.temporaries);
    *out[TERM_RUNTIME] = fwplan_count(alive.runtime);
    provide_host_memory(run, frame);
    if (is_traced(run))
        return FWPLAN_OK;
    for (size_t i = 0; i < QUANTITIES; i++)
        if (provides[i]->basis == FWPLAN_MODELLED && (i < TIMES || i >= TIMES + TIME_FIGURES))
            out[i]->basis = FWPLAN_RULE_OF_THUMB;
    return FWPLAN_OK;
}

static void provide_setup(const setup *where, const recipe *plan, fwplan_value *const *out)
{
    *out[AUTOCAST] = fwplan_count(plan->has_autocast);
    *out[UPCASTS] = fwplan_count(plan->upcasts);
    *out[FP32_WEIGHTS] = fwplan_count(plan->stored_width == FP32_BYTES && !plan->widens_shards);
    if (auto_class(where))
        *out[AUTO_CLASS] = fwplan_text(auto_class(where));
    *out[HAS_OWN_CODE] = fwplan_count(!is_certain(where->support.family.listed));
    *out[DEQUANTISES] = fwplan_count(plan->dequantises);
    *out[PREQUANTISED] = fwplan_count(plan->is_prequantised);
    *out[CHUNKS_LOSS] = fwplan_count(plan->loss == LOSS_CHUNKED);
    if (plan->spared_module)
        *out[SPARED_MODULE] = fwplan_text(plan->spared_module);
    const refusal refused = trainer_refusal(where, plan);
    if (refused.hint)
        *out[REFUSAL_HINT] = fwplan_text(refused.hint);
    if (refused.option) {
        *out[REFUSED_OPTION] = fwplan_text(refused.option);
        *out[REFUSAL_REASON] = fwplan_text(refused.reason);
    }
}

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const setup *where = prepared;
    const recipe plan = recipe_of(where, frame->options);
    const step run = step_of(where, &plan);
    fwplan_value *const *out = frame->provides;
    *out[TRAINABLE] = fwplan_count(run.held.trainable_parameters);
    *out[ACCUMULATION] = fwplan_count(accumulation_steps(&plan, plan.micro_batch));
    *out[RULE_BATCH] = fwplan_count(rule_of_thumb_batch(&where->common, frame->options));
    provide_setup(where, &plan, out);
    provide_time(&run, frame, out + TIMES);
    return provide_memory(&run, frame, error);
}

static void give_range(fwplan_explainer *explainer, const fwplan_value *figure, uint64_t doubt,
                       double error)
{
    const double bytes = (double)figure->count;
    const fwplan_range range = {.size = FWPLAN_RANGE_SIZE,
                                .low = fmax(bytes - (double)doubt, 1),
                                .high = bytes + (double)doubt,
                                .error = error};
    if (FWPLAN_HAS(fwplan_explainer, explainer, range))
        explainer->range(explainer, figure, &range);
}

/* The host gives what is required its range, from the doubt. */
static void explain_with_ranges(const void *prepared, const fwplan_frame *frame,
                                fwplan_explainer *explainer)
{
    const recipe plan = recipe_of(prepared, frame->options);
    const step run = step_of(prepared, &plan);
    const peak alive = peak_of(&run, plan.micro_batch, plan.seq_len);
    const uint64_t doubt = tensor_doubt(&run, &alive);
    give_range(explainer, frame->provides[PEAK], doubt, traced_error(&run));
    give_range(explainer, frame->provides[RESERVED], doubt, 0);
    explain(prepared, frame, explainer);
    explain_time(&run, frame, frame->provides + TIMES, explainer);
}

static const fwplan_chart *const charts[] = {
    FWPLAN_CHART(.kind = FWPLAN_CHART_SWEEP, .key = "micro-batch",
                 .title = "Memory against micro-batch"),
    FWPLAN_CHART(.kind = FWPLAN_CHART_SWEEP, .key = "seq-len", .title = "Memory against length"),
    FWPLAN_CHART(.kind = FWPLAN_CHART_PARTS, .key = "time", .title = "Where a step's time goes"),
    NULL};

static const fwplan_constant_group *const constants[] = {
    &runtime_constants, &allowance_constants,  &trainer_time_constants,   &set_time_constants,
    &network_constants, &time_error_constants, &device_support_constants, NULL};

static const fwplan_estimator_vtable vtable = {.size = FWPLAN_ESTIMATOR_VTABLE_SIZE,
                                               .task = "finetune",
                                               .title = "Fine-tuning",
                                               .options = option_table,
                                               .provides = provides,
                                               .evaluate = evaluate,
                                               .prepare = prepare_setup,
                                               .release = free,
                                               .settle = settle,
                                               .explain = explain_with_ranges,
                                               .advise = advise,
                                               .candidates = candidates,
                                               .charts = charts,
                                               .constants = constants};

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_plugin plugin = {
        FWPLAN_PLUGIN_HEADER,      .kind = FWPLAN_PLUGIN_ESTIMATOR, .name = "lora",
        .version = FWPLAN_VERSION, .summary = "fine-tuning memory", .vtable = &vtable};
    return &plugin;
}
