#include "host/loader.h"

#include "host/vtable_check.h"
#include "kit/names.h"
#include "kit/object_file.h"
#include "kit/text.h"

#include <dlfcn.h>
#include <string.h>

static const plugin *plugin_of(const fwplan_host *services)
{
    return (const plugin *)services;
}

void host_log(const plugin_host *host, fwplan_log_level level, const char *speaker,
              const char *text)
{
    if (host->setup.log && text) {
        char name[128], line[1024];
        printable_into(name, sizeof name, speaker);
        printable_into(line, sizeof line, text);
        host->setup.log(host->setup.log_user, level, name, line);
    }
}

static void serve_log(const fwplan_host *services, fwplan_log_level level, const char *message)
{
    host_log(plugin_of(services)->host, level, plugin_of(services)->file->name, message);
}

static const char *serve_setting(const fwplan_host *services, const char *key)
{
    const plugin *from = plugin_of(services);
    return config_plugin_setting(&from->host->settings, from->file->name, key);
}

static fwplan_status serve_constant(const fwplan_host *services, const char *table,
                                    const char *section, const char *key, double *value,
                                    fwplan_error *error)
{
    const plugin *reader = plugin_of(services);
    return constant_value(&reader->host->settings.constants, reader->constants, table, section, key,
                          value, error);
}

void copy_sized(void *to, size_t room, const void *from)
{
    uint32_t size;
    memcpy(&size, from, sizeof size);
    memset(to, 0, room);
    memcpy(to, from, size < room ? size : room);
}

static const plugin *loaded_as(const list *plugins, const char *name)
{
    for (size_t i = 0; i < plugins->count; i++) {
        const plugin *other = plugins->items[i];
        if (other->status == PLUGIN_LOADED && same_name(other->file->name, name))
            return other;
    }
    return NULL;
}

/* Shadowing and disabling go by the file's name, so the plugin's own must be the same. */
static const char *name_fault(arena *memory, const plugin *candidate)
{
    const char *name = candidate->descriptor.name;
    if (same_name(name, candidate->file->name))
        return NULL;
    for (size_t i = 0; i < candidate->host->files.count; i++) {
        const plugin_file *other = candidate->host->files.items[i];
        if (other->kind == candidate->file->kind && same_name(other->name, name))
            return arena_printf(memory, "its name, %s, is a duplicate of %s", name, other->path);
    }
    return arena_printf(memory, "it calls itself %s, so its file must be %s-%s.so", name,
                        plugin_kind_name(candidate->file->kind), name);
}

static const char *descriptor_fault(arena *memory, plugin *candidate, const fwplan_plugin *given)
{
    if (!given)
        return "fwplan_plugin_entry returned no descriptor";
    if (given->size < FWPLAN_END_OF(fwplan_plugin, abi_minor))
        return arena_printf(
            memory, "its descriptor's size is %u: start it with FWPLAN_PLUGIN_HEADER", given->size);
    candidate->abi = arena_printf(memory, "%u.%u", given->abi_major, given->abi_minor);
    if (given->abi_major != FWPLAN_ABI_MAJOR)
        return arena_printf(memory, "it was built for ABI %s, and this fwplan has major %d",
                            candidate->abi, FWPLAN_ABI_MAJOR);
    if (given->size < offsetof(fwplan_plugin, settings) || given->size % sizeof(void *))
        return arena_printf(memory, "its descriptor is short: %u bytes", given->size);

    fwplan_plugin *descriptor = &candidate->descriptor;
    copy_sized(descriptor, sizeof *descriptor, given);
    if (!descriptor->name || !descriptor->version || !descriptor->vtable)
        return "its descriptor lacks a name, a version or a vtable";
    candidate->version = arena_copy(memory, descriptor->version);
    candidate->summary = arena_copy(memory, descriptor->summary);
    if (descriptor->kind != candidate->file->kind)
        return arena_printf(memory, "its file's name says %s, but its descriptor does not",
                            plugin_kind_name(candidate->file->kind));
    const char *fault = name_fault(memory, candidate);
    return fault ? fault : take_vtable(memory, candidate);
}

static const char *open_fault(arena *memory, plugin *candidate)
{
    const plugin_file *file = candidate->file;
    const char *fault = object_file_fault(file->path);
    if (fault)
        return arena_copy(memory, fault);
    candidate->handle = dlopen(file->path, RTLD_NOW | RTLD_LOCAL);
    if (!candidate->handle)
        return arena_printf(memory, "it cannot be loaded: %s", dlerror());
    const void *symbol = dlsym(candidate->handle, "fwplan_plugin_entry");
    if (!symbol)
        return "it lacks the symbol fwplan_plugin_entry";

    /* ISO C has no cast from an object pointer to a function pointer. */
    const fwplan_plugin *(*entry)(void);
    memcpy(&entry, &symbol, sizeof entry);
    return descriptor_fault(memory, candidate, entry());
}

static fwplan_status check_settings(arena *memory, const plugin *opened, fwplan_error *error)
{
    const list entries =
        config_entries_of_plugin(memory, &opened->host->settings, opened->file->name);
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < entries.count; i++)
        status = ini_check_key(entries.items[i], opened->descriptor.settings, error);
    return status;
}

static void start(arena *memory, plugin *opened)
{
    fwplan_error why = {.message = "no reason given"};
    opened->self = &opened->services;
    if (opened->descriptor.start &&
        opened->descriptor.start(&opened->services, &opened->self, &why))
        opened->reason = arena_printf(memory, "it failed to start: %s", why.message);
    else
        opened->status = PLUGIN_LOADED;
}

bool is_passed_over(arena *memory, plugin *candidate, const plugin *winner)
{
    const plugin_file *file = candidate->file;
    if (file->disabled_by) {
        candidate->status = PLUGIN_DISABLED;
        candidate->reason = arena_printf(memory, "disabled at %s", file->disabled_by);
    } else if (winner) {
        candidate->status = PLUGIN_SHADOWED;
        candidate->reason =
            arena_printf(memory, "%s has the same name and comes first", winner->file->path);
    } else {
        candidate->reason = file->refusal;
    }
    return candidate->reason;
}

static fwplan_status load(arena *memory, const list *earlier, plugin *candidate,
                          fwplan_error *error)
{
    if (is_passed_over(memory, candidate, loaded_as(earlier, candidate->file->name)))
        return FWPLAN_OK;
    candidate->reason = open_fault(memory, candidate);
    if (candidate->reason)
        return FWPLAN_OK;
    const fwplan_status status = check_settings(memory, candidate, error);
    if (!status)
        start(memory, candidate);
    return status;
}

fwplan_status load_plugins(arena *memory, const plugin_host *host, uint32_t kind, list *plugins,
                           fwplan_error *error)
{
    const fwplan_host services = {FWPLAN_HOST_SIZE, FWPLAN_ABI_MAJOR, FWPLAN_ABI_MINOR,
                                  serve_log,        serve_setting,    serve_constant};
    fwplan_status status = FWPLAN_OK;
    *plugins = (list){0};
    for (size_t i = 0; !status && i < host->files.count; i++) {
        const plugin_file *file = host->files.items[i];
        if (file->kind != kind)
            continue;
        plugin *candidate = LIST_NEW(memory, plugins, plugin);
        if (memory->failed)
            return out_of_memory(error);
        *candidate =
            (plugin){.services = services, .host = host, .file = file, .status = PLUGIN_REFUSED};
        status = load(memory, plugins, candidate, error);
    }
    return status;
}

static void stop(const plugin *loaded)
{
    if (loaded->status == PLUGIN_LOADED && loaded->descriptor.stop)
        loaded->descriptor.stop(loaded->self);
}

void refuse_plugin(plugin *loaded, const char *reason)
{
    stop(loaded);
    loaded->status = PLUGIN_REFUSED;
    loaded->reason = reason;
}

void unload_plugins(const list *plugins)
{
    for (size_t i = 0; i < plugins->count; i++) {
        const plugin *each = plugins->items[i];
        stop(each);
        if (each->handle)
            dlclose(each->handle);
    }
}

void warn_of_refusals(arena *memory, const list *plugins, list *warnings)
{
    for (size_t i = 0; i < plugins->count; i++) {
        const plugin *each = plugins->items[i];
        if (each->status == PLUGIN_REFUSED)
            list_add_once(memory, warnings,
                          arena_printf(memory, "The plugin %s was refused: %s.", each->file->path,
                                       each->reason));
    }
}
