/* What Linux says of the memory and processors that this process may use. `root` is put in front
 * of every path, and is empty for the real /proc and /sys. */
#ifndef PLUGINS_CPU_SYSTEM_H
#define PLUGINS_CPU_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* files.c */
FILE *open_under(const char *root, const char *directory, const char *name);

/* The rest of the first line that starts with `key` and then a space or colon, without those.
 * An empty key gives the first line. False if there is none. */
bool read_field(const char *root, const char *directory, const char *name, const char *key,
                char *value, size_t room);

/* The same as a number. False also for "max" and -1, which mean no limit. */
bool read_number(const char *root, const char *directory, const char *name, const char *key,
                 uint64_t *number);

/* Whether `word` is among those that `separator` divides. */
bool has_word(const char *words, const char *word, char separator);

/* cgroup.c. Each lowers its figures to what this process's groups, and their ancestors, allow. */
void limit_memory(const char *root, uint64_t *total_bytes, uint64_t *free_bytes);
void limit_processors(const char *root, uint64_t *processors);

#endif
