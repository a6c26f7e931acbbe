/* --emit megatron: the plan as a command line. Names are those of Megatron-Core 0.20. */
#ifndef ESTIMATORS_PIPELINE_EMIT_H
#define ESTIMATORS_PIPELINE_EMIT_H

#include "common/layout.h"

#include <inttypes.h>

/* Other estimators' options that the command states, after the layout's in the plugin's table. */
enum {
    EMITTED_TOKENS = LAYOUT_OPTIONS,
    EMITTED_OVERLAP
};

#define EMITTED_OPTION_TABLE                                                  \
    [EMITTED_TOKENS] = FWPLAN_OPTION(.name = "tokens", .type = FWPLAN_COUNT), \
    [EMITTED_OVERLAP] = FWPLAN_OPTION(.name = "overlap", .type = FWPLAN_SWITCH)

extern const fwplan_emitter *const emitters[];

static inline void write_flag(fwplan_writer *writer, const char *flag)
{
    writer->print(writer, " \\\n    --%s", flag);
}

static inline void write_count(fwplan_writer *writer, const char *flag, uint64_t count)
{
    write_flag(writer, flag);
    writer->print(writer, " %" PRIu64, count);
}

/* emit_model.c. Refuses a model that Megatron would build with other weights. */
fwplan_status write_model(const fwplan_model *model, const layout *run, fwplan_writer *writer,
                          fwplan_error *error);

#endif
