/* Completes a layout, and holds it to the rules of Megatron's arguments.py and TransformerConfig.
 */
#include "pipeline/pipeline.h"

#include "common/arithmetic.h"

#include <inttypes.h>

enum {
    VOCABULARY_MULTIPLE = 128,           /* --make-vocab-size-divisible-by */
    USUAL_BATCH_TOKENS = 4 * 1024 * 1024 /* as Llama 2 was trained */
};

layout layout_asked(fwplan_value *const *options)
{
    return (layout){.sizes = topology_asked(options),
                    .vpp = count_or(options[VPP], 0),
                    .first_stage_layers = count_or(options[FIRST_STAGE_LAYERS], 0),
                    .last_stage_layers = count_or(options[LAST_STAGE_LAYERS], 0),
                    .seq_len = options[SEQ_LEN]->count,
                    .micro_batch = options[MICRO_BATCH]->count,
                    .global_batch = count_or(options[GLOBAL_BATCH], 0),
                    .padded_vocabulary = count_or(options[PADDED_VOCAB_SIZE], 0),
                    .precision = (precision)options[PRECISION]->count,
                    .optimizer = (optimizer)options[OPTIMIZER]->count,
                    .attention = (attention)options[ATTENTION]->count,
                    .recompute = (recompute)count_or(options[RECOMPUTE], RECOMPUTE_NONE),
                    .sequence_parallel = options[SEQUENCE_PARALLEL]->count,
                    .distributed_optimizer = options[DISTRIBUTED_OPTIMIZER]->count};
}

static uint64_t layers_in_chunk_of(const layout *run, uint64_t rank)
{
    const stage_split *split = &run->split;
    return rank == 0                   ? split->first_rank
           : rank + 1 == run->sizes.pp ? split->last_rank
                                       : split->middle;
}

uint64_t layers_of(const layout *run, uint64_t stage)
{
    const uint64_t pp = run->sizes.pp;
    return layers_in_chunk_of(run, stage % pp) - (stage == 0 ? run->split.first_cut : 0) -
           (stage + 1 == pp * run->vpp ? run->split.last_cut : 0);
}

uint64_t first_layer_of(const layout *run, uint64_t stage)
{
    if (stage == 0)
        return 0;
    const stage_split *split = &run->split;
    const uint64_t pp = run->sizes.pp, rank = stage % pp;
    const uint64_t round = split->first_rank + (pp - 2) * split->middle + split->last_rank;
    const uint64_t within = rank == 0 ? 0 : split->first_rank + (rank - 1) * split->middle;
    return stage / pp * round + within - split->first_cut;
}

/* The first and last stages take fewer, since they also hold the embedding and the head; the
 * last the fewest, since it holds the logits too. With VPP either may be left empty. */
static fwplan_status split_evenly(uint64_t layers, layout *run, fwplan_error *error)
{
    const uint64_t stages = run->sizes.pp * run->vpp, each = fwplan_div_up(layers, stages);
    const uint64_t spare = each * stages - layers;
    run->split = (stage_split){each, each, each, spare / 2, spare - spare / 2};
    if (run->split.last_cut + (run->vpp == 1) <= each)
        return FWPLAN_OK;
    fwplan_refuse(error, run->vpp > 1 ? "vpp" : "pp",
                  "makes %" PRIu64 " stages, over which %" PRIu64 " layers cannot be shared evenly",
                  stages, layers);
    if (run->vpp == 1)
        hint_divisors(error, layers);
    else
        fwplan_hint(error, "let PP x VPP divide %" PRIu64 ", %" PRIu64 " or %" PRIu64, layers,
                    layers + 1, layers + 2);
    return FWPLAN_BAD_INPUT;
}

/* Each end that was given fixes a whole rank; the other ranks share the rest. */
static fwplan_status split_as_given(uint64_t layers, layout *run, fwplan_error *error)
{
    const uint64_t first = run->first_stage_layers, last = run->last_stage_layers, vpp = run->vpp;
    const char *option = first ? "first-stage-layers" : "last-stage-layers";
    if (run->sizes.pp == 1)
        return fwplan_refuse(error, option, "needs a pipeline: give --pp 2 or more");
    if (first + last > layers)
        return fwplan_refuse(
            error, option, "puts more layers in the end stages than the model's %" PRIu64, layers);
    const uint64_t ranks = run->sizes.pp - (first > 0) - (last > 0), rest = layers - first - last;
    if (ranks ? rest == 0 || rest % ranks : rest > 0)
        return fwplan_refuse(error, option,
                             "leaves %" PRIu64 " layers, which the other %" PRIu64
                             " ranks cannot share evenly",
                             rest, ranks);
    const uint64_t each = ranks ? rest / ranks : 0;
    if (first % vpp || last % vpp || each % vpp)
        return fwplan_refuse(error, "vpp", "does not divide the layers of every rank");
    run->split = (stage_split){.middle = each / vpp,
                               .first_rank = (first ? first : each) / vpp,
                               .last_rank = (last ? last : each) / vpp};
    return FWPLAN_OK;
}

static fwplan_status check_shapes(const digest *sums, const layout *run, fwplan_error *error)
{
    const topology *sizes = &run->sizes;
    if (sums->experts && sizes->tp > 1 && !run->sequence_parallel)
        return fwplan_refuse(error, "sequence-parallel",
                             "is not allowed for experts under tensor parallelism");
    if (sums->where.model->flags & FWPLAN_MODEL_SHAPE_ASSUMED)
        return FWPLAN_OK;
    if (check_heads(sums->where.model, sizes->tp, error))
        return FWPLAN_BAD_INPUT;
    for (const fwplan_group *const *group = sums->where.model->groups; *group; group++) {
        const fwplan_feed_forward *block = (*group)->feed_forward;
        if (block->width % sizes->tp)
            return fwplan_refuse(error, "tp", "does not divide the feed-forward width, %" PRIu64,
                                 block->width);
        if (block->expert_width % sizes->etp)
            return fwplan_refuse(error, "etp", "does not divide an expert's width, %" PRIu64,
                                 block->expert_width);
        if (block->experts % sizes->ep) {
            fwplan_refuse(error, "ep", "does not divide the model's %" PRIu64 " experts",
                          block->experts);
            hint_divisors(error, block->experts);
            return FWPLAN_BAD_INPUT;
        }
    }
    return FWPLAN_OK;
}

static fwplan_status check_sequence(const layout *run, fwplan_error *error)
{
    /* Context parallelism gives each rank two pieces, to balance causal attention. */
    const uint64_t cp = run->sizes.cp;
    const uint64_t pieces =
        least_common_multiple(cp > 1 ? 2 * cp : 1, run->sequence_parallel ? cp * run->sizes.tp : 1);
    if (run->seq_len % pieces == 0)
        return FWPLAN_OK;
    fwplan_refuse(error, "seq-len", "cannot be cut into the %" PRIu64 " pieces that TP and CP need",
                  pieces);
    fwplan_hint(error, "use %" PRIu64, fwplan_round_up(run->seq_len, pieces));
    return FWPLAN_BAD_INPUT;
}

static fwplan_status complete_batch(layout *run, fwplan_error *error)
{
    /* The interleaved schedule sends micro-batches in groups of PP. */
    const uint64_t at_once = fwplan_mul(run->sizes.dp, run->micro_batch);
    const uint64_t multiple = fwplan_mul(at_once, run->vpp > 1 ? run->sizes.pp : 1);
    if (!run->global_batch)
        run->global_batch =
            fwplan_round_up(fwplan_div_up(USUAL_BATCH_TOKENS, run->seq_len), multiple);
    run->micro_batches = run->global_batch / at_once;
    if (run->global_batch % multiple == 0)
        return FWPLAN_OK;
    fwplan_refuse(error, "global-batch", "is not a multiple of DP x micro-batch%s = %" PRIu64,
                  run->vpp > 1 ? " x PP" : "", multiple);
    fwplan_hint(error, "use %" PRIu64, fwplan_round_up(run->global_batch, multiple));
    return FWPLAN_BAD_INPUT;
}

static fwplan_status complete_vocabulary(const fwplan_model *model, layout *run,
                                         fwplan_error *error)
{
    if (!run->padded_vocabulary)
        run->padded_vocabulary =
            fwplan_round_up(model->vocabulary, VOCABULARY_MULTIPLE * run->sizes.tp);
    if (run->padded_vocabulary < model->vocabulary && !(model->flags & FWPLAN_MODEL_SHAPE_ASSUMED))
        return fwplan_refuse(error, "padded-vocab-size", "is less than the vocabulary, %" PRIu64,
                             model->vocabulary);
    if (run->padded_vocabulary % run->sizes.tp)
        return fwplan_refuse(error, "padded-vocab-size", "is not a multiple of TP, %" PRIu64,
                             run->sizes.tp);
    return FWPLAN_OK;
}

fwplan_status complete_layout(const digest *sums, layout *run, fwplan_error *error)
{
    const uint64_t layers = sums->where.model->layers;
    const bool has_given_ends = run->first_stage_layers || run->last_stage_layers;
    run->vpp = fwplan_max(run->vpp, 1);
    if (run->vpp > 1 && run->sizes.pp <= 1)
        return fwplan_refuse(error, "vpp", "needs a pipeline: give --pp 2 or more");
    fwplan_status status;
    if ((status = complete_topology(&run->sizes, sums->experts > 0, error)) ||
        (status = (has_given_ends ? split_as_given : split_evenly)(layers, run, error)) ||
        (status = check_shapes(sums, run, error)) || (status = check_sequence(run, error)) ||
        (status = complete_batch(run, error)))
        return status;
    return complete_vocabulary(sums->where.model, run, error);
}
