/* The table of ranks, and what the plan assumes. */
#include "pipeline/pipeline.h"

#include <inttypes.h>

#define COUNTED(name, title, kind) \
    FWPLAN_QUANTITY(.key = (name), .label = (title), .type = (kind), .basis = FWPLAN_EXACT)
#define BYTES(name, title, how) \
    FWPLAN_QUANTITY(.key = (name), .label = (title), .type = FWPLAN_BYTES, .basis = (how))

static const fwplan_quantity *const rank_columns[] = {
    FWPLAN_QUANTITY(.key = "rank", .label = "rank", .type = FWPLAN_COUNT),
    COUNTED("layers", "layers", FWPLAN_COUNT),
    COUNTED("parameters", "parameters", FWPLAN_COUNT),
    COUNTED("expert_parameters", NULL, FWPLAN_COUNT),
    BYTES("weight_bytes", NULL, FWPLAN_EXACT),
    BYTES("gradient_bytes", NULL, FWPLAN_EXACT),
    BYTES("optimizer_bytes", NULL, FWPLAN_EXACT),
    BYTES("static_bytes", "static", FWPLAN_EXACT),
    BYTES("activation_bytes", "activations", FWPLAN_MODELLED),
    BYTES("workspace_bytes", NULL, FWPLAN_MODELLED),
    BYTES("total_bytes", NULL, FWPLAN_MODELLED),
    BYTES("required_bytes", "needed", FWPLAN_MODELLED),
    NULL};

static const fwplan_quantity *const chunk_columns[] = {
    COUNTED("layers", "layers", FWPLAN_COUNT), COUNTED("in_flight", "in flight", FWPLAN_COUNT),
    NULL};

static const fwplan_table ranks = {FWPLAN_TABLE_SIZE, 0, "ranks", "Pipeline ranks", rank_columns};
static const fwplan_table chunks = {FWPLAN_TABLE_SIZE, 0, "chunks", NULL, chunk_columns};

fwplan_basis activation_basis(const layout *run)
{
    const bool was_measured = run->recompute == RECOMPUTE_NONE && run->vpp == 1 &&
                              run->attention != ATTENTION_EAGER &&
                              run->precision != PRECISION_FP32 && run->precision != PRECISION_FP8 &&
                              (run->sequence_parallel || run->sizes.tp == 1);
    return was_measured ? FWPLAN_MODELLED : FWPLAN_RULE_OF_THUMB;
}

static fwplan_value with_activations(const layout *run, uint64_t bytes)
{
    fwplan_value value = fwplan_count(bytes);
    value.basis = activation_basis(run);
    return value;
}

static void list_rank(const digest *sums, const layout *run, uint64_t rank,
                      fwplan_explainer *explainer)
{
    uint64_t in_flight[MOST_CHUNKS] = {0};
    const rank_memory memory = memory_of(sums, run, rank, in_flight);
    const fwplan_value cells[] = {fwplan_count(rank),
                                  fwplan_count(memory.layers),
                                  fwplan_count(memory.parameters),
                                  fwplan_count(memory.expert_parameters),
                                  fwplan_count(memory.weight_bytes),
                                  fwplan_count(memory.gradient_bytes),
                                  fwplan_count(memory.optimizer_bytes),
                                  fwplan_count(memory.static_bytes),
                                  with_activations(run, memory.activation_bytes),
                                  fwplan_count(memory.workspace_bytes),
                                  with_activations(run, memory.total_bytes),
                                  with_activations(run, memory.required_bytes)};
    fwplan_row *row = explainer->row(explainer, NULL, &ranks, cells);
    for (uint64_t chunk = 0; row && chunk < run->vpp; chunk++) {
        const fwplan_value chunk_cells[] = {
            fwplan_count(layers_of(run, chunk * run->sizes.pp + rank)),
            fwplan_count(in_flight[chunk])};
        explainer->row(explainer, row, &chunks, chunk_cells);
    }
}

static void summarise(const digest *sums, const layout *run, fwplan_explainer *explainer)
{
    explainer->note(explainer, FWPLAN_NOTE_SUMMARY,
                    "Megatron, batches of %" PRIu64 " x %" PRIu64 " tokens", run->global_batch,
                    run->seq_len);
    if (run->sizes.pp == 1)
        return;
    rank_memory memory;
    explainer->note(explainer, FWPLAN_NOTE_SUMMARY,
                    "the fullest of %" PRIu64 " ranks is rank %" PRIu64, run->sizes.pp,
                    fullest_rank(sums, run, UINT64_MAX, &memory));
    const uint64_t stages = run->sizes.pp * run->vpp;
    if (sums->where.model->layers % stages)
        explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                        "%" PRIu64 " stages do not divide %" PRIu64
                        " layers: the first takes %" PRIu64 " and the last %" PRIu64 ".",
                        stages, sums->where.model->layers, layers_of(run, 0),
                        layers_of(run, stages - 1));
}

void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer)
{
    const digest *sums = prepared;
    layout run = layout_asked(frame->options);
    if (complete_layout(sums, &run, NULL))
        return;
    summarise(sums, &run, explainer);
    for (uint64_t rank = 0; rank < run.sizes.pp; rank++)
        list_rank(sums, &run, rank, explainer);
    warn_past_limit(explainer, sums->where.model, "seq-len", run.seq_len);
    warn_of_precision(explainer, sums->where.device, run.precision);
    if (!has_given_sizes(frame->options))
        explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                        "The pre-training layout is chosen to fit, not to be fast.");
    if (sums->experts)
        explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                        "Experts are evenly loaded, and multi-token prediction is not counted.");
}
