/* A small estimator, built many times. Each build overrides some of the macros below to break one
 * promise, or to take one more liberty; tests/CMakeLists.txt lists them. */
#include <fwplan/estimator.h>

#include <math.h>

#ifndef ENTRY
#define ENTRY fwplan_plugin_entry
#else
FWPLAN_EXPORT const fwplan_plugin *ENTRY(void);
#endif
#ifndef NAME
#define NAME FILE_NAME
#endif
#ifndef MAJOR
#define MAJOR FWPLAN_ABI_MAJOR
#endif
#ifndef MINOR
#define MINOR FWPLAN_ABI_MINOR
#endif
#ifndef KIND
#define KIND FWPLAN_PLUGIN_ESTIMATOR
#endif
#ifndef TABLE_SIZE
#define TABLE_SIZE FWPLAN_ESTIMATOR_VTABLE_SIZE
#endif
#ifndef TASK
#define TASK "pretrain"
#endif
#ifndef OPTION
#define OPTION "knob"
#endif
#ifndef DEFAULT
#define DEFAULT "7"
#endif
#ifndef NEED
#define NEED NULL
#endif
#ifndef PROVIDES
#define PROVIDES FILE_NAME
#endif
#ifndef SECOND_FIGURE
#define SECOND_FIGURE NULL
#endif
#ifndef FLAGS
#define FLAGS FWPLAN_QUANTITY_MAIN
#endif
#ifndef TYPE
#define TYPE FWPLAN_REAL
#endif
#ifndef START_STATUS
#define START_STATUS FWPLAN_OK
#endif
#ifndef PREPARE_STATUS
#define PREPARE_STATUS FWPLAN_OK
#endif

#define NEEDING(path) FWPLAN_QUANTITY(.key = (path), .type = FWPLAN_REAL)
#define UP_TO(slot) FWPLAN_END_OF(fwplan_estimator_vtable, slot)

static const fwplan_option *const options[] = {
    FWPLAN_OPTION(.name = OPTION, .type = FWPLAN_REAL, .default_value = DEFAULT, .help = "A knob."),
    NULL};
static const fwplan_quantity *const needs[] = {NEED, NULL};
static const fwplan_quantity figure = {.size = FWPLAN_QUANTITY_SIZE,
                                       .key = PROVIDES,
                                       .label = "Knob",
                                       .type = TYPE,
                                       .flags = FLAGS,
                                       .basis = FWPLAN_MODELLED};
static const fwplan_quantity *const provides[] = {&figure, SECOND_FIGURE, NULL};

static fwplan_status evaluate(const void *prepared, const fwplan_frame *frame, fwplan_error *error)
{
    (void)prepared;
    const double knob = frame->options[0]->real == 15 ? NAN : frame->options[0]->real;
    if (knob == 13)
        return fwplan_refuse(error, OPTION, "is unlucky");
    if (knob == 14)
        return FWPLAN_NO_MEMORY;
    *frame->provides[0] =
        provides[0]->type == FWPLAN_REAL ? fwplan_real(knob) : fwplan_count(fwplan_whole(knob));
    return FWPLAN_OK;
}

static fwplan_status prepare(void *self, const fwplan_model *model, const fwplan_device *device,
                             void **prepared, fwplan_error *error)
{
    (void)device;
    *prepared = self;
    return fwplan_fail(error, PREPARE_STATUS, "%s has no use for it", model->name);
}

static void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer)
{
    (void)prepared;
    (void)frame;
    explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION, "%s was asked to explain.", NAME);
}

static fwplan_status start(const fwplan_host *host, void **self, fwplan_error *error)
{
    *self = NULL;
    host->log(host, FWPLAN_LOG_DEBUG, "starting");
    return fwplan_fail(error, START_STATUS, "the licence server is down");
}

const fwplan_plugin *ENTRY(void)
{
    /* With slots that only a later minor knows. */
    static const struct {
        fwplan_estimator_vtable known;
        const char *later[2];
    } vtable = {{.size = TABLE_SIZE,
                 .task = TASK,
                 .options = options,
                 .needs = needs,
                 .provides = provides,
                 .evaluate = evaluate,
                 .prepare = prepare,
                 .explain = explain},
                {"from", "the future"}};
    static const fwplan_plugin plugin = {.size = FWPLAN_PLUGIN_SIZE,
                                         .abi_major = MAJOR,
                                         .abi_minor = MINOR,
                                         .kind = KIND,
                                         .name = NAME,
                                         .version = "1",
                                         .vtable = &vtable,
                                         .start = start};
    return &plugin;
}
