#include "host/scan.h"

#include "kit/file.h"
#include "kit/names.h"
#include "kit/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char plugin_suffix[] = ".so";

const char misnamed_refusal[] =
    "its name is not device-NAME.so, estimator-NAME.so, framework-NAME.so or source-NAME.so";

typedef struct scan {
    arena *memory;
    list *files;
    list *warnings;
    list visited; /* struct stat of each directory, which may be named twice */
} scan;

const char *plugin_kind_name(uint32_t kind)
{
    static const char *const names[] = {[FWPLAN_PLUGIN_DEVICE] = "device",
                                        [FWPLAN_PLUGIN_ESTIMATOR] = "estimator",
                                        [FWPLAN_PLUGIN_SOURCE] = "source",
                                        [FWPLAN_PLUGIN_FRAMEWORK] = "framework",
                                        [FWPLAN_PLUGIN_KERNEL] = "kernel"};
    return kind < COUNT_OF(names) ? names[kind] : NULL;
}

static void add_file(scan *search, const char *directory, const char *file_name, bool is_public)
{
    arena *memory = search->memory;
    plugin_file *file = LIST_NEW(memory, search->files, plugin_file);
    if (!file)
        return;
    file->path = concatenated(memory, directory, "/", file_name);
    file->name = arena_slice(memory, file_name, strlen(file_name) - strlen(plugin_suffix));
    for (uint32_t kind = 1; !file->kind && plugin_kind_name(kind); kind++) {
        const size_t length = strlen(plugin_kind_name(kind));
        if (starts_with(file->name, plugin_kind_name(kind)) && file->name[length] == '-' &&
            file->name[length + 1]) {
            file->kind = kind;
            file->name += length + 1;
        }
    }
    if (!file->kind)
        file->refusal = misnamed_refusal;
    else if (is_public)
        file->refusal = "anyone can write to its directory (chmod o-w)";
}

static bool is_first_visit(scan *search, const struct stat *directory)
{
    for (size_t i = 0; i < search->visited.count; i++) {
        const struct stat *seen = search->visited.items[i];
        if (seen->st_dev == directory->st_dev && seen->st_ino == directory->st_ino)
            return false;
    }
    struct stat *kept = LIST_NEW(search->memory, &search->visited, struct stat);
    if (kept)
        *kept = *directory;
    return true;
}

/* Returns null, or why the directory cannot be read. */
static const char *add_directory(scan *search, const char *directory)
{
    struct stat facts;
    list names;
    if (stat(directory, &facts) ||
        !list_directory(search->memory, directory, plugin_suffix, &names))
        return arena_printf(search->memory, "cannot read the plugin directory %s: %s", directory,
                            strerror(errno));
    if (is_first_visit(search, &facts))
        for (size_t i = 0; i < names.count; i++)
            add_file(search, directory, names.items[i], facts.st_mode & S_IWOTH);
    return NULL;
}

/* A directory that was set up once may be gone today, which is no reason to stop. */
static void add_standing_directory(scan *search, const char *origin, const char *directory)
{
    const char *fault = add_directory(search, directory);
    if (fault)
        list_add(search->memory, search->warnings,
                 arena_printf(search->memory, "%s: %s.", origin, fault));
}

static const char *place_of(arena *memory, const ini_entry *entry)
{
    return arena_printf(memory, "%s:%d", entry->path, entry->line);
}

static void add_default_directories(scan *search, const config *settings)
{
    arena *memory = search->memory;
    const char *variable = getenv("FWPLAN_PLUGINS_DIR");
    const list from_environment = split(memory, variable ? variable : "", ":");
    for (size_t i = 0; i < from_environment.count; i++)
        add_standing_directory(search, "FWPLAN_PLUGINS_DIR",
                               expand_home(memory, from_environment.items[i]));

    const list entries = config_plugin_entries(memory, settings, "dir");
    for (size_t i = 0; i < entries.count; i++) {
        const ini_entry *entry = entries.items[i];
        const list directories = split(memory, entry->value, ":");
        for (size_t d = 0; d < directories.count; d++)
            add_standing_directory(search, place_of(memory, entry),
                                   path_beside(memory, entry->path, directories.items[d]));
    }
    add_standing_directory(search, "The install is incomplete", settings->install_plugin_dir);
}

/* Programs that load no default plugin could always read and write frameworks' files, and their
 * estimators could always time a step. */
static void add_implicit_plugins(scan *search, const config *settings)
{
    list *files = search->files, installed = {0};
    search->files = &installed;
    add_directory(search, settings->install_plugin_dir);
    search->files = files;
    for (size_t i = 0; i < installed.count; i++) {
        plugin_file *file = installed.items[i];
        file->is_implicit = true;
        if (file->kind == FWPLAN_PLUGIN_FRAMEWORK || file->kind == FWPLAN_PLUGIN_KERNEL)
            list_add(search->memory, files, file);
    }
}

/* Whether any file has the name. A typo would otherwise leave a plugin as it was, in silence. */
static void warn_if_absent(scan *search, const ini_entry *entry, const char *name)
{
    list names = {0};
    for (size_t i = 0; i < search->files->count; i++)
        list_add(search->memory, &names, ((const plugin_file *)search->files->items[i])->name);
    if (name_index(name, list_texts(&names)) >= 0)
        return;
    const char *nearest = nearest_name(name, list_texts(&names));
    list_add(search->memory, search->warnings,
             arena_printf(search->memory, "%s: no plugin is called %s%s%s%s",
                          place_of(search->memory, entry), name, nearest ? "; did you mean " : "",
                          nearest ? nearest : "", nearest ? "?" : "."));
}

static void apply_disables(scan *search, const config *settings, bool sees_all)
{
    const list entries = config_plugin_entries(search->memory, settings, "disable");
    for (size_t e = 0; e < entries.count; e++) {
        const ini_entry *entry = entries.items[e];
        const list names = split(search->memory, entry->value, ", \t");
        for (size_t i = 0; i < search->files->count; i++) {
            plugin_file *file = search->files->items[i];
            if (name_index(file->name, list_texts(&names)) >= 0)
                file->disabled_by = place_of(search->memory, entry);
        }
        for (size_t i = 0; sees_all && i < names.count; i++)
            warn_if_absent(search, entry, names.items[i]);
    }
}

static void check_plugin_sections(scan *search, const config *settings)
{
    for (size_t f = 0; f < settings->files.count; f++) {
        const ini_file *file = settings->files.items[f];
        for (size_t i = 0; i < file->entries.count; i++) {
            const ini_entry *entry = file->entries.items[i];
            if (!entry->key && plugin_of_section(entry->section))
                warn_if_absent(search, entry, plugin_of_section(entry->section));
        }
    }
}

fwplan_status scan_plugins(arena *memory, const fwplan_setup *setup, const config *settings,
                           list *files, list *warnings, fwplan_error *error)
{
    scan search = {.memory = memory, .files = files, .warnings = warnings};
    for (const char *const *directory = setup->plugin_dirs; directory && *directory; directory++) {
        const char *fault = add_directory(&search, expand_home(memory, *directory));
        if (fault)
            return fwplan_fail(error, FWPLAN_BAD_INPUT, "--plugins-dir: %s", fault);
    }
    if (!setup->no_default_plugins) {
        add_default_directories(&search, settings);
        check_plugin_sections(&search, settings);
    } else if (settings->install_plugin_dir) {
        add_implicit_plugins(&search, settings);
    }
    apply_disables(&search, settings, !setup->no_default_plugins);
    return FWPLAN_OK;
}
