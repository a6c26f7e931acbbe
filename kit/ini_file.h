/* Every INI file is read here, through inih. */
#ifndef KIT_INI_FILE_H
#define KIT_INI_FILE_H

#include "kit/arena.h"

#include <stdint.h>

typedef struct ini_entry {
    const char *path;
    int line;
    const char *section; /* empty above the first header */
    const char *key;     /* null for the header itself */
    const char *value;   /* without quotes or comment */
} ini_entry;

typedef struct ini_file {
    const char *path;
    list entries; /* ini_entry, in order */

    /* A hash table of the first `indexed` entries. Any that are added later are searched in turn.
     */
    const ini_entry **slots;
    uint32_t *hashes;
    size_t slot_count;
    size_t indexed;
} ini_file;

/* A key that stands twice in a section is an error, unless `repeatable` (or null) lists it. */
fwplan_status ini_read(arena *memory, const char *path, const char *const *repeatable,
                       ini_file *file, fwplan_error *error);

typedef struct ini_glimpse {
    const char *values[4]; /* one for each key; null if no line has it */
    char text[4096];
} ini_glimpse;

/* For up to four keys, ending in a null, of many short files that are known to be sound: it checks
 * nothing and ignores sections. False if the file is long, has a byte-order mark or is unreadable.
 */
bool ini_glance(const char *path, const char *const *keys, ini_glimpse *seen);

/* Where the sections stand in a long file, of which few are needed. */
typedef struct ini_outline {
    const char *path;
    const struct ini_part *parts;
    size_t count;
} ini_outline;

fwplan_status ini_read_outline(arena *memory, const char *path, ini_outline *outline,
                               fwplan_error *error);
fwplan_status ini_parse_section(arena *memory, const ini_outline *outline, const char *section,
                                ini_file *file, fwplan_error *error);

const ini_entry *ini_find(const ini_file *file, const char *section, const char *key);

/* The same, for a section or a key that is looked for again and again. */
typedef struct ini_name {
    const char *text;
    uint32_t hash;
} ini_name;

ini_name ini_name_of(const char *text);
const ini_entry *ini_find_named(const ini_file *file, const ini_name *section, const ini_name *key);

/* "PATH:LINE: KEY = VALUE " and then the predicate. Returns FWPLAN_BAD_INPUT. */
fwplan_status ini_refuse(const ini_entry *entry, const char *predicate, fwplan_error *error);

/* Refuse an entry whose section, or key, is not among `known`; and suggest the nearest. */
fwplan_status ini_check_section(const ini_entry *entry, const char *const *known,
                                fwplan_error *error);
fwplan_status ini_check_key(const ini_entry *entry, const char *const *known, fwplan_error *error);

#endif
