/* Holds a plugin's vtable and tables to the promises in the public headers, so that no other
 * code has to doubt them. */
#ifndef CORE_HOST_VTABLE_CHECK_H
#define CORE_HOST_VTABLE_CHECK_H

#include "host/loader.h"

enum {
    LONGEST_DECLARED_NAME = 63 /* of a task, an option or a figure */
};

/* Copies the descriptor's vtable into the plugin. Returns null, or the promise that it breaks. */
const char *take_vtable(arena *memory, plugin *candidate);

/* Null, or what is wrong with a quantity or a table's column. */
const char *quantity_fault(arena *memory, const fwplan_quantity *quantity);

/* Lower-case words and digits, joined by '_', in a path that is joined by '.'. */
bool is_json_path(const char *key);

#endif
