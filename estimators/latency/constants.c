/* Reads constants/latency.ini. */
#include "latency/latency.h"

#include "common/survey.h"

typedef struct constant {
    const char *key;
    double *value;
    bool may_be_zero;
} constant;

#define POSITIVE(owner, field) ((constant){#field, &(owner)->field, false})
#define ANY(owner, field) ((constant){#field, &(owner)->field, true})

static fwplan_status read_section(const fwplan_host *host, const char *section,
                                  const constant *wanted, size_t count, fwplan_error *error)
{
    for (const constant *each = wanted; each < wanted + count; each++) {
        const fwplan_status status =
            host->constant(host, "latency", section, each->key, each->value, error);
        if (status)
            return status;
        if (*each->value < 0 || (*each->value == 0 && !each->may_be_zero))
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "constants/latency.ini: %s = %g, for [%s], must be %s", each->key,
                               *each->value, section, each->may_be_zero ? "0 or more" : "above 0");
    }
    return FWPLAN_OK;
}

static fwplan_status read_hardware(const fwplan_host *host, const fwplan_device *device,
                                   hardware_constants *to, fwplan_error *error)
{
    const constant of_generation[] = {POSITIVE(to, bandwidth_efficiency),
                                      POSITIVE(to, matmul_efficiency),
                                      ANY(to, tflops_per_watt),
                                      ANY(to, tile_rows),
                                      POSITIVE(to, link_efficiency),
                                      ANY(to, collective_us),
                                      ANY(to, network_us),
                                      ANY(to, measured)};
    const char *generation = constants_section(device);
    const fwplan_status status = read_section(
        host, generation, of_generation, sizeof of_generation / sizeof of_generation[0], error);
    return status ? status
                  : read_section(host, device->compute_capability, &ANY(to, hbm), 1, error);
}

static fwplan_status read_engine(const fwplan_host *host, const char *name, engine_constants *to,
                                 fwplan_error *error)
{
    const constant wanted[] = {ANY(to, step_us),
                               ANY(to, layer_us),
                               ANY(to, routing_us),
                               ANY(to, sequence_us),
                               POSITIVE(to, chunk_tokens),
                               ANY(to, activation_passes),
                               POSITIVE(to, attention_efficiency),
                               POSITIVE(to, cache_efficiency),
                               ANY(to, score_bytes),
                               ANY(to, packed_rows),
                               POSITIVE(to, packed_efficiency),
                               POSITIVE(to, hbm_efficiency)};
    return read_section(host, name, wanted, sizeof wanted / sizeof wanted[0], error);
}

fwplan_status read_constants(const fwplan_host *host, speed_scene *where, fwplan_error *error)
{
    fwplan_status status = read_hardware(host, where->device, &where->hardware, error);
    for (size_t each = ENGINE_VLLM; !status && each < ENGINE_COUNT; each++)
        status = read_engine(host, engine_names[each], &where->engines[each], error);
    return status;
}
