/* What is worked out once for a model and a device. */
#include "lora/lora.h"

#include "common/survey.h"

static fwplan_status read_allowances(const fwplan_host *host, const fwplan_device *device,
                                     allowances *allowed, fwplan_error *error)
{
    const struct {
        const char *name;
        double *value;
    } constants[] = {{"cached_share", &allowed->cached_share},
                     {"host_gbps", &allowed->host_gbps},
                     {"link_gbps", &allowed->link_gbps},
                     {"network_gbit", &allowed->network_gbit}};
    const char *section = constants_section(device);
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < sizeof constants / sizeof constants[0]; i++)
        status =
            host->constant(host, "finetune", section, constants[i].name, constants[i].value, error);
    return status;
}

bool has_host_memory(const fwplan_device *device)
{
    return device->type != FWPLAN_DEVICE_CPU && !(device->flags & FWPLAN_DEVICE_UNIFIED);
}

fwplan_status prepare_scenario(void *self, const fwplan_model *model, const fwplan_device *device,
                               void **prepared, fwplan_error *error)
{
    allowances allowed;
    const size_t bytes = sizeof(scenario) + most_runs(model) * sizeof(layer_run);
    fwplan_status status;
    if ((status = read_allowances(self, device, &allowed, error)) ||
        (status = new_scene(self, model, device, bytes, prepared, error)))
        return status;
    scenario *made = *prepared;
    made->allowed = allowed;
    draw_blueprint(model, made->runs, &made->drawn);
    return FWPLAN_OK;
}
