/* Reading the small text files that people write, and finding them. */
#ifndef KIT_FILE_H
#define KIT_FILE_H

#include "kit/arena.h"

/* Reads a file or pipe of at most `most_mib` MiB, and passes it through decode_text. */
fwplan_status read_text_file(arena *memory, const char *path, size_t most_mib, const char **text,
                             fwplan_error *error);

/* The bytes of a regular file and a NUL, in the fewest calls; false if they do not fit. */
bool read_short_file(const char *path, char *to, size_t room);

/* Drops a byte-order mark, converts UTF-16, and refuses binary data. `name` is for messages. */
fwplan_status decode_text(arena *memory, const char *name, const char *bytes, size_t length,
                          const char **text, fwplan_error *error);

/* If a file that starts with these bytes is what a failed download leaves, words to follow its
 * name, as "is empty". Else null. */
const char *impostor(const char *bytes, size_t length);

bool path_exists(const char *path);
bool is_directory(const char *path);

/* Whether the text is spelt as a path: it starts with /, ./, ../ or ~. */
bool starts_like_path(const char *text);

/* Whether a path that a file or a server gave stays below the folder that it is relative to. */
bool stays_inside(const char *path);

/* Stricter, for a path that goes into a URL: also no empty or "." step, and no control byte. */
bool is_plain_path(const char *path);

const char *base_name(const char *path);
const char *parent_directory(arena *memory, const char *path);
const char *without_closing_slashes(arena *memory, const char *path);

/* Replaces a leading ~/ by the home directory, which no shell does in a file or after '='. */
const char *expand_home(arena *memory, const char *path);

/* A path that is written in `file`, where it is relative to that file's directory. */
const char *path_beside(arena *memory, const char *file, const char *path);

/* The names that end in `suffix`, sorted, without hidden ones. False, and errno, on failure. */
bool list_directory(arena *memory, const char *directory, const char *suffix, list *names);

#endif
