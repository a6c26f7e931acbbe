/* From the value of --device to a device. */
#include "device/device.h"

#include "kit/file.h"
#include "kit/names.h"
#include "kit/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static fwplan_status find_in_file(arena *memory, const char *path, const device_entry **entry,
                                  fwplan_error *error)
{
    const char *id = base_name(path);
    if (ends_with_any_case(id, ".ini"))
        id = arena_slice(memory, id, strlen(id) - strlen(".ini"));
    device_entry *read;
    const fwplan_status status =
        read_device_file(memory, id, expand_home(memory, path), &read, error);
    *entry = read;
    return status;
}

const device_entry *best_device(const list *devices)
{
    const device_entry *best = devices->items[0];
    for (size_t i = 1; i < devices->count; i++) {
        const device_entry *each = devices->items[i];
        if (each->device.type == best->device.type && each->preference == best->preference &&
            each->device.available_bytes > best->device.available_bytes)
            best = each;
    }
    return best;
}

static fwplan_status find_best(device_finder *finder, const device_entry **entry,
                               fwplan_error *error)
{
    list devices;
    const fwplan_status status = local_devices(finder, NULL, &devices, error);
    if (status)
        return status;
    if (devices.count == 0) {
        fwplan_fail(error, FWPLAN_FAILED, "no device plugin sees a device in this machine");
        fwplan_hint(error, "name one, as in --device h100; fwplan plugins says what loaded");
        return FWPLAN_FAILED;
    }
    join_to_cpu(&devices, &devices);
    *entry = with_other_gpus(finder->memory, best_device(&devices), &devices);
    if ((*entry)->device.type == FWPLAN_DEVICE_CPU)
        list_add_once(finder->memory, finder->warnings,
                      "No device plugin sees an accelerator, so this plan is for the CPU. Name "
                      "another device, as in --device rtx-4090.");
    return FWPLAN_OK;
}

/* A file that is probably the back end's plugin under a wrong name, such as libdevice-NAME.so,
 * which is CMake's default. */
static const plugin_file *misnamed_file(const plugin_host *host, const char *backend)
{
    for (size_t i = 0; *backend && i < host->files.count; i++) {
        const plugin_file *file = host->files.items[i];
        if (!file->kind && strcasestr(file->name, backend))
            return file;
    }
    return NULL;
}

/* The plugin is missing or broken, so the error must not say that the hardware is absent. */
static fwplan_status refuse_for_plugin(const device_finder *finder, const char *backend,
                                       fwplan_error *error)
{
    if (finder->failed_plugin) {
        fwplan_refuse(error, "device", "cannot be seen, as its plugin failed: %s",
                      finder->no_device_reason);
        fwplan_hint(error, "fwplan plugins check %s says more",
                    shell_word(finder->memory, finder->failed_plugin->path));
        return FWPLAN_BAD_INPUT;
    }
    const plugin_file *misnamed = misnamed_file(finder->host, backend);
    if (misnamed)
        return fwplan_refuse(error, "device", "cannot be seen, as %s was refused: %s",
                             misnamed->path, misnamed->refusal);
    fwplan_refuse(error, "device", "cannot be seen: no device plugin has that name");
    fwplan_hint(error, "fwplan plugins lists each file and why any was refused, and fwplan "
                       "devices --catalog the devices that need no plugin");
    return FWPLAN_BAD_INPUT;
}

/* Without the CPU's plugin, the host is unknown. */
static fwplan_status find_host(device_finder *finder, const list *devices, fwplan_error *error)
{
    list cpus = *devices;
    const bool is_shared = best_device(devices)->device.flags & FWPLAN_DEVICE_UNIFIED;
    const fwplan_status status = is_shared ? FWPLAN_OK : local_devices(finder, "cpu", &cpus, error);
    join_to_cpu(devices, &cpus);
    return status;
}

/* "cuda:1" opens only that plugin and the CPU's, and "cuda" is its first device. */
static fwplan_status find_local(device_finder *finder, const char *name, const device_entry **entry,
                                fwplan_error *error)
{
    arena *memory = finder->memory;
    const char *backend = arena_slice(memory, name, strcspn(name, ":"));
    list devices, ids = {0};
    finder->no_device_reason = NULL;
    finder->failed_plugin = NULL;
    const fwplan_status status = local_devices(finder, backend, &devices, error);
    if (status)
        return status;
    for (size_t i = 0; i < devices.count; i++) {
        *entry = devices.items[i];
        if (same_name(name, (*entry)->device.id) || same_name(name, backend))
            return find_host(finder, &devices, error);
        list_add(memory, &ids, (*entry)->device.id);
    }
    if (!ids.count && (finder->failed_plugin || !finder->no_device_reason))
        return refuse_for_plugin(finder, backend, error);
    fwplan_refuse(error, "device", "is not in this machine%s%s", ids.count ? "" : ": ",
                  ids.count ? "" : finder->no_device_reason);
    list_add(memory, &ids, "a name from fwplan devices --catalog");
    fwplan_hint(error, "use %s", in_words(memory, list_texts(&ids), "or"));
    return FWPLAN_BAD_INPUT;
}

static bool names_a_device_plugin(const plugin_host *host, const char *name)
{
    for (size_t i = 0; i < host->files.count; i++) {
        const plugin_file *file = host->files.items[i];
        if (file->kind == FWPLAN_PLUGIN_DEVICE && same_name(file->name, name))
            return true;
    }
    return false;
}

static bool names_a_file(const char *name)
{
    return starts_like_path(name) || strchr(name, '/') || ends_with_any_case(name, ".ini");
}

/* A processor is called Ryzen AI Max+ 395, and a file may have any name. */
static bool is_sum(device_finder *finder, const char *name)
{
    const char *sign = strrchr(name, '+');
    return sign && (sign == name || !sign[1] || !catalogue_entry_called(finder, name)) &&
           !(names_a_file(name) && path_exists(expand_home(finder->memory, name)));
}

/* 7900xtx is a device, and a file may be called 2x3090.ini. But no bundled device is called by a
 * count and the name of another, which spares 8xh100 the reading of them all. */
static bool is_one_name(device_finder *finder, const char *name, const char *after_count)
{
    return (!entry_by_part_of_id(finder, after_count) && catalogue_entry_called(finder, name)) ||
           (names_a_file(name) && path_exists(name));
}

uint64_t take_device_count(device_finder *finder, const char **name)
{
    const char *sign = *name + strspn(*name, "0123456789");
    if (sign == *name || (strncasecmp(sign, "x", 1) != 0 && strncasecmp(sign, " x ", 3) != 0))
        return 0;
    const char *rest = sign + strspn(sign, " ") + 1;
    rest += strspn(rest, " ");

    const uint64_t count = strtoull(*name, NULL, 10);
    if (!finder->counted_name || !same_text(finder->counted_name, *name)) {
        if (!count || !*rest || is_sum(finder, rest) || is_one_name(finder, *name, rest))
            return 0;
        finder->counted_name = arena_copy(finder->memory, *name);
    }
    *name = rest;
    return count;
}

static fwplan_status resolve_name(device_finder *finder, const char *name,
                                  const device_entry **entry, fwplan_error *error)
{
    take_device_count(finder, &name);
    if (is_sum(finder, name))
        return find_sum(finder, name, entry, error);
    if (same_name(name, "auto"))
        return find_best(finder, entry, error);
    if (names_a_file(name))
        return find_in_file(finder->memory, name, entry, error);
    if (strchr(name, ':') || names_a_device_plugin(finder->host, name))
        return find_local(finder, name, entry, error);
    return find_in_catalogue(finder, name, entry, error);
}

typedef struct resolved_name {
    const char *name;
    const device_entry *entry;
} resolved_name;

/* Caches its answers, since each task and each plan that advice tries asks for its device. */
fwplan_status find_device(device_finder *finder, const char *name, const device_entry **entry,
                          fwplan_error *error)
{
    for (size_t i = 0; i < finder->resolved.count; i++) {
        const resolved_name *known = finder->resolved.items[i];
        *entry = known->entry;
        if (strcmp(known->name, name) == 0)
            return FWPLAN_OK;
    }
    const fwplan_status status = resolve_name(finder, name, entry, error);
    resolved_name *kept =
        status ? NULL : LIST_NEW(finder->memory, &finder->resolved, resolved_name);
    if (kept)
        *kept = (resolved_name){name, *entry};
    return status;
}
