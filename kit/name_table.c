#include "kit/name_table.h"

#include <string.h>

struct name_slot {
    uint32_t hash;
    uint32_t item; /* counted from 1; 0 in a free slot */
};

void *find_named(const name_table *table, const char *name)
{
    if (!table->slot_count)
        return NULL;
    const uint32_t hash = (uint32_t)hash_of_name(name);
    const size_t mask = table->slot_count - 1;
    for (size_t i = hash & mask; table->slots[i].item; i = (i + 1) & mask) {
        const char **item = table->items.items[table->slots[i].item - 1];
        if (table->slots[i].hash == hash && strcmp(*item, name) == 0)
            return item;
    }
    return NULL;
}

static void insert_slot(name_table *table, struct name_slot slot)
{
    const size_t mask = table->slot_count - 1;
    size_t i = slot.hash & mask;
    while (table->slots[i].item)
        i = (i + 1) & mask;
    table->slots[i] = slot;
}

static bool make_room(arena *memory, name_table *table)
{
    if (2 * (table->items.count + 1) <= table->slot_count)
        return true;
    const name_table old = *table;
    const size_t count = old.slot_count ? 2 * old.slot_count : 64;
    struct name_slot *slots = ARENA_NEW(memory, struct name_slot, count);
    if (!slots)
        return false;
    table->slots = slots;
    table->slot_count = count;
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].item)
            insert_slot(table, old.slots[i]);
    return true;
}

void *add_named(arena *memory, name_table *table, const char *name, size_t size)
{
    const char **item = make_room(memory, table) ? list_add_new(memory, &table->items, size) : NULL;
    if (!item)
        return NULL;
    *item = arena_copy(memory, name);
    if (memory->failed)
        return NULL;
    insert_slot(table,
                (struct name_slot){(uint32_t)hash_of_name(name), (uint32_t)table->items.count});
    return item;
}
