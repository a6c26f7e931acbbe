/* A stranger's estimator: one flag, a figure that depends on the dense estimator's, and an emitter.
 */
#include <fwplan/estimator.h>

enum {
    GRID_INTENSITY
};
enum {
    GPU_HOURS
};
enum {
    KG_CO2
};

static const fwplan_option *const options[] = {
    [GRID_INTENSITY] = FWPLAN_OPTION(.name = "grid-intensity", .type = FWPLAN_REAL,
                                     .flags = FWPLAN_OPTION_MAIN, .default_value = "0.4",
                                     .maximum = 2, .help = "Kilograms of CO2 for each GPU-hour."),
    NULL};

static const fwplan_quantity *const needs[] = {
    [GPU_HOURS] = FWPLAN_QUANTITY(.key = "pretrain.dense.gpu_hours", .type = FWPLAN_REAL), NULL};

static const fwplan_quantity *const provides[] = {
    [KG_CO2] =
        FWPLAN_QUANTITY(.key = "kg_co2", .label = "Emissions", .unit = "kg", .type = FWPLAN_REAL,
                        .flags = FWPLAN_QUANTITY_MAIN, .basis = FWPLAN_RULE_OF_THUMB,
                        .formula = "GPU-hours x grid intensity."),
    NULL};

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    (void)prepared;
    (void)error;
    *frame->provides[KG_CO2] =
        fwplan_real(frame->needs[GPU_HOURS]->real * frame->options[GRID_INTENSITY]->real);
    return FWPLAN_OK;
}

static fwplan_status write_offset(const void *prepared, const fwplan_frame *frame,
                                  fwplan_writer *writer, fwplan_error *error)
{
    (void)prepared;
    if (frame->options[GRID_INTENSITY]->real > 1)
        return fwplan_refuse(error, "grid-intensity", "cannot be offset");
    writer->print(writer, "offset --intensity %g ", frame->options[GRID_INTENSITY]->real);
    writer->shell_word(writer, "a model's run");
    writer->print(writer, " ");
    writer->quoted(writer, "\"\n");
    return FWPLAN_OK;
}

static const fwplan_emitter *const emitters[] = {
    FWPLAN_EMITTER(.name = "offset", .implies = "--grid-intensity 0.5", .write = write_offset),
    NULL};

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_estimator_vtable vtable = {.size = FWPLAN_ESTIMATOR_VTABLE_SIZE,
                                                   .task = "pretrain",
                                                   .options = options,
                                                   .needs = needs,
                                                   .provides = provides,
                                                   .evaluate = evaluate,
                                                   .emitters = emitters};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER, .kind = FWPLAN_PLUGIN_ESTIMATOR,
                                         .name = "carbon", .version = "2.1", .vtable = &vtable};
    return &plugin;
}
