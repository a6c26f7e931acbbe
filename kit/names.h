/* Comparing names as people type them. */
#ifndef KIT_NAMES_H
#define KIT_NAMES_H

#include "kit/arena.h"

#include <stdint.h>
#include <string.h>

/* Equal. Most texts that are compared differ in their first byte, which is told without a call. */
static inline bool same_text(const char *a, const char *b)
{
    return *a == *b && strcmp(a, b) == 0;
}

bool folds_alike(const char *a, const char *b);

/* False for nearly all bytes that differ by more than case, or than '_' does from '-'. */
static inline bool may_fold_alike(char a, char b)
{
    return !((a ^ b) & ~('a' ^ 'A')) || (a ^ b) == ('-' ^ '_');
}

/* Equal but for case, and for '_' against '-'. Most names that are compared differ in their first
 * two letters, which is told without a call. */
static inline bool same_name(const char *a, const char *b)
{
    return may_fold_alike(*a, *b) && (!*a || !*b || may_fold_alike(a[1], b[1])) &&
           folds_alike(a, b);
}

/* Equal for any two of which same_name holds. */
uint64_t hash_of_folded_name(const char *name);

/* Of its exact bytes. */
uint64_t hash_of_name(const char *name);

/* Of an array that ends in a null, or is null itself. */
size_t count_names(const char *const *names);

/* The index of the same name in an array that ends in a null; -1 if it is not there. */
int name_index(const char *name, const char *const *names);

/* Lower case, with '_' for '-': a JSON key. */
const char *json_name(arena *memory, const char *name);

/* Only the letters and digits, in lower case: "RTX 4090" gives "rtx4090". */
const char *squashed(arena *memory, const char *name);

/* The candidate that `word` most likely misspells, or null. */
const char *nearest_name(const char *word, const char *const *candidates);

/* Up to `most` candidates, the most alike first, however unlike they are. */
list nearest_names(arena *memory, const char *word, const char *const *candidates, size_t most);

/* Hints at the nearest candidate, or else lists them all if they are few. */
void suggest(fwplan_error *error, const char *word, const char *const *candidates);

#endif
