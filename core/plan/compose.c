#include "plan/compose.h"

#include "kit/names.h"
#include "kit/text.h"
#include "plan/clashes.h"
#include "plan/core_options.h"
#include "plan/shared_option.h"

#include <stdlib.h>
#include <string.h>

const char *key_below(const char *task_name, const char *path)
{
    const size_t length = strlen(task_name);
    return starts_with(path, task_name) && path[length] == '.' ? path + length + 1 : NULL;
}

static int slot_of_key(const task *within, const char *key)
{
    for (size_t i = 0; key && i < within->providers.count; i++)
        if (same_text(quantity_at(within, i)->key, key))
            return (int)i;
    return -1;
}

int figure_slot(const task *within, const char *path)
{
    return slot_of_key(within, key_below(within->name, path));
}

fwplan_option_role role_of(const fwplan_option *option)
{
    return FWPLAN_HAS(fwplan_option, option, role) ? option->role : FWPLAN_ROLE_NONE;
}

const char *limited_figure(const fwplan_option *option)
{
    const fwplan_option_role role = role_of(option);
    const bool is_limit = role == FWPLAN_ROLE_AT_MOST || role == FWPLAN_ROLE_AT_LEAST;
    return is_limit && FWPLAN_HAS(fwplan_option, option, figure) ? option->figure : NULL;
}

int role_slot(const task *within, fwplan_option_role role)
{
    for (size_t i = 0; i < within->estimators.count; i++) {
        const estimator *member = within->estimators.items[i];
        for (size_t o = 0; o < member->options.count; o++)
            if (role_of(member->plugin->estimator.options[o]) == role)
                return (int)member->options.slots[o];
    }

    /* Before ABI 1.2 an option had its role by its name. */
    if (role == FWPLAN_ROLE_BATCH)
        return option_slot(within, "micro-batch");
    return role == FWPLAN_ROLE_GLOBAL_BATCH ? option_slot(within, "global-batch") : -1;
}

int option_slot(const task *within, const char *name)
{
    for (size_t i = 0; i < within->options.count; i++)
        if (same_name(((const fwplan_option *)within->options.items[i])->name, name))
            return (int)i;
    return -1;
}

const task *task_named(const list *tasks, const char *name)
{
    for (size_t i = 0; i < tasks->count; i++)
        if (same_name(((const task *)tasks->items[i])->name, name))
            return tasks->items[i];
    return NULL;
}

list task_names(arena *memory, const list *tasks)
{
    list names = {0};
    for (size_t i = 0; i < tasks->count; i++)
        list_add(memory, &names, ((const task *)tasks->items[i])->name);
    return names;
}

static task *find_or_add_task(arena *memory, list *tasks, const char *name)
{
    task *found = (task *)task_named(tasks, name);
    if (found || !(found = LIST_NEW(memory, tasks, task)))
        return found;
    found->name = found->title = name;
    for (size_t i = 0; i < HARDWARE_OPTIONS; i++)
        list_add(memory, &found->options, core_options[i].option);
    return found;
}

static slot_map new_map(arena *memory, size_t count)
{
    size_t *slots = ARENA_NEW(memory, size_t, count);
    return (slot_map){slots, slots ? count : 0};
}

static void declare_options(arena *memory, task *within, estimator *member)
{
    const fwplan_option *const *options = member->plugin->estimator.options;
    size_t count = 0;
    while (options && options[count])
        count++;
    member->options = new_map(memory, count);
    for (size_t i = 0; i < count && member->options.slots; i++) {
        const int slot = option_slot(within, options[i]->name);
        member->options.slots[i] = slot < 0 ? within->options.count : (size_t)slot;
        if (slot < 0)
            list_add(memory, &within->options, options[i]);
        else if (slot >= HARDWARE_OPTIONS)
            within->options.items[slot] =
                (void *)merge_options(memory, within->options.items[slot], options[i]);
    }
}

static size_t count_quantities(const fwplan_quantity *const *table)
{
    size_t count = 0;
    while (table && table[count])
        count++;
    return count;
}

/* What is no fallback comes first; then the best basis; then the plugin that was found first. */
static bool outranks(const list *plugins, const provider *a, const provider *b)
{
    const bool a_yields = a->quantity->flags & FWPLAN_QUANTITY_FALLBACK,
               b_yields = b->quantity->flags & FWPLAN_QUANTITY_FALLBACK;
    if (a_yields != b_yields)
        return b_yields;
    if (a->quantity->basis != b->quantity->basis)
        return a->quantity->basis < b->quantity->basis;
    size_t first = 0;
    while (plugins->items[first] != a->owner->plugin && plugins->items[first] != b->owner->plugin)
        first++;
    return plugins->items[first] == a->owner->plugin;
}

static void declare_figures(arena *memory, const list *plugins, task *within, estimator *member)
{
    const fwplan_quantity *const *provides = member->plugin->estimator.provides;
    member->provides = new_map(memory, count_quantities(provides));
    member->offers = ARENA_NEW(memory, provider, member->provides.count);
    for (size_t i = 0; member->offers && i < member->provides.count; i++) {
        provider *offer = &member->offers[i];
        *offer = (provider){.owner = member, .quantity = provides[i]};
        const int slot = slot_of_key(within, provides[i]->key);
        if (slot < 0) {
            list_add(memory, &within->providers, offer);
            continue;
        }
        provider *head = within->providers.items[slot], **link = &head;
        while (*link && outranks(plugins, *link, offer))
            link = &(*link)->next;
        offer->next = *link;
        *link = offer;
        within->providers.items[slot] = head;
    }
}

/* A figure stands in the report where its best fallback declares it, so that its place does not
 * depend on whether a stranger answers. */
static const provider *placing_offer(const provider *head)
{
    for (const provider *each = head; each; each = each->next)
        if (each->quantity->flags & FWPLAN_QUANTITY_FALLBACK)
            return each;
    return head;
}

/* As in ABI 1.1, a fallback behind another never holds, unless it is marked as followed. */
static void unlink_overruled(task *within, provider *head)
{
    for (provider *each = head; each->next;) {
        provider *next = each->next;
        if (each->quantity->flags & FWPLAN_QUANTITY_FALLBACK &&
            !(next->quantity->flags & FWPLAN_QUANTITY_FOLLOWED)) {
            each->next = next->next;
            next->is_overruled = true;
            next->slot = head->slot;
            next->own_slot = within->slot_count++;
        } else {
            each = next;
        }
    }
}

static void assign_figure_slots(arena *memory, task *within)
{
    for (size_t i = 0; i < within->providers.count; i++)
        for (provider *each = within->providers.items[i]; each; each = each->next)
            each->slot = i;
    list placed = {0};
    for (size_t i = 0; i < within->estimators.count; i++) {
        const estimator *member = within->estimators.items[i];
        for (size_t p = 0; p < member->provides.count; p++) {
            const provider *head = within->providers.items[member->offers[p].slot];
            if (placing_offer(head) == &member->offers[p])
                list_add(memory, &placed, head);
        }
    }
    within->providers = placed;
    within->slot_count = placed.count + 1;
    for (size_t slot = 0; slot < placed.count; slot++) {
        provider *head = placed.items[slot];
        head->slot = slot;
        unlink_overruled(within, head);
        for (provider *each = head; each; each = each->next) {
            each->slot = slot;
            each->own_slot = head->next ? within->slot_count++ : slot;
        }
    }
}

static void map_figures(arena *memory, const task *within, estimator *member)
{
    const fwplan_quantity *const *needs = member->plugin->estimator.needs;
    member->needs = new_map(memory, count_quantities(needs));
    for (size_t i = 0; i < member->needs.count; i++) {
        const int slot = figure_slot(within, needs[i]->key);
        member->needs.slots[i] = slot < 0 ? within->providers.count : (size_t)slot;
    }
    for (size_t i = 0; i < member->provides.count; i++) {
        const provider *offer = &member->offers[i];
        member->provides.slots[i] = offer->own_slot;
        if (offer->own_slot != offer->slot && !offer->is_overruled)
            list_add(memory, &member->contested, offer);
    }
}

static fwplan_status check_merged(arena *memory, const task *within, fwplan_error *error)
{
    for (size_t slot = 0; slot < within->options.count; slot++) {
        const fwplan_option *option = within->options.items[slot];
        const char *fault = merged_option_fault(memory, option);
        if (fault)
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "the estimators of %s share the option %s, but %s", within->name,
                               option->name, fault);
    }
    return FWPLAN_OK;
}

static int compare_tasks(const void *a, const void *b)
{
    return strcmp((*(const task *const *)a)->name, (*(const task *const *)b)->name);
}

static fwplan_status finish_task(arena *memory, task *within, fwplan_error *error)
{
    if (memory->failed)
        return out_of_memory(error);
    assign_figure_slots(memory, within);
    for (size_t i = 0; i < within->estimators.count; i++)
        map_figures(memory, within, within->estimators.items[i]);
    const fwplan_status status = check_merged(memory, within, error);
    return status ? status : list_verdict_tables(memory, within, error);
}

fwplan_status compose(arena *memory, const list *plugins, list *tasks, fwplan_error *error)
{
    refuse_unmet(memory, plugins);
    list order = {0}, made = {0};
    fwplan_status status;
    if ((status = find_clash(memory, plugins, error)) ||
        (status = order_estimators(memory, plugins, &order, error)))
        return status;

    for (size_t i = 0; i < order.count; i++) {
        const plugin *each = order.items[i];
        task *within = find_or_add_task(memory, &made, each->estimator.task);
        estimator *member = within ? LIST_NEW(memory, &within->estimators, estimator) : NULL;
        if (!member)
            return out_of_memory(error);
        member->plugin = each;
        if (each->estimator.title && within->title == within->name)
            within->title = each->estimator.title;
        declare_options(memory, within, member);
        declare_figures(memory, plugins, within, member);
    }
    for (size_t i = 0; !status && i < made.count; i++)
        status = finish_task(memory, made.items[i], error);
    if (status)
        return status;
    if (made.count)
        qsort(made.items, made.count, sizeof *made.items, compare_tasks);
    *tasks = made;
    return FWPLAN_OK;
}
