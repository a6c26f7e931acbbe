/* Finds an item by its name. An item is a struct whose first member is that name. */
#ifndef KIT_NAME_TABLE_H
#define KIT_NAME_TABLE_H

#include "kit/names.h"

typedef struct name_table {
    list items; /* in the order that they were added */
    struct name_slot *slots;
    size_t slot_count;
} name_table;

/* Null if it is not there. */
void *find_named(const name_table *table, const char *name);

/* Adds a zeroed item with a copy of the name, which must be new. Null on failure. */
void *add_named(arena *memory, name_table *table, const char *name, size_t size);

#endif
