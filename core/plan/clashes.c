#include "plan/clashes.h"

#include "host/vtable_check.h"
#include "kit/name_table.h"
#include "plan/core_options.h"

#include <string.h>

/* Keys at the top of a report, sections of fwplan.ini, and a word of --task. */
static const char *const reserved_tasks[] = {
    "schema",  "warnings", "assumptions", "settings", "basis", "model", "device",
    "plugins", "defaults", "search",      "tune",     "all",   "emit",  NULL};

/* What the core writes into every task. */
static const char *const reserved_keys[] = {"fits",
                                            "summary",
                                            "device",
                                            "required_bytes",
                                            "available_bytes",
                                            "shortfall_bytes",
                                            "usd_per_hour",
                                            "advice",
                                            "charts",
                                            NULL};

/* Whether one JSON path is the other, or lies inside it. */
static bool overlap(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return (!*a && (!*b || *b == '.')) || (!*b && *a == '.');
}

static fwplan_status clash_with_core(const plugin *member, fwplan_error *error)
{
    const fwplan_estimator_vtable *table = &member->estimator;
    const char *taken =
        name_index(table->task, reserved_tasks) >= 0 || core_option_index(table->task) >= 0
            ? table->task
            : NULL;
    for (const fwplan_option *const *option = table->options; option && *option; option++) {
        const int index = core_option_index((*option)->name);
        if (index >= HARDWARE_OPTIONS)
            taken = (*option)->name;
        else if (index >= 0 && core_options[index].option->type != (*option)->type)
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "the estimator %s and the core give the option %s different types",
                               member->file->name, (*option)->name);
    }
    for (const fwplan_quantity *const *quantity = table->provides; *quantity; quantity++) {
        for (const char *const *key = reserved_keys; *key; key++)
            if (**key == *(*quantity)->key && overlap(*key, (*quantity)->key))
                taken = *key;
        if (same_text((*quantity)->key, "ledger"))
            taken = "ledger";
    }
    if (taken)
        return fwplan_fail(error, FWPLAN_BAD_INPUT,
                           "the estimator %s takes the name %s, which is the core's",
                           member->file->name, taken);
    return FWPLAN_OK;
}

bool choices_agree(const char *const *a, const char *const *b)
{
    if (!a || !b)
        return true;
    for (; *a && *b && same_name(*a, *b); a++)
        b++;
    return !*a || !*b;
}

/* Within a task the value is one, and a choice is held as an index. */
static const char *options_differ_in(const fwplan_option *a, const fwplan_option *b, bool same_task)
{
    if (a->type != b->type || (a->flags ^ b->flags) & FWPLAN_OPTION_BARE)
        return "types";
    if (same_task && a->type == FWPLAN_CHOICE && !choices_agree(a->choices, b->choices))
        return "choices";
    if (same_task && a->default_value && b->default_value &&
        !same_name(a->default_value, b->default_value))
        return "defaults";
    return NULL;
}

/* The report's settings have a key for each option and one for each task. */
static fwplan_status clash_with_tasks(const list *plugins, const plugin *member,
                                      fwplan_error *error)
{
    for (size_t i = 0; i < plugins->count; i++) {
        const plugin *other = plugins->items[i];
        for (const fwplan_option *const *option = member->estimator.options;
             other->status == PLUGIN_LOADED && option && *option; option++)
            if (same_name((*option)->name, other->estimator.task))
                return fwplan_fail(
                    error, FWPLAN_BAD_INPUT,
                    "the option %s of the estimator %s has the name of the task of %s",
                    (*option)->name, member->file->name, other->file->name);
    }
    return FWPLAN_OK;
}

/* The declarations of one option, in order. */
typedef struct option_claim {
    const char *name;
    const plugin *owner;
    const fwplan_option *option;
    struct option_claim *next;
} option_claim;

static fwplan_status claim_option(arena *memory, name_table *claims, const plugin *member,
                                  const fwplan_option *option, fwplan_error *error)
{
    option_claim *first = find_named(claims, option->name), *last = NULL;
    for (option_claim *each = first; each; last = each, each = each->next) {
        const bool same_task = same_text(each->owner->estimator.task, member->estimator.task);
        const char *difference = options_differ_in(each->option, option, same_task);
        if (difference)
            return fwplan_fail(
                error, FWPLAN_BAD_INPUT, "the estimators %s and %s give the option %s different %s",
                each->owner->file->name, member->file->name, option->name, difference);
    }
    option_claim *added = last ? (last->next = ARENA_NEW(memory, option_claim, 1))
                               : add_named(memory, claims, option->name, sizeof *added);
    if (!added)
        return out_of_memory(error);
    added->owner = member;
    added->option = option;
    return FWPLAN_OK;
}

/* Several estimators may replace one fallback, each on its own devices. */
static bool has_fallback(const list *plugins, const char *task_name, const char *key)
{
    for (size_t i = 0; i < plugins->count; i++) {
        const plugin *each = plugins->items[i];
        if (each->status != PLUGIN_LOADED || strcmp(each->estimator.task, task_name) != 0)
            continue;
        for (const fwplan_quantity *const *own = each->estimator.provides; *own; own++)
            if ((*own)->flags & FWPLAN_QUANTITY_FALLBACK && same_text((*own)->key, key))
                return true;
    }
    return false;
}

/* The first figure that stands at a JSON path, or below it. */
typedef struct path_claim {
    const char *path;
    const plugin *owner;
    const fwplan_quantity *quantity;
    bool is_below;
} path_claim;

/* Claims the figure's path, and those of the objects that it lies in. */
static fwplan_status claim_figure(arena *memory, name_table *claims, const list *plugins,
                                  const plugin *member, const fwplan_quantity *quantity,
                                  fwplan_error *error)
{
    const char *task_name = member->estimator.task;
    char path[2 * (LONGEST_DECLARED_NAME + 1)];
    char *end = stpcpy(path, task_name);
    stpcpy(stpcpy(end, "."), quantity->key);
    for (bool is_below = true; is_below; *end = '.') {
        end = strchrnul(end + 1, '.');
        is_below = *end;
        *end = '\0';
        path_claim *first = find_named(claims, path);
        if (!first) {
            if (!(first = add_named(memory, claims, path, sizeof *first)))
                return out_of_memory(error);
            *first = (path_claim){first->path, member, quantity, is_below};
            continue;
        }
        if (is_below && first->is_below)
            continue;
        if (is_below || first->is_below || first->quantity->type != quantity->type ||
            !has_fallback(plugins, task_name, quantity->key))
            return fwplan_fail(
                error, FWPLAN_BAD_INPUT, "the estimators %s and %s both provide %s.%s",
                first->owner->file->name, member->file->name, task_name, first->quantity->key);
    }
    return FWPLAN_OK;
}

fwplan_status find_clash(arena *memory, const list *plugins, fwplan_error *error)
{
    arena scratch = {0};
    name_table options = {0}, paths = {0};
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < plugins->count; i++) {
        const plugin *member = plugins->items[i];
        const fwplan_estimator_vtable *table = &member->estimator;
        if (member->status != PLUGIN_LOADED || (status = clash_with_core(member, error)))
            continue;
        status = clash_with_tasks(plugins, member, error);
        for (const fwplan_option *const *each = table->options; !status && each && *each; each++)
            status = claim_option(&scratch, &options, member, *each, error);
        for (const fwplan_quantity *const *each = table->provides; !status && *each; each++)
            status = claim_figure(&scratch, &paths, plugins, member, *each, error);
    }
    memory->failed |= scratch.failed;
    arena_free(&scratch);
    return status;
}
