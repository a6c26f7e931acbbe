/* A device to plan for: from the catalogue, from a file, or found in this machine. */
#ifndef CORE_DEVICE_DEVICE_H
#define CORE_DEVICE_DEVICE_H

#include "host/loader.h"

/* What a device plugin is held to, in a plan and in the conformance test. */
enum {
    MOST_DEVICES = 256,
    MEASUREMENT_TIMEOUTS = 10 /* as fwplan/device.h promises to `measure` */
};

typedef struct device_entry {
    fwplan_device device;

    /* For a device in this machine; else null and 0. */
    const plugin_file *plugin;
    uint32_t index;
    int32_t preference;
    const char *catalogue_id; /* where its rates come from, or null */
    fwplan_measurement measured;

    /* What a device file adds for people. Null or 0 where it is silent. */
    const char *aliases;
    const char *memory_basis;
    const char *price_date;
    const char *source;
    const char *note;
    double usd_low;
    double usd_high;
} device_entry;

/* Reads the catalogue, and looks up each name, at most once. Start one with the first three
 * fields; nothing is left to close. */
typedef struct device_finder {
    arena *memory;
    const plugin_host *host;
    list *warnings;
    list catalogue;             /* device_entry */
    const char *absence;        /* why the one plugin that was last asked saw nothing; or null */
    const plugin_file *culprit; /* that plugin, if it failed or was refused; or null */
    list resolved;              /* the names that were looked up, each with what it gave */
    const char *skipped;        /* why the last broken file of the catalogue was; or null */
    bool has_catalogue;
} device_finder;

/* device_file.c */
fwplan_status read_device_file(arena *memory, const char *id, const char *path,
                               device_entry **entry, fwplan_error *error);
const char *dtype_name(uint32_t dtype);

/* A text that read_device_file reads back. A measured rate stands in for a peak that is unknown. */
const char *device_file_text(arena *memory, const device_entry *entry);

/* catalogue.c. A broken file is a warning here, and an error only when it is the one asked for. */
const list *catalogue(device_finder *finder);
fwplan_status find_in_catalogue(device_finder *finder, const char *name, const device_entry **entry,
                                fwplan_error *error);

/* The first entry with this very name or alias; or null. */
const device_entry *catalogue_entry_called(device_finder *finder, const char *name);

/* detect.c. Lists device_entry, the best first, from all device plugins or the one called `only`.
 */
fwplan_status local_devices(device_finder *finder, const char *only, list *devices,
                            fwplan_error *error);
fwplan_status measure_device(device_finder *finder, device_entry *entry, fwplan_error *error);

/* soundness.c. Null, or a predicate that names the field: "gives no name". */
const char *device_fault(arena *memory, const fwplan_device *device);
const char *measurement_fault(arena *memory, const fwplan_measurement *result);

/* For an array that came from a plugin. */
#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

/* find.c. Resolves the value of --device; an unknown name blames that option. */
fwplan_status find_device(device_finder *finder, const char *name, const device_entry **entry,
                          fwplan_error *error);

/* What `auto` takes of a list that is not empty: of those that are preferred as much as the first,
 * the one with the most memory to spare. */
const device_entry *best_device(const list *devices);

#endif
