#include "common/runtime.h"

#include "common/survey.h"

#include <stdlib.h>

static fwplan_status read_runtime(const fwplan_host *host, const fwplan_device *device,
                                  runtime *costs, fwplan_error *error)
{
    const char *section = constants_section(device);
    double context_mib, communication_mib;
    fwplan_status status;
    if ((status = host->constant(host, "runtime", section, "context_mib", &context_mib, error)) ||
        (status = host->constant(host, "runtime", section, "communication_mib", &communication_mib,
                                 error)) ||
        (status =
             host->constant(host, "runtime", section, "allocator_slack", &costs->slack, error)))
        return status;
    costs->context_bytes = fwplan_whole(context_mib * (double)FWPLAN_MIB);
    costs->communication_bytes = fwplan_whole(communication_mib * (double)FWPLAN_MIB);
    return FWPLAN_OK;
}

fwplan_status new_scene(const fwplan_host *host, const fwplan_model *model,
                        const fwplan_device *device, size_t bytes, void **prepared,
                        fwplan_error *error)
{
    runtime costs;
    const fwplan_status status = read_runtime(host, device, &costs, error);
    if (status)
        return status;
    scene *made = calloc(1, bytes);
    if (!made)
        return fwplan_fail(error, FWPLAN_FAILED, "out of memory");
    *made = (scene){model, device, costs};
    *prepared = made;
    return FWPLAN_OK;
}

uint64_t slack_bytes(const runtime *costs, uint64_t peak_bytes)
{
    return fwplan_whole(costs->slack * (double)peak_bytes);
}

uint64_t overhead_bytes(const runtime *costs, uint64_t gpus)
{
    return fwplan_add(costs->context_bytes, gpus > 1 ? costs->communication_bytes : 0);
}
