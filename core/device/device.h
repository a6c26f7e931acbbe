/* A device to plan for: from the catalogue, from a file, or found in this machine. */
#ifndef CORE_DEVICE_DEVICE_H
#define CORE_DEVICE_DEVICE_H

#include "host/loader.h"

typedef struct device_entry {
    fwplan_device device;
    bool is_local;
    int32_t preference; /* its plugin's */

    /* What a device file adds for people. Null or 0 where it is silent. */
    const char *aliases;
    const char *memory_basis;
    const char *price_date;
    const char *source;
    const char *note;
    double usd_low;
    double usd_high;
} device_entry;

/* Reads the catalogue and asks the drivers at most once each. Start one with the first three
 * fields; nothing is left to close. */
typedef struct device_finder {
    arena *memory;
    const plugin_host *host;
    list *warnings;
    list catalogue;      /* device_entry */
    list local;          /* device_entry, the best first */
    list resolved;       /* the names that were looked up, each with what it gave */
    const char *skipped; /* why the last broken file of the catalogue was; or null */
    bool has_catalogue;
    bool has_local;
} device_finder;

/* device_file.c */
fwplan_status read_device_file(arena *memory, const char *id, const char *path,
                               device_entry **entry, fwplan_error *error);
const char *dtype_name(uint32_t dtype);

/* catalogue.c. A broken file is a warning here, and an error only when it is the one asked for. */
const list *catalogue(device_finder *finder);
fwplan_status find_in_catalogue(device_finder *finder, const char *name, const device_entry **entry,
                                fwplan_error *error);

/* detect.c */
fwplan_status local_devices(device_finder *finder, const list **devices, fwplan_error *error);

/* Appends what one loaded plugin sees. FWPLAN_NOT_FOUND says why it sees nothing. */
fwplan_status ask_device_plugin(arena *memory, const plugin *loaded, list *devices,
                                fwplan_error *error);

/* find.c. Resolves the value of --device; an unknown name blames that option. */
fwplan_status find_device(device_finder *finder, const char *name, const device_entry **entry,
                          fwplan_error *error);

#endif
