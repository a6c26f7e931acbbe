/* A user's file is parsed at once, to be checked. The install's are read when they are first
 * needed, and parsed a section at a time, since they have one for each of hundreds of model types.
 * A plan asks for thousands of constants, in runs that share their table and sections. */
#include "kit/constant_store.h"

#include "kit/data_files.h"
#include "kit/names.h"
#include "kit/number.h"
#include "kit/profile.h"
#include "kit/text.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef struct parsed_section {
    ini_name name;
    ini_file file;
} parsed_section;

/* One section of one file. */
typedef struct place {
    const ini_file *file;
    ini_name section;
} place;

/* What a key was found to be, and its value once that was held to the ranges of `checked_for`. */
typedef struct answer {
    ini_name key;
    const ini_entry *entry; /* null if no file has it */
    bool is_checked;
    const fwplan_constant_group *const *checked_for;
    double value;
} answer;

/* Where the keys of a table are looked for under some sections, in order. */
typedef struct route {
    const char *table;
    const char *sections;
    list section_names; /* with "default" last */
    list places;
    size_t users_places; /* these come first */
    bool has_shipped_file;
    list answers;
    size_t next_answer; /* a plugin asks in the same order each time */
} route;

struct constant_lookups {
    pthread_mutex_t lock; /* guards the rest, the arena, and the shipped files */
    arena *memory;
    list routes;
    route *latest;
};

static fwplan_status load_formers(arena *memory, constant_store *store, const char *install,
                                  fwplan_error *error)
{
    ini_file changes = {0};
    for (size_t i = 0; i < store->files.count; i++) {
        const constants_file *each = store->files.items[i];
        if (each->is_shipped)
            break;
        const char *path = arena_printf(memory, "%s/former_constants.ini", install);
        if (i == 0 && ini_read(memory, path, NULL, &changes, error))
            return FWPLAN_BAD_INPUT;
        add_former_constants(memory, &changes, each->table, &each->file, &store->formers);
    }
    return FWPLAN_OK;
}

fwplan_status open_constants(arena *memory, const list *data_dirs, constant_store *store,
                             fwplan_error *error)
{
    const list files = all_data_files(memory, data_dirs, "constants");
    if (!files.count)
        return FWPLAN_OK;
    const char *install = list_texts(data_dirs)[data_dirs->count - 1];
    const char *shipped = arena_printf(memory, "%s/constants/", install);
    store->lookups = ARENA_NEW(memory, struct constant_lookups, 1);
    if (!store->lookups || pthread_mutex_init(&store->lookups->lock, NULL))
        return out_of_memory(error);
    store->lookups->memory = memory;
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < files.count; i++) {
        const data_file *file = files.items[i];
        constants_file *added = LIST_NEW(memory, &store->files, constants_file);
        if (!added)
            return out_of_memory(error);
        added->table = file->name;
        added->is_shipped = starts_with(file->path, shipped);
        added->file.path = file->path;
        if (!added->is_shipped)
            status = ini_read(memory, file->path, NULL, &added->file, error);
    }
    return status ? status : load_formers(memory, store, install, error);
}

static fwplan_status parse_section(arena *memory, constants_file *from, const ini_name *name,
                                   const ini_file **parsed, fwplan_error *error)
{
    for (size_t i = 0; i < from->sections.count; i++) {
        const parsed_section *each = from->sections.items[i];
        *parsed = &each->file;
        if (each->name.hash == name->hash && same_name(each->name.text, name->text))
            return FWPLAN_OK;
    }
    ini_file file;
    fwplan_status status = FWPLAN_OK;
    if (!from->outline.path)
        status = ini_read_outline(memory, from->file.path, &from->outline, error);
    if (status || (status = ini_parse_section(memory, &from->outline, name->text, &file, error)))
        return status;
    parsed_section *added = LIST_NEW(memory, &from->sections, parsed_section);
    if (!added)
        return out_of_memory(error);
    *added = (parsed_section){*name, file};
    *parsed = &added->file;
    return FWPLAN_OK;
}

static fwplan_status add_places(arena *memory, constants_file *from, route *to, fwplan_error *error)
{
    for (size_t i = 0; i < to->section_names.count; i++) {
        place next = {&from->file, ini_name_of(to->section_names.items[i])};
        const fwplan_status status =
            from->is_shipped ? parse_section(memory, from, &next.section, &next.file, error)
                             : FWPLAN_OK;
        if (status)
            return status;
        place *added = next.file->entries.count ? LIST_NEW(memory, &to->places, place) : NULL;
        if (added)
            *added = next;
    }
    to->has_shipped_file |= from->is_shipped;
    if (!to->has_shipped_file)
        to->users_places = to->places.count;
    return FWPLAN_OK;
}

static fwplan_status add_route(const constant_store *store, const char *table, const char *sections,
                               fwplan_error *error)
{
    arena *memory = store->lookups->memory;
    route *made = ARENA_NEW(memory, route, 1);
    if (!made)
        return out_of_memory(error);
    made->table = arena_copy(memory, table);
    made->sections = arena_copy(memory, sections);
    for (const char *rest = sections; *rest; rest += *rest == ',') {
        const size_t length = strcspn(rest, ",");
        list_add(memory, &made->section_names, arena_slice(memory, rest, length));
        rest += length;
    }
    list_add(memory, &made->section_names, "default");
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < store->files.count; i++)
        if (same_name(((const constants_file *)store->files.items[i])->table, table))
            status = add_places(memory, store->files.items[i], made, error);
    if (status || memory->failed)
        return status ? status : out_of_memory(error);
    list_add(memory, &store->lookups->routes, made);
    store->lookups->latest = made;
    return FWPLAN_OK;
}

static bool is_route(const route *known, const char *table, const char *sections)
{
    return same_text(known->sections, sections) && same_text(known->table, table);
}

/* Makes it the latest. */
static fwplan_status take_route(const constant_store *store, const char *table,
                                const char *sections, fwplan_error *error)
{
    struct constant_lookups *lookups = store->lookups;
    if (lookups->latest && is_route(lookups->latest, table, sections))
        return FWPLAN_OK;
    for (size_t i = 0; i < lookups->routes.count; i++) {
        lookups->latest = lookups->routes.items[i];
        if (is_route(lookups->latest, table, sections))
            return FWPLAN_OK;
    }
    return add_route(store, table, sections, error);
}

static const ini_entry *find_in_places(const route *along, size_t first, size_t end,
                                       const ini_name *key)
{
    const ini_entry *entry = NULL;
    for (size_t i = first; !entry && i < end; i++) {
        const place *each = along->places.items[i];
        entry = ini_find_named(each->file, &each->section, key);
    }
    return entry;
}

static const ini_entry *find_moved(const list *formers, const route *along, const char *key)
{
    const ini_entry *entry = NULL;
    for (size_t i = 0; !entry && along->has_shipped_file && i < formers->count; i++) {
        const former_constant *each = formers->items[i];
        if (!each->key || !same_name(each->key, key) || !same_name(each->table, along->table))
            continue;
        for (size_t s = 0; !entry && s < along->section_names.count; s++)
            entry = ini_find(each->file, along->section_names.items[s], each->former_key);
    }
    return entry;
}

static fwplan_status refuse_absent(const char *table, const char *key, fwplan_error *error)
{
    fwplan_fail(error, FWPLAN_NOT_FOUND, "no data directory has %s in constants/%s.ini", key,
                table);
    return FWPLAN_NOT_FOUND;
}

static const ini_entry *find_entry(const list *formers, const route *along, const ini_name *key)
{
    const ini_entry *entry = find_in_places(along, 0, along->users_places, key);
    if (!entry)
        entry = find_moved(formers, along, key->text);
    return entry ? entry : find_in_places(along, along->users_places, along->places.count, key);
}

/* Null if memory runs out. */
static answer *answer_for(const constant_store *store, route *along, const char *key)
{
    list *answers = &along->answers;
    size_t at = along->next_answer < answers->count ? along->next_answer : 0;
    if (answers->count && same_text(((answer *)answers->items[at])->key.text, key)) {
        along->next_answer = at + 1;
        return answers->items[at];
    }
    ini_name name = ini_name_of(key);
    for (at = 0; at < answers->count; at++) {
        answer *known = answers->items[at];
        if (known->key.hash == name.hash && same_text(known->key.text, key)) {
            along->next_answer = at + 1;
            return known;
        }
    }
    arena *memory = store->lookups->memory;
    const ini_entry *entry = find_entry(&store->formers, along, &name);
    name.text = entry && same_text(entry->key, key) ? entry->key : arena_copy(memory, key);
    answer *added = memory->failed ? NULL : LIST_NEW(memory, answers, answer);
    if (added)
        *added = (answer){name, .entry = entry};
    along->next_answer = 0;
    return added;
}

/* With the lock held. */
static fwplan_status look_up(const constant_store *store, const char *table, const char *sections,
                             const char *key, answer **found, fwplan_error *error)
{
    const fwplan_status status = take_route(store, table, sections, error);
    if (status)
        return status;
    if (!(*found = answer_for(store, store->lookups->latest, key)))
        return out_of_memory(error);
    return (*found)->entry ? FWPLAN_OK : refuse_absent(table, key, error);
}

fwplan_status find_constant(const constant_store *store, const char *table, const char *sections,
                            const char *key, const ini_entry **entry, fwplan_error *error)
{
    if (!store->lookups)
        return refuse_absent(table, key, error);
    answer *found;
    pthread_mutex_lock(&store->lookups->lock);
    const fwplan_status status = look_up(store, table, sections, key, &found, error);
    if (!status)
        *entry = found->entry;
    pthread_mutex_unlock(&store->lookups->lock);
    return status;
}

fwplan_status read_constant(const ini_entry *entry, const fwplan_constant *declared, double *value,
                            fwplan_error *error)
{
    const char *fault = parse_real(entry->value, value);
    if (fault)
        return ini_refuse(entry, fault, error);
    if (!declared || (*value >= declared->minimum && *value <= declared->maximum))
        return FWPLAN_OK;
    char predicate[128];
    snprintf(predicate, sizeof predicate, "is not between %g and %g%s%.40s", declared->minimum,
             declared->maximum, declared->unit ? " " : "", declared->unit ? declared->unit : "");
    return ini_refuse(entry, predicate, error);
}

fwplan_status constant_value(const constant_store *store,
                             const fwplan_constant_group *const *groups, const char *table,
                             const char *sections, const char *key, double *value,
                             fwplan_error *error)
{
    if (!store->lookups)
        return refuse_absent(table, key, error);
    answer *found;
    pthread_mutex_lock(&store->lookups->lock);
    fwplan_status status = look_up(store, table, sections, key, &found, error);
    if (!status && !(found->is_checked && found->checked_for == groups)) {
        status = read_constant(found->entry, declared_constant(groups, table, key), &found->value,
                               error);
        found->is_checked = !status;
        found->checked_for = groups;
    }
    if (!status)
        *value = found->value;
    pthread_mutex_unlock(&store->lookups->lock);
    return status;
}

void forget_constant_values(const constant_store *store)
{
    for (size_t r = 0; store->lookups && r < store->lookups->routes.count; r++) {
        const list *answers = &((const route *)store->lookups->routes.items[r])->answers;
        for (size_t i = 0; i < answers->count; i++)
            ((answer *)answers->items[i])->is_checked = false;
    }
}
