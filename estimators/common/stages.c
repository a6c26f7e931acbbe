/* Origin: get_num_layers_to_build and TransformerConfig in Megatron-Core 0.20. */
#include "common/stages.h"

#include "common/arithmetic.h"

#include <inttypes.h>

/* Stages at both ends take one layer fewer. Only a layout string can say this to Megatron. */
static void spread_shortfall(uint64_t each, uint64_t spare, stage_split *split)
{
    const uint64_t front = spare / 2, back = split->count - (spare - front);
    split->is_regular = false;
    for (uint64_t stage = 0, start = 0; stage < split->count; stage++) {
        split->starts[stage] = (uint32_t)start;
        start += each - (stage < front || stage >= back);
    }
}

/* The first and last stages take fewer, since they also hold the embedding and the head; the
 * last the fewest, since it holds the logits and any multi-token prediction too. With VPP either
 * may be left empty. */
static fwplan_status split_evenly(const layout *run, stage_split *split, fwplan_error *error)
{
    const uint64_t layers = split->layers, each = fwplan_div_up(layers, split->count);
    const uint64_t spare = each * split->count - layers, most_cut = each - (run->vpp == 1);
    const uint64_t last_cut =
        fwplan_min(fwplan_min(spare - spare / 2 + run->mtp_layers, spare), most_cut);
    if (spare - last_cut <= most_cut) {
        split->middle = each;
        split->first = each - (spare - last_cut);
        return FWPLAN_OK;
    }
    if (each > 1) {
        spread_shortfall(each, spare, split);
        return FWPLAN_OK;
    }
    fwplan_refuse(error, run->vpp > 1 ? "vpp" : "pp",
                  "makes %" PRIu64 " stages, too many for %" PRIu64 " layers", split->count,
                  layers);
    if (run->vpp == 1)
        hint_divisors(error, layers);
    else
        fwplan_hint(error, "let PP x VPP divide %" PRIu64 ", %" PRIu64 " or %" PRIu64, layers,
                    layers + 1, layers + 2);
    return FWPLAN_BAD_INPUT;
}

/* Each end that was given fixes a whole rank; the other ranks share the rest. */
static fwplan_status split_by_ends(const layout *run, stage_split *split, fwplan_error *error)
{
    const uint64_t first = run->first_stage_layers, last = run->last_stage_layers;
    const uint64_t layers = split->layers, pp = run->sizes.pp, vpp = run->vpp;
    const char *option = first ? "first-stage-layers" : "last-stage-layers";
    if (pp == 1)
        return fwplan_refuse(error, option, "needs a pipeline: give --pp 2 or more");
    if (first + last > layers)
        return fwplan_refuse(
            error, option, "puts more layers in the end stages than the model's %" PRIu64, layers);
    const uint64_t ranks = pp - (first > 0) - (last > 0), rest = layers - first - last;
    if (ranks ? rest == 0 || rest % ranks : rest > 0)
        return fwplan_refuse(error, option,
                             "leaves %" PRIu64 " layers, which the other %" PRIu64
                             " ranks cannot share evenly",
                             rest, ranks);
    const uint64_t each = ranks ? rest / ranks : 0;
    split->first = first ? first : each;
    split->middle = each;
    if (vpp == 1)
        return FWPLAN_OK;
    if (first % vpp || last % vpp || each % vpp)
        return fwplan_refuse(error, "vpp", "does not divide the layers of every rank");
    split->is_regular = false;
    for (uint64_t stage = 0; stage < split->count; stage++) {
        const uint64_t rank = stage % pp, within = rank ? split->first + (rank - 1) * each : 0;
        split->starts[stage] = (uint32_t)((stage / pp * layers + within) / vpp);
    }
    return FWPLAN_OK;
}

static fwplan_status split_by_string(uint64_t layers, const layout *run, stage_split *split,
                                     fwplan_error *error)
{
    const char *const option = "pipeline-layout";
    const uint64_t pp = run->sizes.pp;
    if (run->first_stage_layers || run->last_stage_layers)
        return fwplan_refuse(error, option,
                             "cannot go with --first-stage-layers or --last-stage-layers");
    if (read_layout_string(run->pipeline_layout, split, error))
        return FWPLAN_BAD_INPUT;
    if (split->layers != layers)
        return fwplan_refuse(error, option, "has %" PRIu64 " layers, and the model %" PRIu64,
                             split->layers, layers);
    if (split->count % pp) {
        fwplan_refuse(error, "pp", "does not divide the %" PRIu64 " stages of --pipeline-layout",
                      split->count);
        hint_divisors(error, split->count);
        return FWPLAN_BAD_INPUT;
    }
    if (split->count != pp * run->vpp)
        return fwplan_refuse(error, option,
                             "has %" PRIu64 " stages, not PP x VPP = %" PRIu64 " x %" PRIu64,
                             split->count, pp, run->vpp);
    if (split->mtp_layers != run->mtp_layers)
        return fwplan_refuse(error, option, "has %" PRIu64 " of m, and --mtp-layers is %" PRIu64,
                             split->mtp_layers, run->mtp_layers);
    if (split->mtp_stage + pp < split->count)
        return fwplan_refuse(error, option, "must have m in the last chunk of its rank");
    return FWPLAN_OK;
}

fwplan_status split_layers(uint64_t layers, const layout *run, stage_split *split,
                           fwplan_error *error)
{
    if (run->pipeline_layout)
        return split_by_string(layers, run, split, error);
    split->count = run->sizes.pp * run->vpp;
    split->layers = layers;
    split->mtp_layers = run->mtp_layers;
    split->mtp_stage = split->count - 1;
    split->is_regular = true;
    if (split->count > MOST_STAGES)
        return fwplan_refuse(error, run->vpp > 1 ? "vpp" : "pp", "makes more than %d stages",
                             MOST_STAGES);
    return run->first_stage_layers || run->last_stage_layers ? split_by_ends(run, split, error)
                                                             : split_evenly(run, split, error);
}
