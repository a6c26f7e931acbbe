#include "host/constants.h"

#include "kit/names.h"
#include "kit/text.h"

static const fwplan_constant *constant_in(const fwplan_constant_group *group, const char *key)
{
    for (const fwplan_constant *const *each = group->constants; *each; each++)
        if (same_name((*each)->key, key))
            return *each;
    return NULL;
}

bool has_user_constants(const config *settings)
{
    /* The install's come last. */
    return settings->constants.files.count &&
           !((const constants_file *)settings->constants.files.items[0])->is_shipped;
}

/* What one table may hold, whole or in one of its sections. */
typedef struct vocabulary {
    list groups; /* fwplan_constant_group */
    list sections;
    list keys;
} vocabulary;

typedef struct file_check {
    arena *memory;
    const list *devices;
    const list *formers; /* former_constant */
    list groups;         /* fwplan_constant_group, of every plugin */
    list tables;         /* the names that are declared or shipped */

    /* A plugin may read what it does not declare, so only a likely misspelling is worth a word. */
    bool has_undeclared;
    list *warnings;
} file_check;

static void add_sections(const file_check *check, const fwplan_constant_group *group, list *to)
{
    list_add_once(check->memory, to, "default");
    for (const char *const *name = group->sections; name && *name; name++)
        list_add_once(check->memory, to, *name);
    for (size_t i = 0; i < check->devices->count; i++) {
        const fwplan_device *device = check->devices->items[i];
        if (group->device_sections & FWPLAN_BY_ARCHITECTURE && *device->architecture)
            list_add_once(check->memory, to, device->architecture);
        if (group->device_sections & FWPLAN_BY_CAPABILITY && *device->compute_capability)
            list_add_once(check->memory, to, device->compute_capability);
        if (group->device_sections & FWPLAN_BY_LINK && *device->link)
            list_add_once(check->memory, to, device->link);
    }
}

/* A null `section` is any. */
static vocabulary vocabulary_of(const file_check *check, const char *table, const char *section)
{
    vocabulary known = {0};
    for (size_t i = 0; i < check->groups.count; i++) {
        const fwplan_constant_group *group = check->groups.items[i];
        if (!same_name(group->table, table))
            continue;
        list sections = {0};
        add_sections(check, group, &sections);
        if (section && name_index(section, list_texts(&sections)) < 0)
            continue;
        list_add(check->memory, &known.groups, group);
        list_add_all(check->memory, &known.sections, &sections);
        for (const fwplan_constant *const *each = group->constants; *each; each++)
            list_add(check->memory, &known.keys, (*each)->key);
    }
    return known;
}

/* `finding` says what nobody reads, and `name` is the word that may be misspelt. */
static void warn_of_name(const file_check *check, const char *finding, const char *name,
                         const list *known)
{
    const char *nearest = nearest_name(name, list_texts(known));
    if (nearest)
        list_add_once(check->memory, check->warnings,
                      arena_printf(check->memory, "%s; did you mean %s?", finding, nearest));
    else if (!check->has_undeclared)
        list_add_once(check->memory, check->warnings, arena_printf(check->memory, "%s.", finding));
}

/* Whether the section may hold `key`. If so, a value that would be refused adds a warning. */
static bool check_value(const file_check *check, const ini_entry *entry, const char *key,
                        const vocabulary *of_section)
{
    for (size_t i = 0; i < of_section->groups.count; i++) {
        const fwplan_constant *declared = constant_in(of_section->groups.items[i], key);
        if (!declared)
            continue;
        double value;
        fwplan_error why = {0};
        if (read_constant(entry, declared, &value, &why))
            list_add_once(check->memory, check->warnings,
                          arena_printf(check->memory, "%s.", why.message));
        return true;
    }
    return false;
}

/* `entry` stands under `header`, or with a null one above the first. It is read as `key`. */
static void check_key(const file_check *check, const ini_entry *header, const ini_entry *entry,
                      const char *key, const vocabulary *of_section, const vocabulary *of_table)
{
    arena *memory = check->memory;
    if (!of_table->groups.count || check_value(check, entry, key, of_section))
        return;
    const char *finding = arena_printf(memory, "%s:%d: no estimator reads %s", entry->path,
                                       entry->line, excerpt(memory, entry->key));
    if (header && !of_section->groups.count)
        warn_of_name(check,
                     arena_printf(memory, "%s:%d: no estimator reads [%s] for any known device",
                                  header->path, header->line, excerpt(memory, header->section)),
                     header->section, &of_table->sections);
    else if (name_index(key, list_texts(&of_table->keys)) < 0)
        warn_of_name(check, finding, key, &of_table->keys);
    else
        list_add_once(
            memory, check->warnings,
            arena_printf(memory, "%s from this section; [default] may hold it.", finding));
}

static void check_former(const file_check *check, const ini_entry *header, const ini_entry *entry,
                         const former_constant *former)
{
    if (!former->key) {
        list_add_once(check->memory, check->warnings,
                      arena_printf(check->memory, "%s: %s is no longer read; %s.", entry->path,
                                   former->former_key, former->advice));
        return;
    }
    const vocabulary of_table = vocabulary_of(check, former->table, NULL);
    const vocabulary of_section = vocabulary_of(check, former->table, entry->section);
    check_key(check, header, entry, former->key, &of_section, &of_table);
}

static void check_file(const file_check *check, const constants_file *given)
{
    arena *memory = check->memory;
    const vocabulary of_table = vocabulary_of(check, given->table, NULL);
    if (name_index(given->table, list_texts(&check->tables)) < 0)
        warn_of_name(check,
                     arena_printf(memory, "%s: no estimator reads this file", given->file.path),
                     given->table, &check->tables);
    vocabulary of_section = {0};
    const ini_entry *header = NULL;
    for (size_t i = 0; of_table.groups.count && i < given->file.entries.count; i++) {
        const ini_entry *entry = given->file.entries.items[i];
        if (!entry->key) {
            header = entry;
            of_section = vocabulary_of(check, given->table, entry->section);
            continue;
        }
        const former_constant *former =
            find_former_constant(check->formers, &given->file, entry->key);
        if (former && name_index(entry->key, list_texts(&of_table.keys)) < 0)
            check_former(check, header, entry, former);
        else
            check_key(check, header, entry, entry->key, &of_section, &of_table);
    }
}

static bool declares_constants(const list *readers, const plugin_file *file)
{
    for (size_t i = 0; i < readers->count; i++) {
        const plugin *each = readers->items[i];
        if (each->file == file)
            return each->status == PLUGIN_LOADED && each->constants;
    }
    return false;
}

void warn_of_constants(arena *memory, const plugin_host *host, const list *readers,
                       const list *devices, list *warnings)
{
    file_check check = {.memory = memory,
                        .devices = devices,
                        .formers = &host->settings.constants.formers,
                        .warnings = warnings};
    for (size_t i = 0; i < readers->count; i++) {
        const plugin *each = readers->items[i];
        if (!declares_constants(readers, each->file))
            continue;
        for (const fwplan_constant_group *const *group = each->constants; *group; group++) {
            list_add(memory, &check.groups, *group);
            list_add(memory, &check.tables, (*group)->table);
        }
    }
    for (size_t i = 0; i < host->files.count; i++) {
        const plugin_file *file = host->files.items[i];
        const bool is_bundled = starts_with(file->path, host->settings.install_plugin_dir);
        check.has_undeclared |= !is_bundled && !declares_constants(readers, file);
    }
    const list *files = &host->settings.constants.files;
    for (size_t i = 0; i < files->count; i++)
        if (((const constants_file *)files->items[i])->is_shipped)
            list_add(memory, &check.tables, ((const constants_file *)files->items[i])->table);
    for (size_t i = 0; i < files->count; i++)
        if (!((const constants_file *)files->items[i])->is_shipped)
            check_file(&check, files->items[i]);
    warn_of_merged_constants(memory, check.formers, warnings);
}
