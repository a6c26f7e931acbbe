/* The devices in this machine, as the device plugins see them. */
#include "device/device.h"

#include <string.h>

enum {
    MOST_DEVICES = 1024
};

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

static void complete(const plugin *from, uint32_t index, device_entry *entry)
{
    fwplan_device *device = &entry->device;
    TERMINATE(device->name);
    TERMINATE(device->vendor);
    TERMINATE(device->architecture);
    TERMINATE(device->compute_capability);
    TERMINATE(device->comm_backend);
    TERMINATE(device->pci_address);
    TERMINATE(device->uuid);
    TERMINATE(device->link);
    device->size = FWPLAN_DEVICE_SIZE;
    snprintf(device->backend, sizeof device->backend, "%s", from->file->name);
    snprintf(device->id, sizeof device->id, "%s:%u", device->backend, index);
    device->available_bytes = device->free_bytes ? device->free_bytes : device->memory_bytes;
    entry->is_local = true;
    entry->preference = from->device.preference;
}

static bool is_believable(const fwplan_device *device)
{
    return *device->name && device->memory_bytes > 0 && device->memory_bytes < FWPLAN_OVERFLOW &&
           device->free_bytes <= device->memory_bytes && dtype_name(device->compute_dtype);
}

fwplan_status ask_device_plugin(arena *memory, const plugin *loaded, list *devices,
                                fwplan_error *error)
{
    uint32_t count = 0;
    fwplan_fail(error, FWPLAN_FAILED, "no reason given");
    fwplan_status status = loaded->device.enumerate(loaded->self, &count, error);
    if (!status && count == 0)
        return fwplan_fail(error, FWPLAN_NOT_FOUND, "no device");
    if (!status && count > MOST_DEVICES)
        return fwplan_fail(error, FWPLAN_FAILED, "it claims %u devices", count);
    for (uint32_t i = 0; !status && i < count; i++) {
        device_entry *entry = ARENA_NEW(memory, device_entry, 1);
        if (!entry)
            return out_of_memory(error);
        entry->device.size = FWPLAN_DEVICE_SIZE;
        status = loaded->device.describe(loaded->self, i, &entry->device, error);
        if (!status && !is_believable(&entry->device))
            status = fwplan_fail(error, FWPLAN_FAILED,
                                 "its device %u lacks a name, a compute type or a sound size", i);
        if (!status) {
            complete(loaded, i, entry);
            list_add(memory, devices, entry);
        }
    }
    return status;
}

static bool is_better(const device_entry *a, const device_entry *b)
{
    const bool a_is_cpu = a->device.type == FWPLAN_DEVICE_CPU;
    if (a_is_cpu != (b->device.type == FWPLAN_DEVICE_CPU))
        return !a_is_cpu;
    return a->preference > b->preference;
}

/* An insertion sort, because it is stable: one plugin's devices stay in their own order. */
static void sort_best_first(const list *devices)
{
    for (size_t i = 1; i < devices->count; i++) {
        void *moving = devices->items[i];
        size_t place = i;
        for (; place > 0 && is_better(moving, devices->items[place - 1]); place--)
            devices->items[place] = devices->items[place - 1];
        devices->items[place] = moving;
    }
}

fwplan_status local_devices(device_finder *finder, const list **devices, fwplan_error *error)
{
    *devices = &finder->local;
    if (finder->has_local)
        return FWPLAN_OK;
    finder->has_local = true;
    arena *memory = finder->memory;
    list plugins;
    const fwplan_status status =
        load_plugins(memory, finder->host, FWPLAN_PLUGIN_DEVICE, &plugins, error);
    for (size_t i = 0; !status && i < plugins.count; i++) {
        const plugin *each = plugins.items[i];
        fwplan_error why;
        const fwplan_status answer = each->status == PLUGIN_LOADED
                                         ? ask_device_plugin(memory, each, &finder->local, &why)
                                         : FWPLAN_OK;
        if (answer != FWPLAN_OK && answer != FWPLAN_NOT_FOUND)
            list_add(memory, finder->warnings,
                     arena_printf(memory, "The device plugin %s failed: %s.", each->file->name,
                                  why.message));
    }
    if (!status)
        warn_of_refusals(memory, &plugins, finder->warnings);
    unload_plugins(&plugins);
    sort_best_first(&finder->local);
    return status;
}
