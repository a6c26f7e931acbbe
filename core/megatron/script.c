/* A script's arguments are those on which all its paths agree. Each path is followed from the
 * start, so no two states are ever merged. */
#include "megatron/launch.h"

#include <string.h>

enum {
    MOST_PATHS = 256,
    MOST_STEPS_IN_ALL = 8 * MOST_STEPS,
    MOST_NOTES = 1000
};

/* The path that goes like `parent` up to one fork, and there the other way. */
typedef struct detour {
    const forks *parent;
    size_t fork;
    size_t distance; /* in detours, from the first path that launched */
    bool is_done;
} detour;

typedef struct exploration {
    arena *memory;
    const char *path;
    const char *text;
    list tokens;
    bool may_use_variables;
    list detours;
    size_t paths;
    size_t steps;
    bool has_launch;
    arguments *kept;
} exploration;

static void copy_texts(arena *memory, list *to, const list *from)
{
    for (size_t i = 0; i < from->count && to->count < MOST_NOTES; i++) {
        size_t same = 0;
        while (same < to->count && strcmp(to->items[same], from->items[i]) != 0)
            same++;
        if (same == to->count)
            list_add(memory, to, arena_copy(memory, from->items[i]));
    }
}

static void keep(exploration *work, const shell *run, const arguments *found, const detour *taken)
{
    arguments *kept = work->kept;
    arena *memory = kept->memory;
    for (size_t i = 0; !work->has_launch && parameters[i].name; i++) {
        const argument *each = &found->given[i];
        kept->given[i] = (argument){.spelling = arena_copy(memory, each->spelling),
                                    .text = arena_copy(memory, each->text),
                                    .doubt = arena_copy(memory, each->doubt),
                                    .at = {arena_copy(memory, each->at.path), each->at.line}};
    }
    if (work->has_launch) {
        const place at = run->path.at[taken->fork];
        doubt_differences(
            kept, found,
            arena_printf(run->memory, "depends on the condition at %s:%d", at.path, at.line));
    }
    copy_texts(memory, &kept->ignored, &found->ignored);
    copy_texts(memory, &kept->warnings, &found->warnings);
    copy_texts(memory, &kept->warnings, &run->warnings);
    copy_texts(memory, &kept->unset, &run->unset);
    work->steps += kept->ignored.count * found->ignored.count;
    work->has_launch = true;
}

/* Follows the first `path->count` forks as they are given, and records the rest. */
static fwplan_status follow(exploration *work, const detour *taken, forks *path, bool *launches,
                            fwplan_error *error)
{
    arena scratch = {0};
    shell run = {.memory = &scratch,
                 .next = (token *const *)work->tokens.items,
                 .path = *path,
                 .dictated = path->count,
                 .error = error};
    run.path.count = 0;
    read_slurm_header(&run, work->text);
    run_tokens(&run, &work->tokens);
    arguments found;
    *launches = !run.status && (run.flow != FLOW_ABORT || !run.path.count) &&
                find_launch(&run, work->may_use_variables, &found);
    if (*launches && spend(&run, 1))
        keep(work, &run, &found, taken);
    memcpy(path->taken, run.path.taken, sizeof path->taken);
    path->count = run.path.count;
    work->steps += run.steps;
    arena_free(&scratch);
    return run.status;
}

/* A path that ends without a launch most often failed a check, so its last fork is turned. */
static fwplan_status take_detour(exploration *work, const detour *taken, fwplan_error *error)
{
    forks *path = ARENA_NEW(work->memory, forks, 1);
    if (!path)
        return out_of_memory(error);
    if (taken->parent) {
        *path = *taken->parent;
        path->count = taken->fork + 1;
        path->taken[taken->fork] = !path->taken[taken->fork];
    }
    const size_t first_free = path->count;
    const bool had_launch = work->has_launch;
    for (bool launches = false; !launches && work->steps <= MOST_STEPS_IN_ALL;) {
        const size_t dictated = path->count;
        const fwplan_status status = follow(work, taken, path, &launches, error);
        if (status)
            return status;
        if (path->count <= dictated)
            break;
        path->taken[path->count - 1] = launches;
    }
    const size_t distance = had_launch ? taken->distance + 1 : work->has_launch;
    for (size_t fork = first_free; fork < path->count; fork++) {
        detour *added = LIST_NEW(work->memory, &work->detours, detour);
        if (added)
            *added = (detour){path, fork, distance, false};
    }
    work->paths++;
    return FWPLAN_OK;
}

static detour *nearest_detour(const exploration *work)
{
    detour *nearest = NULL;
    for (size_t i = 0; i < work->detours.count; i++) {
        detour *each = work->detours.items[i];
        if (!each->is_done && (!nearest || each->distance < nearest->distance))
            nearest = each;
    }
    return nearest;
}

/* All paths if they are few; at the least, each that differs from the first in one fork. */
static fwplan_status explore(exploration *work, fwplan_error *error)
{
    fwplan_status status = take_detour(work, &(detour){0}, error);
    for (detour *next; !status && (next = nearest_detour(work));) {
        if (work->paths == MOST_PATHS || work->steps > MOST_STEPS_IN_ALL) {
            if (next->distance > 1 || (!work->has_launch && !work->may_use_variables))
                break;
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "%s has too many paths that only running it would choose between",
                               work->path);
        }
        next->is_done = true;
        status = take_detour(work, next, error);
    }
    return status;
}

fwplan_status read_script(const char *path, const char *text, arguments *into, fwplan_error *error)
{
    arena memory = {0};
    exploration start = {.memory = &memory, .path = path, .text = text, .kept = into};
    fwplan_status status = tokenize(&memory, path, text, &start.tokens, error);
    exploration work = start;
    if (!status)
        status = explore(&work, error);
    start.may_use_variables = true;
    if (!status && !work.has_launch)
        status = explore(&start, error);
    if (memory.failed)
        status = out_of_memory(error);
    arena_free(&memory);
    return status;
}
