/* The time of a step: arithmetic at the given MFU, and each kind of traffic at its bandwidth. */
#include "lora/lora.h"

#include "common/arithmetic.h"
#include "common/survey.h"

#include <math.h>

enum {
    /* Times that eager attention reads or writes its fp32 scores in a pass. */
    SCORE_TRIPS = 4,
    /* An update reads and writes the weights and both moments, and reads the gradient. */
    UPDATE_TRIPS = 7
};

static const double giga = 1e9, tera = 1e12;

/* For each token: the pairs of a head and an earlier token that it attends to, and their FLOPs. */
typedef struct attended {
    double scores;
    double flops;
} attended;

static attended attention_of(const step *run)
{
    const blueprint *drawn = &run->where->drawn;
    const double length = (double)run->plan.seq_len;
    const bool is_eager = run->plan.attention == ATTENTION_EAGER;
    attended sum = {0};
    for (size_t i = 0; i < drawn->run_count; i++) {
        const fwplan_mixer *mixer = drawn->kinds[drawn->runs[i].kind].group->mixer;
        if (!attends(mixer))
            continue;

        /* Fused kernels skip what is hidden, unless they are handed it as a mask. */
        const double window = mixer->window ? fmin((double)mixer->window, length) : length;
        const bool sees_all = is_eager || mixer->flags & FWPLAN_MIXER_BIDIRECTIONAL ||
                              (window < length && run->plan.attention == ATTENTION_SDPA);
        const double scores = (double)(drawn->runs[i].layers * mixer->heads) *
                              (sees_all ? length : window * (1 - window / (2 * length)));
        sum.scores += is_eager ? scores : 0;
        sum.flops += 2 * scores * (double)(mixer->head_size + mixer->value_size);
    }
    return sum;
}

/* Every pass reads the weights, whatever the batch, and writes and reads a quantised one again. */
static double micro_batch_seconds(const step *run, double flops_per_second)
{
    const recipe *plan = &run->plan;
    const scene *where = &run->where->scene;
    const double tokens = (double)plan->micro_batch * (double)plan->seq_len;
    const double passes = 2 + plan->checkpointing;
    const double adapters = plan->is_full ? 0 : (double)run->held.trainable_parameters;
    const attended each = attention_of(run);
    const double flops = 2 * (passes + plan->is_full) * (double)where->model->active_parameters +
                         (passes + 1) * (2 * adapters + each.flops);
    const double bytes =
        passes * (run->held.all_weights + 2 * plan->compute_width * run->held.quantised_parameters +
                  tokens * each.scores * SCORE_TRIPS * FP32_BYTES);
    const double bandwidth = where->device->bandwidth_gbps * giga;
    return tokens * flops / flops_per_second + (bandwidth > 0 ? bytes / bandwidth : 0);
}

/* A ring that gathers or scatters `bytes`. Across nodes, the GPUs of each share the hops. */
static double collective_seconds(const step *run, double bytes)
{
    const fwplan_device *device = run->where->scene.device;
    const allowances *usual = &run->where->allowed;
    const double gpus = (double)run->plan.gpus;
    const double per_node = (double)fwplan_max(device->devices_per_node, 1);
    const double network = device->network_gbit > 0 ? device->network_gbit : usual->network_gbit;
    double gbps = device->link_gbps > 0 ? device->link_gbps : usual->link_gbps;
    if (gpus > per_node)
        gbps = fmin(gbps, per_node * network / BITS_PER_BYTE);
    return bytes * (gpus - 1) / gpus / (gbps * giga);
}

/* What a micro-batch of `work` seconds waits for. Weights are fetched for the forward pass and
 * again for the backward. From ZeRO-2 on, gradients are reduced after every micro-batch, and go to
 * the host if its optimizer is there. */
static double exposed_seconds(const step *run, double work)
{
    const recipe *plan = &run->plan;
    const scene *where = &run->where->scene;
    const double weights = gathers_weights(plan) ? 2 * run->held.all_weights : 0;
    const double gradients = plan->sharding >= SHARDING_ZERO2 ? run->held.all_gradients : 0;
    const double offloaded = (plan->offload == OFFLOAD_ALL ? weights : 0) +
                             (plan->offload != OFFLOAD_NONE ? gradients : 0);
    const double to_host = offloaded / (double)plan->gpus / (run->where->allowed.host_gbps * giga);
    const double to_peers = collective_seconds(run, weights + gradients);

    /* Runs on two RTX 4090s lose the whole time of what crosses PCIe, where the two kinds of copy
     * go on at once. Origin: AnswerDotAI/fsdp_qlora, benchmarks_03_2024.md. A link of the GPUs' own
     * is taken to work behind the arithmetic, but for the first layer and the last. */
    if (!*where->device->link || is_on_pcie(where->device))
        return fmax(to_host, to_peers);
    return to_host + fmax(to_peers - work, 0) + fmin(work, to_peers) / (double)where->model->layers;
}

/* DDP and ZeRO-1 reduce the gradients once. They and ZeRO-2 then gather as much again. */
static double update_seconds(const step *run)
{
    const recipe *plan = &run->plan;
    const double rings = plan->sharding >= SHARDING_ZERO3   ? 0
                         : plan->sharding == SHARDING_ZERO2 ? 1
                                                            : 2;
    const double bandwidth = run->where->scene.device->bandwidth_gbps * giga;
    const double shares = plan->sharding == SHARDING_NONE ? 1 : (double)plan->gpus;
    double seconds = collective_seconds(run, rings * run->held.all_gradients);
    if (plan->offload != OFFLOAD_NONE)
        seconds += 2 * run->held.host / (run->where->allowed.host_gbps * giga);
    else if (bandwidth > 0)
        seconds += UPDATE_TRIPS * run->held.all_gradients / shares / bandwidth;
    return seconds;
}

double step_seconds(const step *run, double mfu)
{
    const recipe *plan = &run->plan;
    const double rate = training_tflops(run->where->scene.device, plan->precision) * tera * mfu;
    if (rate <= 0)
        return 0;

    const double work = micro_batch_seconds(run, rate);
    return (double)accumulation_steps(plan, plan->micro_batch) *
               (work + exposed_seconds(run, work)) +
           update_seconds(run);
}
