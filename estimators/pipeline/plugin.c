/* The pipeline estimator's tables. */
#include "pipeline/pipeline.h"

#include <stdlib.h>

static const char *const recompute_names[] = {[RECOMPUTE_NONE] = "none",
                                              [RECOMPUTE_SELECTIVE] = "selective",
                                              [RECOMPUTE_FULL] = "full",
                                              NULL};
static const char *const framework_names[] = {"megatron", NULL};

static const fwplan_option *const options[] = {
    TOPOLOGY_OPTION_TABLE,
    [VPP] = FWPLAN_OPTION(.name = "vpp", .type = FWPLAN_COUNT, .flags = FWPLAN_OPTION_SEARCHABLE,
                          .default_value = "1", .maximum = MOST_CHUNKS,
                          .help = "Model chunks on each pipeline rank."),
    [FIRST_STAGE_LAYERS] = PARALLEL_OPTION("first-stage-layers", 0,
                                           "Layers of the first rank. Left open: even, or fewer "
                                           "where the stages do not divide the layers."),
    [LAST_STAGE_LAYERS] = PARALLEL_OPTION("last-stage-layers", 0, "Layers of the last rank."),
    [SEQ_LEN] = SEQ_LEN_OPTION("4096"),
    [MICRO_BATCH] = MICRO_BATCH_OPTION,
    [GLOBAL_BATCH] = GLOBAL_BATCH_OPTION("about four million tokens"),
    [PRECISION] =
        PRECISION_OPTION("Type of the matrix multiplies; master weights and moments are fp32."),
    [OPTIMIZER] = OPTIMIZER_OPTION,
    [ATTENTION] = ATTENTION_OPTION("flash"),
    [RECOMPUTE] =
        FWPLAN_OPTION(.name = "recompute", .type = FWPLAN_CHOICE, .flags = MAIN_AND_SEARCHABLE,
                      .choices = recompute_names,
                      .help = "Activations to compute again. Left open: the least that fits."),
    [SEQUENCE_PARALLEL] =
        FWPLAN_OPTION(.name = "sequence-parallel", .type = FWPLAN_SWITCH, .default_value = "on",
                      .help = "Divide the norms' activations over TP."),
    [DISTRIBUTED_OPTIMIZER] =
        FWPLAN_OPTION(.name = "distributed-optimizer", .type = FWPLAN_SWITCH, .default_value = "on",
                      .help = "Divide the optimizer's state over DP."),
    [PADDED_VOCAB_SIZE] =
        FWPLAN_OPTION(.name = "padded-vocab-size", .type = FWPLAN_COUNT, .maximum = 0x1p32,
                      .help = "Rows of the embedding. Left open: a multiple of 128 x TP."),
    [FRAMEWORK] =
        FWPLAN_OPTION(.name = "framework", .type = FWPLAN_CHOICE, .choices = framework_names,
                      .default_value = "megatron", .help = "Whose memory use to follow."),
    NULL};

/* The topology has been checked, and reported, before any rank is sized. */
static const fwplan_quantity *const needs[] = {
    FWPLAN_QUANTITY(.key = "pretrain.topology.gpus", .type = FWPLAN_COUNT), NULL};

enum {
    WEIGHTS,
    GRADIENTS,
    OPTIMIZER_STATE,
    ACTIVATIONS,
    WORKSPACE,
    SLACK,
    RUNTIME,
    PEAK
};

/* docs/accuracy.md has the method. */
#define PEAK_ERROR 0.014

static const fwplan_quantity *const provides[] = {
    [WEIGHTS] = LEDGER_TERM("weights", .label = "Weights", .basis = FWPLAN_EXACT,
                            .formula = "the rank's parameters on one GPU, at 2 bytes; 4 in fp32."),
    [GRADIENTS] = LEDGER_TERM("gradients", .label = "Gradients", .basis = FWPLAN_EXACT,
                              .formula = "4 bytes a parameter."),
    [OPTIMIZER_STATE] = LEDGER_TERM(
        "optimizer", .label = "Optimizer", .basis = FWPLAN_EXACT,
        .formula = "master weights and moments, divided over the GPUs that hold the same weights."),
    [ACTIVATIONS] = LEDGER_TERM(
        "activations", .label = "Activations", .basis = FWPLAN_MODELLED,
        .formula =
            "what the rank's layers save, times the micro-batches in flight; and the logits."),
    [WORKSPACE] = LEDGER_TERM("workspace", .label = "Workspace", .basis = FWPLAN_MODELLED,
                              .formula = "one spare gradient for each shape of matrix."),
    [SLACK] = SLACK_TERM,
    [RUNTIME] = RUNTIME_TERM,
    [PEAK] =
        FWPLAN_QUANTITY(.key = "peak_bytes", .label = "Peak of live tensors", .type = FWPLAN_BYTES,
                        .flags = FWPLAN_QUANTITY_MAIN, .basis = FWPLAN_MODELLED,
                        .error = PEAK_ERROR,
                        .formula = "the ledger without slack and runtime: max_memory_allocated."),
    NULL};

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const digest *sums = prepared;
    layout run = layout_asked(frame->options);
    run.sizes.gpus = frame->needs[0]->count;
    const fwplan_status status = complete_layout(sums, &run, error);
    if (status)
        return status;
    rank_memory memory;
    fullest_rank(sums, &run, UINT64_MAX, &memory);
    fwplan_value *const *out = frame->provides;
    *out[WEIGHTS] = fwplan_count(memory.weight_bytes);
    *out[GRADIENTS] = fwplan_count(memory.gradient_bytes);
    *out[OPTIMIZER_STATE] = fwplan_count(memory.optimizer_bytes);
    *out[ACTIVATIONS] = fwplan_count(memory.activation_bytes);
    *out[WORKSPACE] = fwplan_count(memory.workspace_bytes);
    *out[SLACK] = fwplan_count(slack_bytes(&sums->where.costs, memory.total_bytes));
    *out[RUNTIME] = fwplan_count(overhead_bytes(&sums->where.costs, run.sizes.gpus));
    *out[PEAK] = fwplan_count(memory.total_bytes);
    out[PEAK]->basis = out[ACTIVATIONS]->basis = activation_basis(&run);
    return FWPLAN_OK;
}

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
                                               .advise = advise};

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_plugin plugin = {
        FWPLAN_PLUGIN_HEADER,      .kind = FWPLAN_PLUGIN_ESTIMATOR,           .name = "pipeline",
        .version = FWPLAN_VERSION, .summary = "memory of each Megatron rank", .vtable = &vtable};
    return &plugin;
}
