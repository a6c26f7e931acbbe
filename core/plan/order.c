/* The order in which estimators run. */
#include "plan/compose.h"

#include "kit/graph.h"
#include "kit/names.h"

#include <string.h>

static bool is_colleague(const plugin *other, const plugin *of)
{
    return other->status == PLUGIN_LOADED && strcmp(other->estimator.task, of->estimator.task) == 0;
}

/* Null if `other` is not of the task of `asker`, or does not provide `key`, which may be null. */
static const fwplan_quantity *offer_of(const plugin *other, const plugin *asker, const char *key)
{
    if (!key || !is_colleague(other, asker))
        return NULL;
    for (const fwplan_quantity *const *each = other->estimator.provides; *each; each++)
        if (same_text((*each)->key, key))
            return *each;
    return NULL;
}

/* `skipped` may be null. */
static bool is_provided(const list *plugins, const plugin *asker, const char *path,
                        const plugin *skipped)
{
    const char *key = key_below(asker->estimator.task, path);
    for (size_t i = 0; i < plugins->count; i++)
        if (plugins->items[i] != skipped && offer_of(plugins->items[i], asker, key))
            return true;
    return false;
}

static const char *unmet_figure(const list *plugins, const plugin *asker)
{
    for (const fwplan_quantity *const *need = asker->estimator.needs; need && *need; need++)
        if (!((*need)->flags & FWPLAN_QUANTITY_OPTIONAL) &&
            !is_provided(plugins, asker, (*need)->key, asker))
            return (*need)->key;
    for (const fwplan_option *const *each = asker->estimator.options; each && *each; each++)
        if (limited_figure(*each) && !is_provided(plugins, asker, limited_figure(*each), NULL))
            return limited_figure(*each);
    return NULL;
}

void refuse_unmet(arena *memory, const list *plugins)
{
    for (size_t i = 0; i < plugins->count; i++) {
        plugin *each = plugins->items[i];
        const char *unmet = each->status == PLUGIN_LOADED ? unmet_figure(plugins, each) : NULL;
        if (!unmet)
            continue;
        refuse_plugin(each, arena_printf(memory, "it needs %s, which no estimator of %s provides",
                                         unmet, each->estimator.task));
        refuse_unmet(memory, plugins); /* an earlier one may have needed it */
        return;
    }
}

static fwplan_status refuse_cycle(const char *members, const char *cycle, fwplan_error *error)
{
    return cycle ? fwplan_fail(error, FWPLAN_BAD_INPUT, "the %s form a cycle: %s", members, cycle)
                 : FWPLAN_OK;
}

/* A fallback may itself need the estimator that reads it, if another provider goes first. */
static bool may_come_later(const list *plugins, const plugin *asker, const plugin *source,
                           const fwplan_quantity *offer)
{
    for (size_t i = 0; offer->flags & FWPLAN_QUANTITY_FALLBACK && i < plugins->count; i++) {
        const plugin *other = plugins->items[i];
        const fwplan_quantity *rival =
            other == source || other == asker ? NULL : offer_of(other, asker, offer->key);
        if (rival && (!(rival->flags & FWPLAN_QUANTITY_FALLBACK) || rival->basis < offer->basis))
            return true;
    }
    return false;
}

static fwplan_status link_required(graph *order, const list *plugins, const plugin *asker,
                                   const plugin *source, fwplan_error *error)
{
    const char *later = asker->file->name, *earlier = source->file->name, *cycle = NULL;
    if (name_index(earlier, asker->estimator.after) >= 0)
        cycle = graph_link(order, later, "comes after", earlier);
    for (const fwplan_quantity *const *need = asker->estimator.needs; !cycle && need && *need;
         need++) {
        const fwplan_quantity *offer =
            offer_of(source, asker, key_below(asker->estimator.task, (*need)->key));
        if (offer && offer->type != (*need)->type)
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "the estimators %s and %s give the quantity %s different types",
                               later, earlier, (*need)->key);
        if (offer && !may_come_later(plugins, asker, source, offer))
            cycle = graph_link(order, later, "needs", earlier);
    }
    return refuse_cycle("estimators", cycle, error);
}

static bool reads_from(const plugin *asker, const plugin *source)
{
    for (const fwplan_quantity *const *need = asker->estimator.needs; need && *need; need++)
        if (offer_of(source, asker, key_below(asker->estimator.task, (*need)->key)))
            return true;
    return false;
}

/* Whether `other` offers a figure that `source` derives others from. */
static bool may_change(const plugin *other, const plugin *source)
{
    for (const fwplan_quantity *const *own = source->estimator.provides; *own; own++)
        if ((*own)->flags & FWPLAN_QUANTITY_FOLLOWED && offer_of(other, source, (*own)->key))
            return true;
    return false;
}

/* A figure is final once all who may replace it, or what it follows, have run. A link that would
 * close a cycle is left out: an estimator may read the very figure that it goes on to replace. */
static void link_preferred(graph *order, const list *plugins, const plugin *asker,
                           const plugin *source)
{
    if (!reads_from(asker, source))
        return;
    graph_link(order, asker->file->name, "needs", source->file->name);
    for (size_t i = 0; i < plugins->count; i++) {
        const plugin *other = plugins->items[i];
        if (other != asker && other != source && may_change(other, source))
            graph_link(order, asker->file->name, "needs", other->file->name);
    }
}

static fwplan_status refuse_task_cycle(arena *memory, const list *loaded, fwplan_error *error)
{
    graph tasks = {.memory = memory};
    const char *cycle = NULL;
    for (size_t i = 0; i < loaded->count; i++) {
        const fwplan_estimator_vtable *table = &((const plugin *)loaded->items[i])->estimator;
        for (const fwplan_subtask *const *each = table->subtasks; !cycle && each && *each; each++)
            cycle = graph_link(&tasks, table->task, "plans", (*each)->task);
    }
    return refuse_cycle("tasks", cycle, error);
}

fwplan_status order_estimators(arena *memory, const list *plugins, list *order, fwplan_error *error)
{
    list loaded = {0}, names = {0}, placed = {0};
    for (size_t i = 0; i < plugins->count; i++) {
        const plugin *each = plugins->items[i];
        if (each->status == PLUGIN_LOADED) {
            list_add(memory, &loaded, each);
            list_add(memory, &names, each->file->name);
        }
    }
    if (memory->failed)
        return out_of_memory(error);
    graph links = {.memory = memory};
    fwplan_status status = refuse_task_cycle(memory, &loaded, error);
    for (size_t i = 0; i < loaded.count; i++)
        for (size_t j = 0; !status && j < loaded.count; j++)
            if (i != j && is_colleague(loaded.items[j], loaded.items[i]))
                status = link_required(&links, &loaded, loaded.items[i], loaded.items[j], error);
    if (status)
        return status;
    for (size_t i = 0; i < loaded.count; i++)
        for (size_t j = 0; j < loaded.count; j++)
            if (i != j)
                link_preferred(&links, &loaded, loaded.items[i], loaded.items[j]);

    for (size_t i = 0; i < names.count; i++)
        graph_place(&links, names.items[i], &placed);
    for (size_t i = 0; i < placed.count; i++)
        list_add(memory, order, loaded.items[name_index(placed.items[i], list_texts(&names))]);
    return FWPLAN_OK;
}
