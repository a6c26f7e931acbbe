/* Chooses what the user left open. This looks for a layout that fits, not for the fastest. */
#include "pipeline/pipeline.h"

#include "common/arithmetic.h"
#include "common/survey.h"

enum {
    USUAL_SEQ_LEN = 4096,
    MOST_CP = 64,
    MOST_GPUS = 1 << 20,
    MOST_BATCH_TRIES = 64
};

typedef struct contest {
    const digest *sums;
    layout asked;
    bool may_recompute;
    bool has_fit;
    layout best;
    uint64_t least_required; /* by `best`, while nothing fits */
} contest;

static bool fits(const digest *sums, const layout *run)
{
    rank_memory memory;
    fullest_rank(sums, run, sums->where.device->available_bytes, &memory);
    return memory.required_bytes <= sums->where.device->available_bytes;
}

/* Leaves the least recomputation that fits, or else the most. */
static bool fits_with_recompute(const digest *sums, layout *run)
{
    for (recompute mode = RECOMPUTE_NONE; mode < RECOMPUTE_MODES; mode++) {
        run->recompute = mode;
        if (fits(sums, run))
            return true;
    }
    return false;
}

/* Fewer GPUs, then less recomputation, then less model parallelism. Between TP and PP, TP needs
 * a fast link and PP does not. */
static bool is_simpler(const fwplan_device *device, const layout *a, const layout *b)
{
    const bool prefers_tp = device->link_gbps >= 100;
    const topology *x = &a->sizes, *y = &b->sizes;
    const uint64_t keys[][2] = {{x->gpus, y->gpus},
                                {a->recompute, b->recompute},
                                {x->tp * x->pp, y->tp * y->pp},
                                {prefers_tp ? x->pp : x->tp, prefers_tp ? y->pp : y->tp},
                                {x->ep, y->ep}};
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1];
    return false;
}

static void enter(contest *field, layout run)
{
    if (complete_layout(field->sums, &run, NULL))
        return;
    if (fits(field->sums, &run)) {
        if (field->may_recompute)
            fits_with_recompute(field->sums, &run);
        if (!field->has_fit || is_simpler(field->sums->where.device, &run, &field->best))
            field->best = run;
        field->has_fit = true;
    } else if (!field->has_fit && field->asked.sizes.gpus) {
        rank_memory memory;
        fullest_rank(field->sums, &run, field->least_required, &memory);
        if (memory.required_bytes < field->least_required) {
            field->least_required = memory.required_bytes;
            field->best = run;
        }
    }
}

typedef struct scaling {
    const digest *sums;
    layout run;
    uint64_t unit; /* the GPUs come in multiples of this */
} scaling;

/* More data parallelism only shrinks the optimizer's share, so this turns false once. The batch
 * is left open, since a given one need not suit every count on the way. */
static bool is_too_few(const void *context, uint64_t units)
{
    const scaling *scale = context;
    layout run = scale->run;
    run.sizes.gpus = units * scale->unit;
    if (run.global_batch)
        run.global_batch =
            fwplan_round_up(run.global_batch, run.micro_batch * run.sizes.gpus /
                                                  (run.sizes.tp * run.sizes.pp * run.sizes.cp));
    return complete_layout(scale->sums, &run, NULL) || !fits(scale->sums, &run);
}

/* Past one node, GPUs are rented by the node. */
static void enter_with_fewest_gpus(contest *field, layout run)
{
    const topology *sizes = &run.sizes;
    const uint64_t node = field->sums->where.device->devices_per_node;
    const scaling scale = {field->sums, run,
                           sizes->tp * sizes->pp * least_common_multiple(sizes->cp, sizes->ep)};
    const uint64_t most_units = (field->has_fit ? field->best.sizes.gpus : MOST_GPUS) / scale.unit;
    if (most_units == 0 || is_too_few(&scale, most_units))
        return;
    uint64_t gpus = (largest_that_holds(is_too_few, &scale, most_units) + 1) * scale.unit;
    for (int tries = 0; tries < MOST_BATCH_TRIES && gpus <= most_units * scale.unit; tries++) {
        run.sizes.gpus =
            gpus <= node ? gpus : fwplan_round_up(gpus, least_common_multiple(scale.unit, node));
        layout trial = run;
        if (!complete_layout(field->sums, &trial, NULL)) {
            enter(field, run);
            return;
        }
        gpus = run.sizes.gpus + scale.unit;
    }
}

static void enter_all_expert_sizes(contest *field, layout run)
{
    const uint64_t experts = fwplan_max(field->sums->experts, 1);
    for (run.sizes.ep = 1; run.sizes.ep <= fwplan_min(experts, 1024); run.sizes.ep++)
        if (experts % run.sizes.ep == 0)
            (run.sizes.gpus ? enter : enter_with_fewest_gpus)(field, run);
}

/* TP stays within a node. */
static void enter_all_with(contest *field, uint64_t cp)
{
    const fwplan_model *model = field->sums->where.model;
    const uint64_t gpus = field->asked.sizes.gpus, heads = fewest_heads(model);
    const uint64_t most_tp = fwplan_min(field->sums->where.device->devices_per_node, heads);
    layout run = field->asked;
    for (uint64_t tp = 1; tp <= most_tp; tp++) {
        for (uint64_t pp = 1; heads % tp == 0 && pp <= model->layers; pp++) {
            if (gpus % (tp * pp * cp) ||
                (!gpus && field->has_fit && tp * pp * cp > field->best.sizes.gpus))
                continue;
            run.sizes = (topology){.gpus = gpus, .tp = tp, .pp = pp, .cp = cp};
            enter_all_expert_sizes(field, run);
        }
    }
}

bool choose_layout(const digest *sums, bool may_recompute, layout *run)
{
    contest field = {sums, *run, may_recompute, false, *run, UINT64_MAX};
    field.asked.vpp = field.asked.first_stage_layers = field.asked.last_stage_layers = 0;
    if (may_recompute)
        field.asked.recompute = RECOMPUTE_FULL;
    for (uint64_t cp = 1; !field.has_fit && cp <= MOST_CP; cp *= 2)
        enter_all_with(&field, cp);
    *run = field.best;
    return field.has_fit;
}

bool has_given_sizes(fwplan_value *const *options)
{
    for (size_t i = TOPOLOGY_TP; i < PARALLEL_OPTIONS; i++)
        if (options[i]->state == FWPLAN_GIVEN)
            return true;
    return false;
}

fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const digest *sums = prepared;
    fwplan_value *const *options = frame->options;
    settle_count(options[SEQ_LEN], length_within_limit(sums->where.model, USUAL_SEQ_LEN));
    settle_count(options[PRECISION], precision_of(sums->where.device));
    const bool may_recompute = !options[RECOMPUTE]->state;
    layout run = layout_asked(options);
    if (!has_given_sizes(options)) {
        /* Nobody rents more CPUs to make a model fit. */
        if (sums->where.device->type == FWPLAN_DEVICE_CPU && !run.sizes.gpus)
            run.sizes.gpus = 1;
        choose_layout(sums, may_recompute, &run);
    }
    const fwplan_status status = complete_layout(sums, &run, error);
    if (status)
        return status;
    if (may_recompute)
        fits_with_recompute(sums, &run);

    settle_count(options[TOPOLOGY_GPUS], run.sizes.gpus);
    settle_count(options[TOPOLOGY_TP], run.sizes.tp);
    settle_count(options[TOPOLOGY_PP], run.sizes.pp);
    settle_count(options[TOPOLOGY_CP], run.sizes.cp);
    settle_count(options[TOPOLOGY_EP], run.sizes.ep);
    settle_count(options[TOPOLOGY_ETP], run.sizes.etp);
    settle_count(options[TOPOLOGY_DP], run.sizes.dp);
    settle_count(options[VPP], run.vpp);
    settle_count(options[GLOBAL_BATCH], run.global_batch);
    settle_count(options[RECOMPUTE], run.recompute);
    settle_count(options[PADDED_VOCAB_SIZE], run.padded_vocabulary);
    if (run.vpp == 1 && run.split.last_cut) {
        settle_count(options[FIRST_STAGE_LAYERS], layers_of(&run, 0));
        settle_count(options[LAST_STAGE_LAYERS], layers_of(&run, run.sizes.pp - 1));
    }
    return FWPLAN_OK;
}
