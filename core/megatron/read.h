/* From a file's text to its arguments. Nothing is ever run. */
#ifndef CORE_MEGATRON_READ_H
#define CORE_MEGATRON_READ_H

#include "megatron/arguments.h"

enum {
    MOST_FILE_MIB = 1,
    MOST_FILES = 32, /* that one file draws in */
    MOST_NESTING = 32,
    MOST_PATTERN_ITEMS = 4096
};

/* read.c. The text has plain spaces, and lines that end in \n. */
fwplan_status read_source(arena *memory, const char *path, const char **text, fwplan_error *error);
fwplan_status read_arguments(const char *path, const char *text, arguments *into,
                             fwplan_error *error);

/* A path that another file names must be this, so that reading it cannot block. */
bool is_plain_file(const char *path);

/* script.c and yaml_keys.c */
fwplan_status read_script(const char *path, const char *text, arguments *into, fwplan_error *error);
fwplan_status read_yaml(const char *path, const char *text, arguments *into, fwplan_error *error);

/* pattern.c. Expands a Python list such as "[0]*3+[1]*58" to "0001..."; null if it is none. */
const char *expand_pattern(arena *memory, const char *text);

#endif
