/* Reads constants/step_time.ini, and turns a device's figures into rates. */
#include "step_time/step_time.h"

#include <math.h>

/* No multiply gets nearer to the peak than this, however much power it has. */
#define BEST_EFFICIENCY 0.95

typedef enum range {
    RANGE_EFFICIENCY,
    RANGE_SHARE,
    RANGE_AMOUNT,
    RANGE_RATE
} range;

static const struct {
    double minimum, maximum;
} ranges[] = {[RANGE_EFFICIENCY] = {0.001, 1},
              [RANGE_SHARE] = {0, 1},
              [RANGE_AMOUNT] = {0, 1e9},
              [RANGE_RATE] = {1e-6, 1e9}};

typedef struct constant {
    const char *key; /* a null ends a table */
    size_t offset;
    range within;
} constant;

#define CONSTANT(type, member, within)                              \
    {                                                               \
#member, offsetof(type##_constants, member), RANGE_##within \
    }

static const constant of_generation[] = {CONSTANT(generation, is_fitted, SHARE),
                                         CONSTANT(generation, matmul_efficiency, EFFICIENCY),
                                         CONSTANT(generation, fp8_efficiency, EFFICIENCY),
                                         CONSTANT(generation, attention_efficiency, EFFICIENCY),
                                         CONSTANT(generation, fsdp_attention_share, EFFICIENCY),
                                         CONSTANT(generation, watts_per_tflops, AMOUNT),
                                         CONSTANT(generation, power_elasticity, SHARE),
                                         CONSTANT(generation, memory_efficiency, EFFICIENCY),
                                         CONSTANT(generation, operand_exposure, SHARE),
                                         CONSTANT(generation, idle_tiles, AMOUNT),
                                         CONSTANT(generation, score_passes, AMOUNT),
                                         CONSTANT(generation, dispatch_passes, AMOUNT),
                                         CONSTANT(generation, cast_passes, AMOUNT),
                                         CONSTANT(generation, tp_wait_us, AMOUNT),
                                         CONSTANT(generation, tp_overlap, SHARE),
                                         CONSTANT(generation, cp_overlap, SHARE),
                                         CONSTANT(generation, ep_overlap, SHARE),
                                         CONSTANT(generation, pp_overlap, SHARE),
                                         CONSTANT(generation, link_efficiency, EFFICIENCY),
                                         CONSTANT(generation, link_latency_us, AMOUNT),
                                         CONSTANT(generation, network_efficiency, EFFICIENCY),
                                         CONSTANT(generation, network_latency_us, AMOUNT),
                                         CONSTANT(generation, straggling, SHARE),
                                         {0}};

static const constant of_framework[] = {
    CONSTANT(framework, stream_passes, AMOUNT),   CONSTANT(framework, inner_passes, AMOUNT),
    CONSTANT(framework, logit_passes, AMOUNT),    CONSTANT(framework, weight_passes, AMOUNT),
    CONSTANT(framework, layer_launch_us, AMOUNT), CONSTANT(framework, routing_launch_us, AMOUNT),
    CONSTANT(framework, dp_overlap, SHARE),       {0}};

static const constant of_link[] = {CONSTANT(link, is_fitted, SHARE),
                                   CONSTANT(link, link_domain, AMOUNT),
                                   CONSTANT(link, is_mesh, SHARE),
                                   {0}};

static const constant own_fallbacks[] = {CONSTANT(fallback, flops_per_byte, RATE),
                                         CONSTANT(fallback, link_gbps, RATE),
                                         CONSTANT(fallback, network_gbit, RATE),
                                         {0}};

/* Shared with the 6NT rule, which tells the user when they are taken. */
static const constant dense_fallbacks[] = {
    CONSTANT(fallback, peak_tflops, RATE), CONSTANT(fallback, usd_per_hour, RATE), {0}};

typedef struct section {
    const char *file;
    const char *name;
    const constant *constants;
    void *to;
} section;

static fwplan_status read_section(const fwplan_host *host, const section *from, fwplan_error *error)
{
    for (const constant *each = from->constants; each->key; each++) {
        double *value = (double *)((char *)from->to + each->offset);
        const fwplan_status status =
            host->constant(host, from->file, from->name, each->key, value, error);
        if (status)
            return status;
        const double minimum = ranges[each->within].minimum, maximum = ranges[each->within].maximum;
        if (*value < minimum || *value > maximum)
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "constants/%s.ini: %s = %g is not between %g and %g", from->file,
                               each->key, *value, minimum, maximum);
    }
    return FWPLAN_OK;
}

static double known_or(double figure, double fallback)
{
    return figure > 0 ? figure : fallback;
}

/* Tensor cores are held back by the power limit, so a card with more watts for its peak than the
 * generation's reference keeps a higher clock. Under --peak-tflops all rates are one, and taken to
 * allow for that. */
static double power_factor(const fwplan_device *device, const generation_constants *known)
{
    const double tflops = fwplan_device_tflops(device);
    if (known->watts_per_tflops <= 0 || device->tdp_watts <= 0 || tflops <= device->fp32_tflops)
        return 1;
    return pow(device->tdp_watts / tflops / known->watts_per_tflops, known->power_elasticity);
}

static void derive_sustained_rates(const fwplan_device *device, machine *to)
{
    const generation_constants *known = &to->generation;
    const double power = power_factor(device, known);
    for (precision each = 0; each <= PRECISION_FP8; each++) {
        const bool is_narrow =
            to->peak_flops[each] > to->peak_flops[PRECISION_BF16] && each == PRECISION_FP8;
        const double efficiency = is_narrow ? known->fp8_efficiency : known->matmul_efficiency;
        to->seconds_per_flop[each] =
            1 / (to->peak_flops[each] * least(power * efficiency, BEST_EFFICIENCY));
    }
    const double slowdown = known->matmul_efficiency / known->attention_efficiency;
    to->attention_slowdown[FRAMEWORK_MEGATRON] = slowdown;
    to->attention_slowdown[FRAMEWORK_FSDP] = slowdown / known->fsdp_attention_share;
}

static void derive_rates(const fwplan_device *device, machine *to)
{
    const fallback_constants *fallback = &to->fallback;
    for (precision each = 0; each <= PRECISION_FP8; each++)
        to->peak_flops[each] =
            1e12 * known_or(training_tflops(device, each), fallback->peak_tflops);
    const double usual_flops = to->peak_flops[PRECISION_BF16];
    to->peak_flops[PRECISION_FP8] = known_or(1e12 * device->fp8_tflops, usual_flops);
    const double bandwidth =
        known_or(1e9 * device->bandwidth_gbps, usual_flops / fallback->flops_per_byte);
    to->seconds_per_byte = 1 / (bandwidth * to->generation.memory_efficiency);
    to->link_seconds_per_byte = 1 / (1e9 * known_or(device->link_gbps, fallback->link_gbps) *
                                     to->generation.link_efficiency);
    to->usd_per_hour = known_or(device->usd_per_hour, fallback->usd_per_hour);
}

fwplan_status read_machine(const fwplan_host *host, const fwplan_device *device, machine *to,
                           fwplan_error *error)
{
    static const char own[] = "step_time";
    const section sections[] = {
        {own, device->architecture, of_generation, &to->generation},
        {own, "megatron", of_framework, &to->frameworks[FRAMEWORK_MEGATRON]},
        {own, "fsdp", of_framework, &to->frameworks[FRAMEWORK_FSDP]},
        {own, device->link, of_link, &to->link},
        {own, "default", own_fallbacks, &to->fallback},
        {"dense", "default", dense_fallbacks, &to->fallback}};
    for (size_t i = 0; i < sizeof sections / sizeof sections[0]; i++) {
        const fwplan_status status = read_section(host, &sections[i], error);
        if (status)
            return status;
    }
    to->device = device;
    derive_rates(device, to);
    derive_sustained_rates(device, to);
    return FWPLAN_OK;
}
