/* The promises of device.h, but for those about memory. */
#include "check/exam.h"

#include <string.h>

static uint32_t count_devices(exam *at)
{
    uint32_t count = 0;
    if (CALL(at, device, enumerate, at->subject->self, &count))
        untried(at, "what needs a device, since it sees none: %s", at->error.message);
    if (count == 0)
        untried(at, "what needs a device, since it sees none");
    return (uint32_t)fwplan_min(count, MOST_DEVICES);
}

static fwplan_device describe(exam *at, uint32_t index)
{
    fwplan_device device = {.size = FWPLAN_DEVICE_SIZE};
    expect_success(at, CALL(at, device, describe, at->subject->self, index, &device));
    return device;
}

fwplan_device first_device(exam *at)
{
    count_devices(at);
    return describe(at, 0);
}

void *open_device(exam *at)
{
    NEED(at, device, open);
    count_devices(at);
    void *opened = NULL;
    expect_success(at, CALL(at, device, open, at->subject->self, 0, &opened));
    return opened;
}

void close_device(exam *at, void *opened)
{
    if (at->subject->device.close)
        CALL_PLAIN(at, device, close, opened);
}

static void enumerates(exam *at)
{
    uint32_t count = 0, again = 0;
    const fwplan_status status = CALL(at, device, enumerate, at->subject->self, &count);
    if (at->has_seen_devices && (status || !count))
        broken(at, "no longer sees the devices that it saw");
    at->has_seen_devices = !status && count;
    if (!status && count > MOST_DEVICES)
        broken(at, "claims %u devices, and %d are the most", count, MOST_DEVICES);
    REPEAT_UNHEARD(at, status, device, enumerate, at->subject->self, &again);
    if (!status && again != count)
        broken(at, "counts %u devices, and just before %u", again, count);
}

#define EXPECT_TEXT(at, from, field) expect_text(at, #field, (from)->field, sizeof(from)->field)
static void expect_text(exam *at, const char *field, const char *text, size_t room)
{
    if (!memchr(text, '\0', room))
        broken(at, "does not end %s with a NUL", field);
}

static void expect_no_fault(exam *at, const char *fault)
{
    if (fault)
        broken(at, "%s", fault);
}

/* A plan forgives all but device_fault. */
static void expect_sound_device(exam *at, const fwplan_device *device)
{
    EXPECT_TEXT(at, device, name);
    EXPECT_TEXT(at, device, vendor);
    EXPECT_TEXT(at, device, architecture);
    EXPECT_TEXT(at, device, compute_capability);
    EXPECT_TEXT(at, device, comm_backend);
    EXPECT_TEXT(at, device, pci_address);
    EXPECT_TEXT(at, device, uuid);
    EXPECT_TEXT(at, device, link);
    expect_no_fault(at, device_fault(at->memory, device));
    if (device->free_bytes && device->free_bytes < FWPLAN_MIB)
        broken(at, "gives free_bytes below 1 MiB, so probably not in bytes");
    if (device->dtypes && !(device->dtypes & device->compute_dtype))
        broken(at, "gives a compute_dtype that is not among its dtypes");
}

static void describes(exam *at)
{
    const uint32_t count = count_devices(at);
    for (uint32_t i = 0; i < count; i++) {
        at->input = arena_printf(at->memory, "device %u", i);
        fwplan_device device = describe(at, i);
        expect_sound_device(at, &device);
        device = (fwplan_device){.size = FWPLAN_DEVICE_SIZE};
        REPEAT_UNHEARD(at, FWPLAN_OK, device, describe, at->subject->self, i, &device);
    }
}

static void reopens(exam *at)
{
    void *opened = open_device(at);
    NEED(at, device, close);
    close_device(at, opened);
    REPEAT_UNHEARD(at, FWPLAN_OK, device, open, at->subject->self, 0, &opened);
    close_device(at, opened);
}

static void synchronizes(exam *at)
{
    NEED(at, device, synchronize);
    void *opened = open_device(at);
    expect_success(at, CALL(at, device, synchronize, opened));
    REPEAT_UNHEARD(at, FWPLAN_OK, device, synchronize, opened);
    close_device(at, opened);
}

static void synchronizes_its_stream(exam *at)
{
    NEED(at, device, synchronize_stream);
    void *opened = open_device(at);
    expect_success(at, CALL(at, device, synchronize_stream, opened));
    REPEAT_UNHEARD(at, FWPLAN_OK, device, synchronize_stream, opened);
    close_device(at, opened);
}

static void measures(exam *at)
{
    NEED(at, device, measure);
    void *opened = open_device(at);
    fwplan_measurement result = {.size = FWPLAN_MEASUREMENT_SIZE};
    expect_success(at, CALL(at, device, measure, opened, &result));
    EXPECT_TEXT(at, &result, method);
    expect_no_fault(at, measurement_fault(at->memory, &result));
    close_device(at, opened);
}

const trial device_trials[] = {
    {"enumerate", "counts the devices, or says why there are none", enumerates},
    {"describe", "gives each a name, a memory size and sound figures", describes},
    {"open", "opens a device again after close", reopens},
    {"synchronize", "succeeds on an idle device", synchronizes},
    {"synchronize_stream", "succeeds on an idle device", synchronizes_its_stream},
    {"measure", "gives sound rates, or leaves them at 0", measures},
    {0}};
