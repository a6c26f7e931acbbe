#include "host/config.h"

#include "kit/file.h"
#include "kit/names.h"
#include "kit/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#ifdef __GLIBC__
#include <limits.h>
#include <link.h>
#endif

/* Its address tells dladdr which object to describe. */
static const char in_this_library[] = "";

static const char *environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *resolved(arena *memory, const char *path)
{
    char *real = realpath(path, NULL);
    path = arena_copy(memory, real ? real : path);
    free(real);
    return path;
}

/* The loader's path is relative if LD_LIBRARY_PATH was, and the program may have moved since. */
static const char *path_when_loaded(arena *memory, const char *path)
{
#ifdef __GLIBC__
    Dl_info unread;
    struct link_map *library;
    char origin[2 * PATH_MAX];
    if (*path != '/' && dladdr1(in_this_library, &unread, (void **)&library, RTLD_DL_LINKMAP) &&
        *library->l_name && dlinfo(library, RTLD_DI_ORIGIN, origin) == 0)
        return arena_printf(memory, "%s/%s", origin, base_name(path));
#endif
    return arena_copy(memory, path);
}

/* Everything is found from the library's own place, so that an install can be moved. */
static const char *library_directory(arena *memory)
{
    Dl_info library;
    if (!dladdr(in_this_library, &library) || !library.dli_fname)
        return NULL;
    return parent_directory(memory, resolved(memory, path_when_loaded(memory, library.dli_fname)));
}

static const char *user_directory(arena *memory)
{
    const char *base = environment("XDG_CONFIG_HOME");
    if (base && *base == '/')
        return arena_printf(memory, "%s/fwplan", base);
    base = environment("HOME");
    return base && *base == '/' ? arena_printf(memory, "%s/.config/fwplan", base) : NULL;
}

const char *plugin_of_section(const char *section)
{
    static const char prefix[] = "plugin.";
    return strncasecmp(section, prefix, strlen(prefix)) == 0 ? section + strlen(prefix) : NULL;
}

bool is_plugin_section(const char *section)
{
    return same_name(section, "plugins") || plugin_of_section(section);
}

static fwplan_status add_config_file(arena *memory, config *settings, const char *path,
                                     fwplan_error *error)
{
    static const char *const plugins_keys[] = {"dir", "disable", NULL};
    static const char *const repeatable[] = {"dir", "disable", "set", "from", NULL};
    ini_file *file = LIST_NEW(memory, &settings->files, ini_file);
    if (!file)
        return out_of_memory(error);
    fwplan_status status = ini_read(memory, path, repeatable, file, error);
    for (size_t i = 0; !status && i < file->entries.count; i++) {
        const ini_entry *entry = file->entries.items[i];
        if (same_name(entry->section, "plugins"))
            status = ini_check_key(entry, plugins_keys, error);
    }
    return status;
}

fwplan_status config_load(arena *memory, const char *user_file, config *settings,
                          fwplan_error *error)
{
    const char *library = library_directory(memory);
    if (!library)
        return fwplan_fail(error, FWPLAN_FAILED, "cannot tell where libfwplan is installed");
    const char *extra_data = environment("FWPLAN_DATA_DIR");
    *settings = (config){.data_dirs = split(memory, extra_data ? extra_data : "", ":"),
                         .install_plugin_dir = arena_printf(memory, "%s/fwplan", library)};

    const char *system = environment("FWPLAN_SYSTEM_DIR");
    const char *const homes[] = {
        user_directory(memory), system ? system : FWPLAN_SYSTEM_DIR,
        resolved(memory, arena_printf(memory, "%s/%s", library, FWPLAN_DATA_FROM_LIBRARY))};
    fwplan_status status = FWPLAN_OK;
    if (user_file)
        status = add_config_file(memory, settings, expand_home(memory, user_file), error);
    for (size_t i = 0; !status && i < COUNT_OF(homes); i++) {
        if (!homes[i])
            continue;
        list_add(memory, &settings->data_dirs, homes[i]);
        const char *path = arena_printf(memory, "%s/fwplan.ini", homes[i]);
        const bool is_replaced = i == 0 && user_file;
        if (!is_replaced && path_exists(path))
            status = add_config_file(memory, settings, path, error);
    }
    return status ? status
                  : open_constants(memory, &settings->data_dirs, &settings->constants, error);
}

/* A null `key` is any key. */
static list entries_under(arena *memory, const config *settings, const char *section,
                          const char *key)
{
    list found = {0};
    for (size_t f = 0; f < settings->files.count; f++) {
        const ini_file *file = settings->files.items[f];
        for (size_t i = 0; i < file->entries.count; i++) {
            const ini_entry *entry = file->entries.items[i];
            if (entry->key && same_name(entry->section, section) &&
                (!key || same_name(entry->key, key)))
                list_add(memory, &found, entry);
        }
    }
    return found;
}

list config_plugin_entries(arena *memory, const config *settings, const char *key)
{
    return entries_under(memory, settings, "plugins", key);
}

list config_entries_of_plugin(arena *memory, const config *settings, const char *plugin)
{
    return entries_under(memory, settings, arena_printf(memory, "plugin.%s", plugin), NULL);
}

const char *config_plugin_setting(const config *settings, const char *plugin, const char *key)
{
    char section[128];
    snprintf(section, sizeof section, "plugin.%s", plugin);
    for (size_t i = 0; i < settings->files.count; i++) {
        const ini_entry *entry = ini_find(settings->files.items[i], section, key);
        if (entry)
            return entry->value;
    }
    return NULL;
}
