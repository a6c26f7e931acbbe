/* Finding the largest batch by trying. */
#ifndef CORE_TUNE_TUNE_H
#define CORE_TUNE_TUNE_H

#include "device/worker.h"
#include "plan/run.h"

typedef enum probe_status {
    PROBE_FIT,
    PROBE_OVER_TARGET, /* also when no reading could be had */
    PROBE_FAILED
} probe_status;

typedef struct probe {
    uint64_t batch;
    probe_status status;
    uint64_t reserved_bytes; /* the peaks; 0 if there was no reading */
    uint64_t in_use_bytes;
    const char *reason;      /* a failure's; or what else there is to say; or null */
    const char *stderr_tail; /* or null */
    bool has_failed;
} probe;

static inline uint64_t peak_of(const probe *tried)
{
    return fwplan_max(tried->reserved_bytes, tried->in_use_bytes);
}

typedef struct tuner {
    inquiry *work;
    const device_entry *device;
    uint64_t target_bytes;
    uint64_t min_batch;
    uint64_t max_batch;
    uint64_t global_batch; /* 0 if open */
    uint64_t accumulation;
    uint64_t steps;
    double timeout_seconds;
    bool bisects;
    list probes; /* probe, in the order tried */

    const char *const *command; /* for the command probe */
    const task *task;           /* for the others, with the settings that stay fixed */
    list assignments;
    worker worker; /* for the probes that touch the device */
} tuner;

/* Fills the readings, or says that the probe failed. Only what would end any further probe too is
 * an error. */
typedef fwplan_status (*prober)(tuner *run, probe *result, fwplan_error *error);

/* search.c. Gives the largest batch that fit, or 0. */
fwplan_status search_batches(tuner *run, prober try_batch, uint64_t *best, fwplan_error *error);
const char *probe_status_name(probe_status status);

/* "batch 8: fit, 88 MiB" */
const char *probe_in_words(arena *memory, const probe *tried);

/* report.c */
void report_tuning(const tuner *run, probe_kind kind, uint64_t best);

/* FWPLAN_NOTHING_FITS, with every probe in the message. */
fwplan_status refuse_all_probes(const tuner *run, fwplan_error *error);

/* probe_plan.c */
fwplan_status fix_settings(tuner *run, fwplan_error *error);
fwplan_status probe_by_estimate(tuner *run, probe *result, fwplan_error *error);
fwplan_status probe_by_allocating(tuner *run, probe *result, fwplan_error *error);

/* probe_command.c */
fwplan_status probe_by_command(tuner *run, probe *result, fwplan_error *error);

/* Asks the tuner's worker about its device. Losing the worker is told in the error. */
fwplan_status ask_device(tuner *run, message *exchange, fwplan_error *error);

#endif
