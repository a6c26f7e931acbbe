/* The devices that are known by name, and how a name that someone typed finds one. */
#include "device/device.h"

#include "kit/names.h"
#include "kit/text.h"

#include <stdlib.h>
#include <string.h>

/* An error lists up to MOST_LISTED devices that a name might mean, and else the nearest few. */
enum {
    MOST_LISTED = 8,
    SUGGESTIONS = 3
};

/* What is known of one file so far. */
typedef struct file_reading {
    device_entry *entry;
    bool is_skipped; /* it is broken, and a warning has said so */
} file_reading;

static const list *device_files(device_finder *finder)
{
    if (!finder->readings) {
        const list files =
            all_data_files(finder->memory, &finder->host->settings.data_dirs, "devices");
        finder->readings = ARENA_NEW(finder->memory, file_reading, files.count + 1);
        finder->files = finder->readings ? files : (list){0};
    }
    return &finder->files;
}

static fwplan_status read_file(device_finder *finder, size_t index, fwplan_error *error)
{
    const data_file *file = finder->files.items[index];
    device_entry **entry = &finder->readings[index].entry;
    const fwplan_status status =
        *entry ? FWPLAN_OK : read_device_file(finder->memory, file->name, file->path, entry, error);
    *entry = status ? NULL : *entry;
    return status;
}

/* Null, with a warning, if the file is broken. */
static const device_entry *entry_or_warning(device_finder *finder, size_t index)
{
    file_reading *known = &finder->readings[index];
    fwplan_error why;
    if (!known->is_skipped && read_file(finder, index, &why)) {
        known->is_skipped = true;
        finder->skipped_file =
            arena_printf(finder->memory, "A device file was skipped: %s.", why.message);
        list_add(finder->memory, finder->warnings, finder->skipped_file);
    }
    return known->entry;
}

const list *catalogue(device_finder *finder)
{
    const list *files = device_files(finder);
    for (size_t i = 0; !finder->has_catalogue && i < files->count; i++)
        if (!is_shadowed(files, files->items[i]) && entry_or_warning(finder, i))
            list_add(finder->memory, &finder->catalogue, finder->readings[i].entry);
    finder->has_catalogue = true;
    return &finder->catalogue;
}

static int compare_cost(const void *a, const void *b)
{
    const device_sketch *x = *(const device_sketch *const *)a,
                        *y = *(const device_sketch *const *)b;
    if ((x->usd_per_hour > 0) != (y->usd_per_hour > 0))
        return x->usd_per_hour > 0 ? -1 : 1;
    if (x->usd_per_hour != y->usd_per_hour)
        return x->usd_per_hour < y->usd_per_hour ? -1 : 1;
    if (x->memory_bytes != y->memory_bytes)
        return x->memory_bytes < y->memory_bytes ? -1 : 1;
    return strcmp(x->id, y->id);
}

static bool sketch_file(device_finder *finder, size_t index, device_sketch *sketch)
{
    const data_file *file = finder->files.items[index];
    if (!finder->readings[index].entry && file->is_bundled &&
        sketch_device_file(file->name, file->path, sketch))
        return true;
    const device_entry *entry = entry_or_warning(finder, index);
    if (entry)
        *sketch =
            (device_sketch){file->name, entry->device.memory_bytes, entry->device.usd_per_hour};
    return entry;
}

const list *sketches_by_cost(device_finder *finder)
{
    const list *files = device_files(finder);
    list *sorted = &finder->sketches;
    if (sorted->count)
        return sorted;
    device_sketch *sketches = ARENA_NEW(finder->memory, device_sketch, files->count + 1);
    for (size_t i = 0; sketches && i < files->count; i++)
        if (!is_shadowed(files, files->items[i]) && sketch_file(finder, i, &sketches[i]))
            list_add(finder->memory, sorted, &sketches[i]);
    if (sorted->count)
        qsort(sorted->items, sorted->count, sizeof *sorted->items, compare_cost);
    return sorted;
}

static list words_of(arena *memory, const char *text)
{
    return split(memory, text, " \t-_,()");
}

static bool all_among(const list *words, const list *others)
{
    for (size_t i = 0; i < words->count; i++)
        if (name_index(words->items[i], list_texts(others)) < 0)
            return false;
    return words->count > 0;
}

static list id_and_aliases(arena *memory, const device_entry *entry)
{
    list names = split(memory, entry->aliases ? entry->aliases : "", ",");
    list_add(memory, &names, entry->device.id);
    return names;
}

/* `wanted` has been through squashed(), which drops punctuation and case. */
static bool is_called(arena *memory, const device_entry *entry, const char *wanted)
{
    list names = id_and_aliases(memory, entry);
    list_add(memory, &names, entry->device.name);
    for (size_t i = 0; *wanted && i < names.count; i++)
        if (strcmp(wanted, squashed(memory, names.items[i])) == 0)
            return true;
    return false;
}

static list entries_called(device_finder *finder, const char *name)
{
    const list *all = catalogue(finder);
    const char *wanted = squashed(finder->memory, name);
    list found = {0};
    for (size_t i = 0; i < all->count; i++)
        if (is_called(finder->memory, all->items[i], wanted))
            list_add(finder->memory, &found, all->items[i]);
    return found;
}

/* Spares an alias that is part of its id, as h100 is, the reading of every file. No two bundled
 * files share a name; a file from another directory might, so with one of those this finds none. */
const device_entry *entry_by_part_of_id(device_finder *finder, const char *name)
{
    arena *memory = finder->memory;
    const list *files = device_files(finder);
    if (!files->count || !((const data_file *)files->items[0])->is_bundled)
        return NULL;
    const char *wanted = squashed(memory, name);
    for (size_t i = 0; i < files->count; i++) {
        fwplan_error unread;
        if (strstr(squashed(memory, ((const data_file *)files->items[i])->name), wanted) &&
            !read_file(finder, i, &unread) && is_called(memory, finder->readings[i].entry, wanted))
            return finder->readings[i].entry;
    }
    return NULL;
}

const device_entry *catalogue_entry_called(device_finder *finder, const char *name)
{
    const list found = entries_called(finder, name);
    return found.count ? found.items[0] : NULL;
}

/* Whether each of `words` is in the device's id, name, vendor or aliases. */
static bool has_words(arena *memory, const device_entry *entry, const list *words)
{
    const fwplan_device *device = &entry->device;
    const list known =
        words_of(memory, arena_printf(memory, "%s %s %s %s", device->id, device->name,
                                      device->vendor, entry->aliases ? entry->aliases : ""));
    return all_among(words, &known);
}

/* Whether `words` hold its id or an alias whole, as "NVIDIA H100" does and "a100 pcie" does not. */
static bool is_identified_by(arena *memory, const device_entry *entry, const list *words)
{
    const list names = id_and_aliases(memory, entry);
    for (size_t i = 0; i < names.count; i++) {
        const list name_words = words_of(memory, names.items[i]);
        if (all_among(&name_words, words))
            return true;
    }
    return false;
}

static list ids_of(arena *memory, const list *entries)
{
    list ids = {0};
    for (size_t i = 0; i < entries->count; i++)
        list_add(memory, &ids, ((const device_entry *)entries->items[i])->device.id);
    return ids;
}

/* `close` lists the devices that the name might mean. */
static fwplan_status refuse_name(device_finder *finder, const char *name, const list *close,
                                 fwplan_error *error)
{
    arena *memory = finder->memory;
    fwplan_refuse(error, "device",
                  close->count > 1 ? "could be several devices" : "is not in the catalogue");
    list ids = ids_of(memory, close->count ? close : catalogue(finder));
    if (close->count == 0 || close->count > MOST_LISTED)
        ids = nearest_names(memory, name, list_texts(&ids), SUGGESTIONS);
    if (finder->skipped_file)
        fwplan_hint(error, "%s", finder->skipped_file);
    else if (ids.count)
        fwplan_hint(error, "did you mean %s? fwplan devices --catalog lists them all",
                    in_words(memory, list_texts(&ids), "or"));
    return FWPLAN_BAD_INPUT;
}

/* A whole name or alias wins. Only without one are the devices' words compared, which is slower. */
static fwplan_status find_by_name(device_finder *finder, const char *name,
                                  const device_entry **entry, fwplan_error *error)
{
    arena *memory = finder->memory;
    if ((*entry = entry_by_part_of_id(finder, name)))
        return FWPLAN_OK;
    list found = entries_called(finder, name), partial = {0};
    if (found.count == 0) {
        const list *all = catalogue(finder);
        const list words = words_of(memory, name);
        for (size_t i = 0; i < all->count; i++) {
            const device_entry *each = all->items[i];
            if (has_words(memory, each, &words))
                list_add(memory, is_identified_by(memory, each, &words) ? &found : &partial, each);
        }
    }
    if (found.count != 1)
        return refuse_name(finder, name, found.count ? &found : &partial, error);
    *entry = found.items[0];
    return FWPLAN_OK;
}

fwplan_status find_in_catalogue(device_finder *finder, const char *name, const device_entry **entry,
                                fwplan_error *error)
{
    for (size_t i = 0; i < finder->catalogue.count; i++) {
        *entry = finder->catalogue.items[i];
        if (same_name((*entry)->device.id, name))
            return FWPLAN_OK;
    }

    /* An id needs only its own file. */
    const list *files = device_files(finder);
    for (size_t i = 0; i < files->count; i++) {
        if (!same_name(((const data_file *)files->items[i])->name, name))
            continue;
        const fwplan_status status = read_file(finder, i, error);
        *entry = finder->readings[i].entry;
        return status;
    }
    return find_by_name(finder, excerpt(finder->memory, name), entry, error);
}
