/* All that is known of one device, its file, and the bounds on its figures. */
#ifndef KIT_DEVICE_ENTRY_H
#define KIT_DEVICE_ENTRY_H

#include "kit/arena.h"

#include <fwplan/device.h>

enum {
    MOST_DEVICES_PER_NODE = 65536
};

typedef struct device_entry {
    fwplan_device device; /* first, for entry_of */
    uint64_t named_gpus;  /* of a sum such as 5090+3090; else 0 */
    list
        machine_gpus; /* device_entry: for auto, this and the cards beside it, as they are listed */

    /* For a device in this machine; else null and 0. */
    const struct plugin_file *plugin;
    uint32_t index;
    int32_t preference;
    const char *catalogue_id; /* where its rates come from, or null */
    fwplan_measurement measured;
    const char *measured_file; /* that of an earlier measurement, or null */
    list timings;              /* timing: the sweep of operators that was measured */

    const char *path; /* of its device file, or null */

    /* What a device file adds for people. Null or 0 where it is silent. */
    const char *aliases;
    const char *grants; /* "16GiB:10922MiB, 36GiB:27GiB": what machines of other sizes grant */
    const char *memory_basis;
    const char *price_date;
    const char *source;
    const char *note;
    double usd_low;
    double usd_high;
} device_entry;

/* The entry of a device's `host_cpu`, or of one of its `unlike`. */
static inline const device_entry *entry_of(const fwplan_device *device)
{
    return (const device_entry *)device;
}

/* mixture.c. Makes `whole` stand for the first `used` of `gpus`, a list of device_entry. */
void mix_gpus(arena *memory, const list *gpus, size_t used, device_entry *whole);

/* The same for the `used` that have the most memory available. They keep their order, which is
 * the one in which a program will find them. */
void mix_best_gpus(arena *memory, const list *gpus, size_t used, device_entry *whole);

/* Gives `whole` its own copies of its unlike GPUs, and lists them. */
list copy_unlike_gpus(arena *memory, fwplan_device *whole);

/* unified.c. The most of its memory that a machine can give its GPU, and still run itself. */
uint64_t most_grantable(uint64_t installed_bytes);

/* Makes a GPU with unified memory that of a machine with another amount. */
void install_memory(arena *memory, device_entry *entry, uint64_t installed_bytes);

/* Null, or what is wrong with `grants` as a predicate. */
const char *grants_fault(arena *memory, const char *grants);

/* saved.c. What was measured on a device of this machine is kept in the user's cache. The second
 * fills the rates that are unknown from there, and returns the file's path or null. */
fwplan_status save_measurement(arena *memory, const device_entry *entry, const char **path,
                               fwplan_error *error);
const char *recall_measurement(arena *memory, device_entry *entry, list *warnings);
void fill_unknown_rates(fwplan_device *device, const fwplan_device *known);

/* file.c */
fwplan_status read_device_file(arena *memory, const char *id, const char *path,
                               device_entry **entry, fwplan_error *error);
const char *dtype_name(uint32_t dtype);

/* Enough to choose among devices. */
typedef struct device_sketch {
    const char *id;
    uint64_t memory_bytes;
    double usd_per_hour;
} device_sketch;

/* For a file that is known to be sound, at a small part of the cost of reading it. */
bool sketch_device_file(const char *id, const char *path, device_sketch *sketch);

/* A text that read_device_file reads back. A measured rate stands in for a peak that is unknown. */
const char *device_file_text(arena *memory, const device_entry *entry);

/* validate.c. Null if the values are plausible, else what the plugin does wrong: "gives no name".
 */
const char *device_fault(arena *memory, const fwplan_device *device);
const char *unified_fault(const fwplan_device *device);
const char *measurement_fault(arena *memory, const fwplan_measurement *result);

#endif
