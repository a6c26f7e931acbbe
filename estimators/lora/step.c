/* The fullest moment of a step, and what the allocator and the runtime add to it. */
#include "lora/lora.h"

#include <math.h>

void mark_adapted(step *run, size_t kind)
{
    for (size_t block = 0; block < BLOCKS; block++)
        for (size_t part = LATENT_PROJECTION; part < PARTS; part++) {
            const fwplan_weight *weight = run->where->map.kinds[kind].parts[block][part];
            if (weight && is_adapted(&run->plan, weight))
                run->adapted[kind][block] |= 1U << part;
        }
}

step untraced_step_of(const setup *where, const recipe *plan)
{
    const layer_map *map = &where->map;
    const model_sums sums = sum_model(where->common.model, plan);
    step run = {where, *plan, state_of(where->common.model, plan, &sums),
                .adapts_embedding = map->embedding && is_adapted(plan, map->embedding),
                .adapts_head = map->head && is_adapted(plan, map->head)};
    run.load = loading_of(where, plan, &sums, &run.held);
    for (size_t kind = 0; kind < map->kind_count && !plan->is_full; kind++)
        mark_adapted(&run, kind);
    return run;
}

void count_offloaded_activations(step *run)
{
    if (!run->plan.offloads_activations)
        return;
    run->held.host_activations =
        trace_model(run, run->plan.micro_batch, run->plan.seq_len).offloaded_bytes;
    run->held.host += run->held.host_activations;
}

step step_of(const setup *where, const recipe *plan)
{
    step run = untraced_step_of(where, plan);
    count_offloaded_activations(&run);
    return run;
}

/* The caching allocator keeps freed blocks for requests of about their size on the same stream.
 * So those of a layer and of the 16-bit logits lie idle at the peak, and blocks that were split
 * leave gaps. */
static double batch_slack(const step *run, double working_bytes, double step_bytes)
{
    return run->where->allowed.cached_share * working_bytes +
           run->where->common.costs.slack * step_bytes;
}

/* So do the spare buffers of the stream that gathers weights. */
static double gathering_slack(const step *run)
{
    const allowances *allowed = &run->where->allowed;
    return (is_fsdp(&run->plan) ? allowed->cached_share * run->held.gathered_weights : 0) +
           allowed->zero3_cached * run->held.zero3_live_bytes;
}

static double gradients_in_update(const state *held)
{
    return held->partition > 0 ? held->partition : held->gradients;
}

static ledger scaled(const step *run, ledger bytes)
{
    for (size_t i = 0; i < TERMS; i++)
        bytes.of[i] *= i == GRADIENTS ? 1 : run->where->common.costs.activation_factor;
    return bytes;
}

static peak traced_peak(const step *run, uint64_t micro_batch, uint64_t seq_len)
{
    const state *held = &run->held;

    /* From the second micro-batch on, the gradients of the first are there throughout. */
    const bool has_gradients = accumulation_steps(&run->plan, micro_batch) > 1 ||
                               frees_gradients_early(&run->plan, micro_batch);
    const batch_peaks passes = trace_model(run, micro_batch, seq_len);
    if (passes.has_overrun)
        return (peak){.phase = "", .required = FWPLAN_OVERFLOW, .has_overrun = true};
    const ledger forward = scaled(run, passes.forward);
    ledger backward = scaled(run, passes.backward);
    backward.of[TEMPORARIES] += run->plan.steps_in_backward ? held->optimizer_scratch : 0;
    const bool is_forward = ledger_sum(&forward) > ledger_sum(&backward);
    ledger fullest = is_forward ? forward : backward;
    if (defers_reduction(&run->plan, micro_batch))
        fullest.of[GRADIENTS] += held->whole_gradients;
    else if (has_gradients)
        fullest.of[GRADIENTS] += held->gradients;
    peak alive = {.phase = is_forward ? "forward" : "backward",
                  .offloaded = passes.offloaded_bytes,
                  .weights = fwplan_whole(held->weights),
                  .optimizer = fwplan_whole(held->optimizer)};

    /* The largest gradient is the head's, which comes while the layers' activations are kept. */
    const ledger norm = {.of[GRADIENTS] = held->gradients,
                         .of[ACTIVATIONS] = forward.of[ACTIVATIONS],
                         .of[TEMPORARIES] = held->gradient_norm};
    if (held->gradient_norm > 0 && ledger_sum(&norm) > ledger_sum(&fullest)) {
        fullest = norm;
        alive.phase = "backward";
    }
    const ledger update = {.of[GRADIENTS] = gradients_in_update(held),
                           .of[TEMPORARIES] = held->optimizer_scratch};
    if (ledger_sum(&update) > ledger_sum(&fullest)) {
        fullest = update;
        alive.phase = "optimizer";
    }
    fullest.of[GRADIENTS] += held->gradient_buffers;

    alive.total = fwplan_add(alive.weights, alive.optimizer);
    for (size_t i = 0; i < TERMS; i++) {
        alive.of[i] = fwplan_whole(fmax(fullest.of[i], 0));
        alive.total = fwplan_add(alive.total, alive.of[i]);
    }
    alive.batch_slack = batch_slack(run, passes.working_bytes, ledger_sum(&fullest));
    alive.reserved =
        fwplan_add(alive.total, fwplan_whole(alive.batch_slack + gathering_slack(run)));
    alive.runtime = overhead_bytes(&run->where->common.costs, run->plan.gpus);
    alive.required = fwplan_add(alive.reserved, alive.runtime);
    return alive;
}

/* In fp32, sdpa builds all the scores until the length reaches a window, and from there on gets a
 * mask and a fused kernel. So a batch of sequences just short of a window may need the most. */
static uint64_t most_for_shorter(const step *run, uint64_t micro_batch, uint64_t seq_len)
{
    const layer_map *map = &run->where->map;
    uint64_t most = 0;
    for (size_t i = 0; i < map->kind_count; i++) {
        const fwplan_mixer *mixer = map->kinds[i].group->mixer;
        if (mixer->window > 1 && mixer->window <= seq_len && may_build_scores(&run->plan, mixer))
            most = fwplan_max(most, traced_peak(run, micro_batch, mixer->window - 1).required);
    }
    return most;
}

/* What fits must go on fitting as its micro-batch or length is lowered. Two things break that: a
 * window, and the smaller micro-batch that has to accumulate, and so keeps gradients throughout. */
peak peak_of(const step *run, uint64_t micro_batch, uint64_t seq_len)
{
    peak alive = traced_peak(run, micro_batch, seq_len);
    uint64_t most = fwplan_max(alive.required, most_for_shorter(run, micro_batch, seq_len));
    const uint64_t at_once = fwplan_div_up(run->plan.global_batch, run->plan.dp);
    if (!run->plan.fixed_steps && at_once > 1 && micro_batch >= at_once) {
        most = fwplan_max(most, traced_peak(run, at_once - 1, seq_len).required);
        most = fwplan_max(most, most_for_shorter(run, at_once - 1, seq_len));
    }
    alive.smaller_batches = most - alive.required;
    alive.required = most;
    return alive;
}

uint64_t least_required(const step *run)
{
    const state *held = &run->held;

    /* A byte less for each term, which peak_of rounds by itself. */
    const double gathered = held->gathered_weights * run->where->common.costs.activation_factor;
    const double passing = fmax(gradients_in_update(held), gathered) + held->gradient_buffers;
    const double bytes = held->weights + held->optimizer + passing + batch_slack(run, 0, passing) +
                         gathering_slack(run) - TERMS;
    return fwplan_add(fwplan_whole(fmax(bytes, 0)),
                      overhead_bytes(&run->where->common.costs, run->plan.gpus));
}

uint64_t node_bytes(const step *run, double bytes)
{
    const fwplan_device *device = run->where->common.device;
    const uint64_t per_node = has_host_memory(device) ? fwplan_max(device->devices_per_node, 1) : 1;
    return fwplan_whole(bytes * (double)fwplan_min(run->plan.gpus, per_node));
}

/* Managed memory is not pinned by PyTorch. Unified memory has the device's own allowances. */
uint64_t host_slack_bytes(const step *run, double offloaded)
{
    const double pinned =
        has_host_memory(run->where->common.device) ? offloaded - run->held.paged : 0;
    return node_bytes(run, run->where->allowed.host_slack * pinned);
}

uint64_t host_process_bytes(const step *run)
{
    const bool uses_host = run->held.host > 0 || run->load.host > 0;
    return uses_host && has_host_memory(run->where->common.device)
               ? node_bytes(run, run->where->allowed.host_process_gib * (double)FWPLAN_GIB)
               : 0;
}

static uint64_t host_need(const step *run, double offloaded)
{
    const uint64_t in_step =
        fwplan_add(node_bytes(run, offloaded), host_slack_bytes(run, offloaded));
    return fwplan_add(fwplan_max(in_step, node_bytes(run, run->load.host)),
                      host_process_bytes(run));
}

uint64_t most_host_bytes(const step *run)
{
    return host_need(run, run->held.host);
}

/* What the host's share takes of the device itself. */
static uint64_t shared_bytes(const step *run, double host_bytes)
{
    return has_host_memory(run->where->common.device) ? 0 : node_bytes(run, host_bytes);
}

static uint64_t room_beside(const step *run, double host_bytes)
{
    const uint64_t available = run->where->common.device->available_bytes;
    return available - fwplan_min(shared_bytes(run, host_bytes), available);
}

uint64_t required_with_loading(const step *run, uint64_t step_required)
{
    return fwplan_max(fwplan_add(step_required, shared_bytes(run, run->held.host)),
                      fwplan_add(run->load.required, shared_bytes(run, run->load.host)));
}

uint64_t room_for_step(const step *run)
{
    return room_beside(run, run->held.host);
}

bool loads(const step *run)
{
    return run->load.required <= room_beside(run, run->load.host);
}

bool fits_host(const step *run, double activations)
{
    const double in_step = run->held.host - run->held.host_activations + activations;
    return !run->plan.host_memory || host_need(run, in_step) <= run->plan.host_memory;
}
