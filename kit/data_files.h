/* The INI files of devices, presets, families and constants, over the data directories. */
#ifndef KIT_DATA_FILES_H
#define KIT_DATA_FILES_H

#include "kit/arena.h"

#include <stdint.h>

/* A file of a data folder such as "devices". Its name is the file's, without ".ini". */
typedef struct data_file {
    const char *name;
    const char *path;
    uint64_t name_hash; /* spares data_file_named most of its comparisons */
    bool is_bundled;    /* it is in the last directory, which is the install's */
} data_file;

/* The folder's files in each of the data directories, in their order. */
list all_data_files(arena *memory, const list *data_dirs, const char *folder);

/* The folder's files over all data directories, the first of each name. */
list data_files(arena *memory, const list *data_dirs, const char *folder);

/* Null if there is no such name; case and '_' against '-' are ignored. */
const data_file *data_file_named(const list *files, const char *name);

/* Whether one before it in `files` has its name. No two bundled files share one. */
bool is_shadowed(const list *files, const data_file *file);

list data_file_names(arena *memory, const list *files);

#endif
