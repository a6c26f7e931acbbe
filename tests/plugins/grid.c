/* A stranger's task to search, whose answers can be worked out by hand. Memory is
 * `width` x `depth` GiB over the GPUs, and the rate is the same product unless the mode is slow. */
#include <fwplan/estimator.h>

#include <unistd.h>

/* clang-format off */
enum { GPUS, MODE, WIDTH, DEPTH, PAUSE };
enum { MEMORY, RATE, PRICE };
/* clang-format on */

static const char *const modes[] = {"slow", "fast", "unsound", NULL};

#define AXIS(...) FWPLAN_OPTION(.flags = FWPLAN_OPTION_SEARCHABLE, .help = "Varies.", __VA_ARGS__)

static const fwplan_option *const options[] = {
    [GPUS] = FWPLAN_OPTION(.name = "gpus", .type = FWPLAN_COUNT),
    [MODE] = AXIS(.name = "mode", .type = FWPLAN_CHOICE, .choices = modes, .default_value = "slow"),
    [WIDTH] = AXIS(.name = "width", .type = FWPLAN_COUNT, .maximum = 8, .default_value = "1"),
    [DEPTH] = AXIS(.name = "depth", .type = FWPLAN_COUNT, .default_value = "1"),
    [PAUSE] =
        FWPLAN_OPTION(.name = "pause", .type = FWPLAN_COUNT, .help = "Microseconds to take once."),
    NULL};

static const fwplan_quantity *const provides[] = {
    [MEMORY] = FWPLAN_QUANTITY(.key = "ledger.all", .label = "All", .type = FWPLAN_BYTES,
                               .flags = FWPLAN_QUANTITY_LEDGER),
    [RATE] = FWPLAN_QUANTITY(.key = "rate", .type = FWPLAN_REAL, .flags = FWPLAN_QUANTITY_RATE),
    [PRICE] = FWPLAN_QUANTITY(.key = "price", .type = FWPLAN_REAL, .flags = FWPLAN_QUANTITY_COST),
    NULL};

static const fwplan_chart *const charts[] = {
    FWPLAN_CHART(.kind = FWPLAN_CHART_SWEEP, .title = "Memory against <i>width</i>",
                 .key = "width"),
    FWPLAN_CHART(.kind = FWPLAN_CHART_PARTS, .title = "Of nothing", .key = "absent"), NULL};

static fwplan_status prepare(void *self, const fwplan_model *model, const fwplan_device *device,
                             void **prepared, fwplan_error *error)
{
    (void)self, (void)model, (void)error;
    *prepared = (void *)device;
    return FWPLAN_OK;
}

static bool candidates(const void *prepared, const fwplan_frame *frame, size_t option,
                       fwplan_candidates *values)
{
    (void)prepared, (void)frame;
    values->memory_grows = true;
    for (uint64_t depth = 1; option == DEPTH && depth <= 100; depth++)
        fwplan_candidate(values, fwplan_count(depth));
    return option == DEPTH;
}

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    const fwplan_device *device = prepared;
    fwplan_value *const *given = frame->options;
    if (given[MODE]->count == 2)
        return fwplan_refuse(error, "mode", "is no way to work");
    const uint64_t gpus = fwplan_max(given[GPUS]->count, 1);
    const uint64_t size = given[WIDTH]->count * given[DEPTH]->count;
    if (size == 1 && gpus == 1 && given[MODE]->count == 0 && given[PAUSE]->state)
        usleep((useconds_t)given[PAUSE]->count);
    const double rate = (double)size / (given[MODE]->count ? 1 : 2);
    *frame->provides[MEMORY] = fwplan_count(size * FWPLAN_GIB / gpus);
    *frame->provides[RATE] = fwplan_real(rate);
    *frame->provides[PRICE] = fwplan_real(device->usd_per_hour * (double)gpus / rate);
    return FWPLAN_OK;
}

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_estimator_vtable vtable = {.size = FWPLAN_ESTIMATOR_VTABLE_SIZE,
                                                   .task = "grid",
                                                   .options = options,
                                                   .provides = provides,
                                                   .evaluate = evaluate,
                                                   .prepare = prepare,
                                                   .candidates = candidates,
                                                   .charts = charts};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER, .kind = FWPLAN_PLUGIN_ESTIMATOR,
                                         .name = "grid", .version = "1", .vtable = &vtable};
    return &plugin;
}
