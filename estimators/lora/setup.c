/* What is worked out once for a model and a device. */
#include "lora/lora.h"

#include "common/constants.h"
#include "common/survey.h"

const fwplan_constant_group allowance_constants = {
    .size = FWPLAN_CONSTANT_GROUP_SIZE,
    .table = "finetune",
    BY_GENERATION,
    CONSTANTS(
        FWPLAN_CONSTANT(allowances, cached_share, .minimum = 0, .maximum = 10, .spread = 0.6),
        FWPLAN_CONSTANT(allowances, zero3_cached, .minimum = 0, .maximum = 100, .spread = 0.6),
        FWPLAN_CONSTANT(allowances, host_slack, SHARE),
        FWPLAN_CONSTANT(allowances, host_process_gib, AMOUNT("GiB")),
        FWPLAN_CONSTANT(allowances, peak_doubt, SHARE),
        FWPLAN_CONSTANT(allowances, untraced_step_doubt, SHARE),
        FWPLAN_CONSTANT(allowances, trainer_doubt, SHARE),
        FWPLAN_CONSTANT(allowances, zero3_doubt, .minimum = 0, .maximum = 100),
        FWPLAN_CONSTANT(allowances, uneven_doubt, .minimum = 0, .maximum = 10))};

bool has_host_memory(const fwplan_device *device)
{
    return device->type != FWPLAN_DEVICE_CPU && !(device->flags & FWPLAN_DEVICE_UNIFIED);
}

fwplan_status prepare_setup(void *self, const fwplan_model *model, const fwplan_device *device,
                            void **prepared, fwplan_error *error)
{
    allowances allowed = {0};
    time_constants timing;
    library_support support;
    const size_t bytes = sizeof(setup) + most_runs(model) * sizeof(layer_run);
    fwplan_status status;
    if ((status = fwplan_read_constants(self, &allowance_constants, constants_section(device),
                                        &allowed, error)) ||
        (status = read_time_constants(self, device, &timing, error)) ||
        (status = read_support(self, model, device, &support, error)) ||
        (status = new_scene(self, model, device, bytes, prepared, error)))
        return status;
    setup *made = *prepared;
    made->allowed = allowed;
    made->timing = timing;
    made->support = support;
    map_layers(model, made->runs, &made->map);
    return FWPLAN_OK;
}
