/* The step_time estimator's tables. */
#include "step_time/step_time.h"

#include "common/arithmetic.h"

#include <stdlib.h>

static const fwplan_option *const options[] = {
    LAYOUT_OPTION_TABLE,
    [NETWORK_GBIT] = FWPLAN_OPTION(.name = "network-gbit", .type = FWPLAN_REAL, .unit = "Gbit/s",
                                   .minimum = 0.001, .maximum = 1e6,
                                   .help = "Speed of the network between nodes, for each GPU. "
                                           "Left open: the catalogue's."),
    [LINK_DOMAIN] = PARALLEL_OPTION("link-domain", 0,
                                    "GPUs that share the fast link, such as NVLink. Left open: a "
                                    "node, or the rack of an NVL72."),
    [OVERLAP] = FWPLAN_OPTION(.name = "overlap", .type = FWPLAN_SWITCH, .default_value = "on",
                              .help = "Run collectives beside compute where the framework can."),
    NULL};

enum {
    TOKENS,
    RULE_HOURS,
    SOUND_LAYOUT
};

static const fwplan_quantity *const needs[] = {
    [TOKENS] = FWPLAN_QUANTITY(.key = "pretrain.tokens", .type = FWPLAN_COUNT),
    [RULE_HOURS] = FWPLAN_QUANTITY(.key = "pretrain.dense.hours", .type = FWPLAN_REAL),
    [SOUND_LAYOUT] = FWPLAN_QUANTITY(.key = "pretrain.peak_bytes", .type = FWPLAN_BYTES),
    NULL};

enum {
    STEP_SECONDS,
    TOKENS_PER_SECOND,
    TFLOPS_PER_GPU,
    MFU,
    HOURS,
    GPU_HOURS,
    USD,
    OVER_RULE,
    FIRST_PART
};

/* On sources that were left out of the fit, as a user's cluster is. docs/accuracy.md has the
 * method. */
#define STEP_ERROR 0.174

#define FIGURE(...) FWPLAN_QUANTITY(.type = FWPLAN_REAL, .basis = FWPLAN_MODELLED, __VA_ARGS__)

/* These replace the 6NT rule's, and give way in turn to a stranger's. */
#define HEADLINE (FWPLAN_QUANTITY_MAIN | FWPLAN_QUANTITY_FALLBACK)

#define PART(which, name, title, sentence) \
    [FIRST_PART + (which)] =               \
        FIGURE(.key = "time." name, .label = (title), .unit = "s", .formula = (sentence))

static const fwplan_quantity *const provides[] = {
    [STEP_SECONDS] = FIGURE(.key = "step_seconds", .label = "Step time", .unit = "s",
                            .flags = HEADLINE, .error = STEP_ERROR,
                            .formula = "the sum of its parts, on the slowest pipeline rank."),
    [TOKENS_PER_SECOND] = FIGURE(.key = "tokens_per_second", .label = "Throughput",
                                 .unit = "tokens/s", .flags = FWPLAN_QUANTITY_MAIN),
    [TFLOPS_PER_GPU] =
        FIGURE(.key = "tflops_per_gpu", .label = "Rate of a GPU", .unit = "TFLOPS",
               .formula = "the FLOPs of the weights and of attention, without recomputation."),
    [MFU] = FIGURE(.key = "mfu", .label = "MFU", .flags = HEADLINE,
                   .formula = "that rate over the device's peak in the chosen precision."),
    [HOURS] =
        FIGURE(.key = "hours", .label = "Time", .unit = "hours",
               .flags = HEADLINE | FWPLAN_QUANTITY_TIME,
               .formula = "tokens / throughput, without restarts, checkpoints or evaluation."),
    [GPU_HOURS] =
        FIGURE(.key = "gpu_hours", .label = "GPU-hours", .flags = FWPLAN_QUANTITY_FALLBACK),
    [USD] = FIGURE(.key = "usd", .label = "Cost", .unit = "USD",
                   .flags = HEADLINE | FWPLAN_QUANTITY_COST, .formula = "GPU-hours x price."),
    [OVER_RULE] = FIGURE(.key = "time_over_6nt", .label = "Time over 6NT time",
                         .flags = FWPLAN_QUANTITY_MAIN),
    PART(PART_MATMUL, "matmul", "Step: matrix multiplies",
         "FLOPs at the sustained rate, operands read, and the idle last wave of tiles."),
    PART(PART_ATTENTION, "attention", "Step: attention",
         "the scores that the mask and the window leave; if eager, all, written out."),
    PART(PART_MEMORY, "memory_bound", "Step: memory-bound work",
         "passes of norms, activations, routing, casts and the loss over memory."),
    PART(PART_RECOMPUTE, "recompute", "Step: recomputation",
         "the forward pass of the recomputed layers or modules."),
    PART(PART_LAUNCH, "launch", "Step: kernel launches", "how long the GPU waits for the host."),
    PART(PART_TP, "tp", "Step: TP collectives",
         "what compute does not hide, here and for the other collectives."),
    PART(PART_CP, "cp", "Step: CP ring", NULL),
    PART(PART_EP, "ep", "Step: EP all-to-all", NULL),
    PART(PART_DP, "dp", "Step: DP collectives", NULL),
    PART(PART_PP, "pp", "Step: PP handover", NULL),
    PART(PART_BUBBLE, "bubble", "Step: pipeline bubble",
         "one micro-batch through one chunk of each other rank."),
    PART(PART_OPTIMIZER, "optimizer", "Step: optimizer",
         "a pass over the gradients, master weights and moments that a GPU updates."),
    PART(PART_STRAGGLERS, "stragglers", "Step: stragglers",
         "a share of the step for each doubling of the GPUs."),
    NULL};

static fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    (void)error;
    const machine *hardware = &((const digest *)prepared)->hardware;
    const double listed = hardware->device->network_gbit;
    if (!frame->options[NETWORK_GBIT]->state)
        *frame->options[NETWORK_GBIT] =
            fwplan_real(listed > 0 ? listed : hardware->fallback.network_gbit);
    settle_count(frame->options[LINK_DOMAIN], fwplan_max(hardware->device->devices_per_node,
                                                         (uint64_t)hardware->link.link_domain));
    return FWPLAN_OK;
}

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const digest *sums = prepared;
    const machine *hardware = &sums->hardware;
    const layout run = layout_settled(frame->options, sums->has_experts);
    step timed;
    const fwplan_status status =
        time_step(sums, &run, network_of(hardware, frame->options), &timed, error);
    if (status)
        return status;

    const double seconds = timed.time.total, gpus = (double)run.sizes.gpus;
    const double throughput = (double)run.global_batch * (double)run.seq_len / seconds;
    const double flops_per_second = timed.model_flops / (gpus * seconds);
    const double hours = (double)frame->needs[TOKENS]->count / (throughput * SECONDS_PER_HOUR);
    const double figures[FIRST_PART] = {[STEP_SECONDS] = seconds,
                                        [TOKENS_PER_SECOND] = throughput,
                                        [TFLOPS_PER_GPU] = flops_per_second * 1e-12,
                                        [MFU] =
                                            flops_per_second / hardware->peak_flops[run.precision],
                                        [HOURS] = hours,
                                        [GPU_HOURS] = hours * gpus,
                                        [USD] = hours * gpus * hardware->usd_per_hour,
                                        [OVER_RULE] = hours / frame->needs[RULE_HOURS]->real};
    fwplan_value value = fwplan_real(0);
    value.basis = is_like_fitted_runs(sums, &run) ? 0 : FWPLAN_RULE_OF_THUMB;
    for (size_t i = 0; i < FIRST_PART; i++) {
        value.real = figures[i];
        *frame->provides[i] = value;
    }
    for (size_t i = 0; i < PARTS; i++) {
        value.real = timed.time.seconds[i];
        *frame->provides[FIRST_PART + i] = value;
    }
    return FWPLAN_OK;
}

static const fwplan_chart *const charts[] = {
    FWPLAN_CHART(.kind = FWPLAN_CHART_PARTS, .key = "time", .title = "Where a step's time goes"),
    NULL};

static const fwplan_estimator_vtable vtable = {.size = FWPLAN_ESTIMATOR_VTABLE_SIZE,
                                               .task = "pretrain",
                                               .options = options,
                                               .needs = needs,
                                               .provides = provides,
                                               .evaluate = evaluate,
                                               .prepare = prepare,
                                               .release = free,
                                               .settle = settle,
                                               .explain = explain,
                                               .charts = charts};

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_plugin plugin = {
        FWPLAN_PLUGIN_HEADER,      .kind = FWPLAN_PLUGIN_ESTIMATOR,          .name = "step_time",
        .version = FWPLAN_VERSION, .summary = "time of a pre-training step", .vtable = &vtable};
    return &plugin;
}
