/* A device to plan for: from the catalogue, from a file, or found in this machine. */
#ifndef CORE_DEVICE_DEVICE_H
#define CORE_DEVICE_DEVICE_H

#include "host/loader.h"
#include "kit/device/entry.h"

/* Limits that a plan and the conformance test share. */
enum {
    MOST_DEVICES = 256,
    MEASUREMENT_TIMEOUTS = 10 /* `measure` may take this many times --plugin-timeout */
};

/* Looks devices up by name, and caches what it reads. Set the first three fields and zero the
 * rest. Everything is in `memory`, so there is nothing to close. */
typedef struct device_finder {
    arena *memory;
    const plugin_host *host;
    list *warnings;
    bool is_measuring; /* so earlier measurements are not recalled */
    list resolved;     /* the names that were looked up, each with its device */

    list files; /* data_file: those of every data directory, in the order of precedence */
    struct file_reading *readings; /* indexed like `files` */
    list catalogue;                /* device_entry */
    list sketches;                 /* device_sketch */
    bool has_catalogue;
    const char *counted_name; /* the latest that was found to start with a count; or null */
    const char *skipped_file; /* the warning about the last broken file; or null */

    /* Set by local_devices when it asks one plugin. */
    const char *no_device_reason;     /* why it saw none; null if there is no such plugin */
    const plugin_file *failed_plugin; /* the plugin, if it failed or was refused; else null */
} device_finder;

/* catalogue.c. A broken file is a warning here, and an error only when it is the one asked for. */
const list *catalogue(device_finder *finder);
fwplan_status find_in_catalogue(device_finder *finder, const char *name, const device_entry **entry,
                                fwplan_error *error);

/* The same devices, of which the install's are only glanced at. The cheapest come first, and after
 * them those without a price by size. */
const list *sketches_by_cost(device_finder *finder);

/* A bundled device that is so called, if a few files show one; else null. */
const device_entry *entry_by_part_of_id(device_finder *finder, const char *name);

/* The first entry whose id, name or alias is `name`, punctuation and case aside; or null. */
const device_entry *catalogue_entry_called(device_finder *finder, const char *name);

/* detect.c. Lists device_entry, the best first. `only` is the one plugin to ask, or null. */
fwplan_status local_devices(device_finder *finder, const char *only, list *devices,
                            fwplan_error *error);

/* machine.c. Gives each GPU of `devices` the first CPU among `candidates` as its host. */
void join_to_cpu(const list *devices, const list *candidates);

/* `best`, with the other cards of its back end as its `unlike` if any of them differs from it. */
const device_entry *with_other_gpus(arena *memory, const device_entry *best, const list *devices);

/* Resolves "2x3090+4090". */
fwplan_status find_sum(device_finder *finder, const char *sum, const device_entry **entry,
                       fwplan_error *error);

/* measure.c. Fills `measured` and `timings`. */
fwplan_status measure_device(device_finder *finder, device_entry *entry, fwplan_error *error);

/* Ends an array of characters with a NUL, which a plugin may have left out. */
#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

/* find.c. Resolves the value of --device; an unknown name is an error of that option. */
fwplan_status find_device(device_finder *finder, const char *name, const device_entry **entry,
                          fwplan_error *error);

/* The 8 of "8xh100" or "8 x h100", after which `*name` is "h100"; or 0, and `*name` stays. */
uint64_t take_device_count(device_finder *finder, const char **name);

/* The choice of --device auto: among the devices with the type and preference of the first, the
 * one with the most available memory. `devices` is sorted best first, and is not empty. */
const device_entry *best_device(const list *devices);

#endif
