/* The host's processors and memory, as one device. */
#include "system.h"

#include <fwplan/checked.h>
#include <fwplan/device.h>

#include <errno.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The set must have room for every processor that the kernel knows, which may be past 1024. */
static uint64_t processors_in_affinity(void)
{
#if defined(CPU_ALLOC)
    for (size_t room = 1024; room <= 1 << 20; room *= 2) {
        cpu_set_t *set = CPU_ALLOC(room);
        if (!set)
            break;
        const size_t size = CPU_ALLOC_SIZE(room);
        const int count = sched_getaffinity(0, size, set) == 0 ? CPU_COUNT_S(size, set) : 0;
        const bool needs_room = count == 0 && errno == EINVAL;
        CPU_FREE(set);
        if (count > 0)
            return (uint64_t)count;
        if (!needs_room)
            break;
    }
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (uint64_t)online : 1;
}

static void describe_memory(const char *root, fwplan_device *device)
{
    /* The "kB" of meminfo is KiB. MemFree would count the page cache as taken. */
    uint64_t total_kib, available_kib;
    const long pages = sysconf(_SC_PHYS_PAGES);
    uint64_t total =
        read_number(root, "/proc", "meminfo", "MemTotal", &total_kib)
            ? fwplan_mul(total_kib, 1024)
            : fwplan_mul(pages > 0 ? (uint64_t)pages : 0, (uint64_t)sysconf(_SC_PAGESIZE));
    const bool knows_free = read_number(root, "/proc", "meminfo", "MemAvailable", &available_kib);
    uint64_t spare = knows_free ? fwplan_mul(available_kib, 1024) : total;
    limit_memory(root, &total, &spare);
    device->memory_bytes = total;

    /* Zero would mean unknown, and so give a plan all the memory of a machine that has none. */
    device->free_bytes = knows_free ? fwplan_min(fwplan_max(spare, 1), total) : 0;
}

static void describe_processor(const char *root, fwplan_device *device)
{
    struct utsname system;
    if (uname(&system) == 0)
        snprintf(device->architecture, sizeof device->architecture, "%.31s", system.machine);
    if (!read_field(root, "/proc", "cpuinfo", "model name", device->name, sizeof device->name) ||
        !*device->name)
        snprintf(device->name, sizeof device->name, "%s CPU", device->architecture);
    read_field(root, "/proc", "cpuinfo", "vendor_id", device->vendor, sizeof device->vendor);

    char features[8192] = "";
    if (!read_field(root, "/proc", "cpuinfo", "flags", features, sizeof features))
        read_field(root, "/proc", "cpuinfo", "Features", features, sizeof features);
    const bool has_bf16 = has_word(features, "avx512_bf16", ' ') ||
                          has_word(features, "amx_bf16", ' ') || has_word(features, "bf16", ' ');
    device->dtypes = FWPLAN_FP32 | (has_bf16 ? FWPLAN_BF16 : 0);

    uint64_t processors = processors_in_affinity();
    limit_processors(root, &processors);
    device->compute_units = (uint32_t)processors;
}

static fwplan_status enumerate(void *self, uint32_t *count, fwplan_error *error)
{
    (void)self;
    (void)error;
    *count = 1;
    return FWPLAN_OK;
}

static fwplan_status describe(void *self, uint32_t index, fwplan_device *device,
                              fwplan_error *error)
{
    if (index != 0)
        return fwplan_fail(error, FWPLAN_NOT_FOUND, "there is only cpu:0");
    const fwplan_host *host = self;
    const char *root = host->setting(host, "root");
    root = root ? root : "";
    if (*root && access(root, X_OK))
        return fwplan_fail(error, FWPLAN_BAD_INPUT,
                           "[plugin.cpu] root = %s is no directory that can be read", root);
    device->type = FWPLAN_DEVICE_CPU;
    device->flags = FWPLAN_DEVICE_UNIFIED;
    device->compute_dtype = FWPLAN_FP32;
    device->devices_per_node = 1;
    snprintf(device->comm_backend, sizeof device->comm_backend, "gloo");
    describe_memory(root, device);
    describe_processor(root, device);
    return FWPLAN_OK;
}

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const char *const settings[] = {"root", NULL};
    static const fwplan_device_vtable vtable = {
        .size = FWPLAN_DEVICE_VTABLE_SIZE, .enumerate = enumerate, .describe = describe};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER,
                                         .kind = FWPLAN_PLUGIN_DEVICE,
                                         .name = "cpu",
                                         .version = FWPLAN_VERSION,
                                         .summary = "this machine's CPU and memory",
                                         .vtable = &vtable,
                                         .settings = settings};
    return &plugin;
}
