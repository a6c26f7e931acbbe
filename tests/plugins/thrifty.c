/* A stranger's task that never fits, advises much, and prints when it is prepared and released. */
#include <fwplan/estimator.h>

#include <stdio.h>

static const fwplan_option *const options[] = {
    FWPLAN_OPTION(.name = "width", .type = FWPLAN_COUNT, .default_value = "1", .help = "Varies."),
    NULL};

static const fwplan_quantity *const provides[] = {
    FWPLAN_QUANTITY(.key = "ledger.all", .label = "All", .type = FWPLAN_BYTES,
                    .flags = FWPLAN_QUANTITY_LEDGER),
    NULL};

static fwplan_status prepare(void *self, const fwplan_model *model, const fwplan_device *device,
                             void **prepared, fwplan_error *error)
{
    (void)self, (void)model, (void)error;
    fprintf(stderr, "prepared %s\n", device->id);
    *prepared = (void *)device;
    return FWPLAN_OK;
}

static void release(void *prepared)
{
    fprintf(stderr, "released %s\n", ((const fwplan_device *)prepared)->id);
}

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    (void)error;
    *frame->provides[0] = fwplan_count(((const fwplan_device *)prepared)->memory_bytes + 1);
    return FWPLAN_OK;
}

static void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor)
{
    (void)prepared, (void)frame;
    advisor->offer(advisor, "--width 2", "nothing");
    advisor->offer(advisor, "--width 3", "nothing");
    advisor->offer(advisor, "--width 4", "nothing");
    advisor->offer(advisor, "--device-memory 1GiB", "another device");
}

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_estimator_vtable vtable = {.size = FWPLAN_ESTIMATOR_VTABLE_SIZE,
                                                   .task = "thrifty",
                                                   .options = options,
                                                   .provides = provides,
                                                   .evaluate = evaluate,
                                                   .prepare = prepare,
                                                   .release = release,
                                                   .advise = advise};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER, .kind = FWPLAN_PLUGIN_ESTIMATOR,
                                         .name = "thrifty", .version = "1", .vtable = &vtable};
    return &plugin;
}
