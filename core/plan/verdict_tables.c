/* What a task's verdict goes by: its pools of memory, their phases and terms, and its limits. */
#include "plan/compose.h"

#include "kit/names.h"

#include <string.h>

enum {
    MOST_PHASES = 64 /* the bits of ledger_term.phases */
};

static size_t find_or_add_pool(arena *memory, task *within, const char *name, const char *label)
{
    size_t index = 0;
    while (index < within->pools.count &&
           strcmp(((const memory_pool *)within->pools.items[index])->name, name) != 0)
        index++;
    memory_pool *added =
        index == within->pools.count ? LIST_NEW(memory, &within->pools, memory_pool) : NULL;
    if (added)
        *added = (memory_pool){name, label, -1};
    return index;
}

static size_t pool_of(arena *memory, task *within, const fwplan_quantity *quantity)
{
    return FWPLAN_HAS(fwplan_quantity, quantity, pool)
               ? find_or_add_pool(memory, within, quantity->pool, quantity->pool)
               : POOL_DEVICE;
}

static uint64_t phases_of(arena *memory, task *within, const fwplan_quantity *term)
{
    if (!FWPLAN_HAS(fwplan_quantity, term, phases))
        return UINT64_MAX;
    uint64_t mask = 0;
    for (const char *const *name = term->phases; *name; name++) {
        list_add_once(memory, &within->phases, *name);
        const int index = name_index(*name, list_texts(&within->phases));
        if (index >= 0 && index < MOST_PHASES)
            mask |= UINT64_C(1) << index;
    }
    return mask;
}

static fwplan_status add_to_ledger(arena *memory, task *within, size_t slot, fwplan_error *error)
{
    const fwplan_quantity *quantity = quantity_at(within, slot);
    if (quantity->flags & FWPLAN_QUANTITY_DOUBT)
        list_add(memory, &within->doubts, within->providers.items[slot]);
    if (!(quantity->flags & (FWPLAN_QUANTITY_LEDGER | FWPLAN_QUANTITY_CAPACITY)))
        return FWPLAN_OK;
    const size_t pool = pool_of(memory, within, quantity);
    if (quantity->flags & FWPLAN_QUANTITY_LEDGER) {
        ledger_term *term = LIST_NEW(memory, &within->terms, ledger_term);
        if (term)
            *term = (ledger_term){slot, pool, phases_of(memory, within, quantity)};
        return FWPLAN_OK;
    }
    if (memory->failed)
        return out_of_memory(error);
    memory_pool *sized = within->pools.items[pool];
    if (pool < FIRST_NAMED_POOL || sized->capacity_slot >= 0)
        return fwplan_fail(error, FWPLAN_BAD_INPUT,
                           "%s.%s gives the capacity of the pool %s, which has one already",
                           within->name, quantity->key, sized->name);
    sized->capacity_slot = (int)slot;
    sized->label = quantity->label ? quantity->label : sized->name;
    return FWPLAN_OK;
}

static fwplan_status add_limit(arena *memory, task *within, const fwplan_option *option,
                               size_t slot, fwplan_error *error)
{
    const limit wanted = {slot, (size_t)figure_slot(within, limited_figure(option)),
                          role_of(option) == FWPLAN_ROLE_AT_LEAST};
    if (quantity_at(within, wanted.figure)->type == FWPLAN_TEXT)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "the option %s limits %s, which is no number",
                           option->name, limited_figure(option));
    for (size_t i = 0; i < within->limits.count; i++) {
        const limit *other = within->limits.items[i];
        if (other->option == slot && other->figure == wanted.figure &&
            other->is_minimum == wanted.is_minimum)
            return FWPLAN_OK;
    }
    limit *added = LIST_NEW(memory, &within->limits, limit);
    if (added)
        *added = wanted;
    return FWPLAN_OK;
}

/* An estimator of ABI 1.1 may have used these keys, so they are the core's only where it writes
 * them. */
static fwplan_status refuse_taken_key(const task *within, const char *key, fwplan_error *error)
{
    for (size_t slot = 0; slot < within->providers.count; slot++) {
        const provider *each = within->providers.items[slot];
        const char *own = each->quantity->key;
        if (*own == *key && (same_text(own, key) || key_below(key, own)))
            return fwplan_fail(error, FWPLAN_BAD_INPUT,
                               "the estimator %s takes the name %s, which is the core's",
                               each->owner->plugin->file->name, key);
    }
    return FWPLAN_OK;
}

fwplan_status list_verdict_tables(arena *memory, task *within, fwplan_error *error)
{
    find_or_add_pool(memory, within, "device", "device");
    find_or_add_pool(memory, within, FWPLAN_POOL_HOST, "host");
    fwplan_status status = FWPLAN_OK;
    for (size_t slot = 0; !status && slot < within->providers.count; slot++)
        status = add_to_ledger(memory, within, slot, error);
    for (size_t i = 0; i < within->estimators.count; i++) {
        const estimator *member = within->estimators.items[i];
        const fwplan_option *const *options = member->plugin->estimator.options;
        for (size_t o = 0; !status && o < member->options.count; o++)
            if (limited_figure(options[o]))
                status = add_limit(memory, within, options[o], member->options.slots[o], error);
    }
    if (!status && within->phases.count > MOST_PHASES)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "the ledger of %s has more than %d phases",
                           within->name, MOST_PHASES);
    if (!status && within->limits.count)
        status = refuse_taken_key(within, "limits", error);
    if (!status && (within->phases.count || within->pools.count > FIRST_NAMED_POOL))
        status = refuse_taken_key(within, "pools", error);
    return status;
}
