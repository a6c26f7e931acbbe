/* Finds a constant in the data directories. Threads may share a store. */
#ifndef KIT_CONSTANT_STORE_H
#define KIT_CONSTANT_STORE_H

#include "kit/former_constants.h"

#include <fwplan/estimator.h>

typedef struct constants_file {
    const char *table; /* its name, without ".ini" */
    bool is_shipped;   /* it is the install's own */
    ini_file file;     /* of a shipped one, only the path */

    /* Of a shipped one that has been read, and its sections that have been parsed. */
    ini_outline outline;
    list sections;
} constants_file;

typedef struct constant_store {
    list files;   /* constants_file, in the order of the directories */
    list formers; /* former_constant: the keys in the user's that have moved or gone */
    struct constant_lookups *lookups; /* all that changes once the store is open */
} constant_store;

/* The last of `data_dirs` is the install's. The store goes on allocating from `memory`. */
fwplan_status open_constants(arena *memory, const list *data_dirs, constant_store *store,
                             fwplan_error *error);

/* From the first file that has the key under one of `sections`, which have commas between them, or
 * under [default]; FWPLAN_NOT_FOUND if none has. */
fwplan_status find_constant(const constant_store *store, const char *table, const char *sections,
                            const char *key, const ini_entry **entry, fwplan_error *error);

/* Its value, which must be in the range that `groups`, or null, declare for it. */
fwplan_status constant_value(const constant_store *store,
                             const fwplan_constant_group *const *groups, const char *table,
                             const char *sections, const char *key, double *value,
                             fwplan_error *error);

/* `declared` may be null. */
fwplan_status read_constant(const ini_entry *entry, const fwplan_constant *declared, double *value,
                            fwplan_error *error);

/* For a caller that has changed an entry in place, and shares the store with no other thread. */
void forget_constant_values(const constant_store *store);

#endif
