#include "kit/names.h"

#include "kit/text.h"

#include <fwplan/checked.h>

#include <string.h>

enum {
    LONGEST_COMPARED = 64,
    MOST_LISTED = 16
};

static inline char fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return (char)(c - 'A' + 'a');
    return (char)(c == '-' ? '_' : c);
}

bool folds_alike(const char *a, const char *b)
{
    if (strcmp(a, b) == 0)
        return true;
    for (; *a && (*a == *b || fold(*a) == fold(*b)); a++)
        b++;
    return !*a && !*b;
}

/* Multiplies by 2^64 over the golden ratio; the shift brings the high bits down. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Eight bytes at once. The bit of lower case makes a DEL of '_', which then becomes '-'. */
static uint64_t fold_word(uint64_t word)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    word = (word | 0x20 * ones) & 0x7f * ones;
    return word ^ ((word + ones) >> 7 & ones) * (0x7f ^ '-');
}

static inline uint64_t hash_words(const char *name, bool folds)
{
    const size_t length = strlen(name);
    uint64_t hash = length, word = 0;
    if (length < sizeof word) {
        for (; *name; name++)
            word = word << 8 | (unsigned char)*name;
    } else {
        /* The last word may overlap the one before it. */
        const char *last = name + length - sizeof word;
        for (; name < last; name += sizeof word) {
            memcpy(&word, name, sizeof word);
            hash = mix(hash, folds ? fold_word(word) : word);
        }
        memcpy(&word, last, sizeof word);
    }
    return mix(mix(hash, folds ? fold_word(word) : word), 0);
}

uint64_t hash_of_folded_name(const char *name)
{
    return hash_words(name, true);
}

uint64_t hash_of_name(const char *name)
{
    return hash_words(name, false);
}

size_t count_names(const char *const *names)
{
    size_t count = 0;
    while (names && names[count])
        count++;
    return count;
}

int name_index(const char *name, const char *const *names)
{
    for (int i = 0; names && names[i]; i++)
        if (same_name(name, names[i]))
            return i;
    return -1;
}

const char *json_name(arena *memory, const char *name)
{
    char *key = ARENA_NEW(memory, char, strlen(name) + 1);
    for (size_t i = 0; key && name[i]; i++)
        key[i] = fold(name[i]);
    return key ? key : "";
}

static void squash_into(char *to, size_t room, const char *name)
{
    size_t used = 0;
    for (; *name && used + 1 < room; name++) {
        const char c = fold(*name);
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80))
            to[used++] = c;
    }
    to[used] = '\0';
}

const char *squashed(arena *memory, const char *name)
{
    char *short_name = ARENA_NEW(memory, char, strlen(name) + 1);
    if (!short_name)
        return "";
    squash_into(short_name, strlen(name) + 1, name);
    return short_name;
}

/* Optimal string alignment: Levenshtein's distance, with a swap of neighbours as one edit. */
static uint64_t edits(const char *a, const char *b)
{
    const size_t rows = strlen(a), columns = strlen(b);
    uint8_t cost[LONGEST_COMPARED][LONGEST_COMPARED] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            uint64_t least = i + j;
            if (i && j) {
                least = fwplan_min(cost[i - 1][j], cost[i][j - 1]) + 1;
                least = fwplan_min(least, cost[i - 1][j - 1] + (uint64_t)(a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = fwplan_min(least, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[rows][columns];
}

/* The share of the longer name that differs. A name that holds the other is always close. */
static double unlikeness(const char *word, const char *candidate)
{
    char a[LONGEST_COMPARED] = "", b[LONGEST_COMPARED] = "";
    squash_into(a, sizeof a, word);
    squash_into(b, sizeof b, candidate);
    const uint64_t shorter = fwplan_min(strlen(a), strlen(b));
    const uint64_t longer = fwplan_max(strlen(a), strlen(b));
    if (shorter == 0)
        return 1;
    const double share = (double)edits(a, b) / (double)longer;
    return shorter >= 3 && (strstr(a, b) || strstr(b, a)) ? share / 3 : share;
}

const char *nearest_name(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    double least = 0.41;
    for (; candidates && *candidates; candidates++) {
        const double score = unlikeness(word, *candidates);
        if (score < least) {
            least = score;
            nearest = *candidates;
        }
    }
    return nearest;
}

list nearest_names(arena *memory, const char *word, const char *const *candidates, size_t most)
{
    list nearest = {0};
    while (nearest.count < most && !memory->failed) {
        const char *best = NULL;
        double least = 2;
        for (const char *const *candidate = candidates; *candidate; candidate++) {
            const double score = unlikeness(word, *candidate);
            if (score < least && name_index(*candidate, list_texts(&nearest)) < 0) {
                least = score;
                best = *candidate;
            }
        }
        if (!best)
            break;
        list_add(memory, &nearest, best);
    }
    return nearest;
}

void suggest(fwplan_error *error, const char *word, const char *const *candidates)
{
    const char *nearest = nearest_name(word, candidates);
    const size_t count = count_names(candidates);
    if (nearest) {
        fwplan_hint(error, "did you mean %s?", nearest);
    } else if (count > 0 && count <= MOST_LISTED) {
        arena scratch = {0};
        fwplan_hint(error, "use %s", in_words(&scratch, candidates, "or"));
        arena_free(&scratch);
    }
}
