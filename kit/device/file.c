/* Reads and writes device files. docs/hardware.md lists their keys. */
#include "kit/device/entry.h"

#include "kit/ini_file.h"
#include "kit/names.h"
#include "kit/number.h"
#include "kit/text.h"
#include "kit/value.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

typedef enum field_kind {
    FIELD_CHARS, /* an array in fwplan_device */
    FIELD_TEXT,
    FIELD_REAL,
    FIELD_COUNT,
    FIELD_BYTES,
    FIELD_DTYPES,
    FIELD_TYPE,
    FIELD_UNIFIED,
    FIELD_UNITS
} field_kind;

typedef struct field {
    const char *key;
    field_kind kind;
    size_t offset;
    size_t size;
} field;

#define FIELD(key, kind, member)                                                       \
    {                                                                                  \
        key, kind, offsetof(device_entry, member), sizeof(((device_entry *)0)->member) \
    }

static const field fields[] = {
    FIELD("name", FIELD_CHARS, device.name),
    FIELD("aliases", FIELD_TEXT, aliases),
    FIELD("type", FIELD_TYPE, device.type),
    FIELD("vendor", FIELD_CHARS, device.vendor),
    FIELD("backend", FIELD_CHARS, device.backend),
    FIELD("comm_backend", FIELD_CHARS, device.comm_backend),
    FIELD("architecture", FIELD_CHARS, device.architecture),
    FIELD("compute_capability", FIELD_CHARS, device.compute_capability),
    FIELD("compute_units", FIELD_UNITS, device.compute_units),
    FIELD("memory", FIELD_BYTES, device.memory_bytes),
    FIELD("memory_basis", FIELD_TEXT, memory_basis),
    FIELD("unified", FIELD_UNIFIED, device.flags),
    FIELD("installed_memory", FIELD_BYTES, device.installed_bytes),
    FIELD("grantable_memory", FIELD_BYTES, device.grantable_bytes),
    FIELD("grants", FIELD_TEXT, grants),
    FIELD("bandwidth_gbps", FIELD_REAL, device.bandwidth_gbps),
    FIELD("dtypes", FIELD_DTYPES, device.dtypes),
    FIELD("compute_dtype", FIELD_DTYPES, device.compute_dtype),
    FIELD("fp32_tflops", FIELD_REAL, device.fp32_tflops),
    FIELD("fp16_tflops", FIELD_REAL, device.fp16_tflops),
    FIELD("bf16_tflops", FIELD_REAL, device.bf16_tflops),
    FIELD("fp8_tflops", FIELD_REAL, device.fp8_tflops),
    FIELD("fp4_tflops", FIELD_REAL, device.fp4_tflops),
    FIELD("measured_bf16_tflops", FIELD_REAL, device.measured_bf16_tflops),
    FIELD("measured_fp8_tflops", FIELD_REAL, device.measured_fp8_tflops),
    FIELD("measured_bandwidth_gbps", FIELD_REAL, device.measured_bandwidth_gbps),
    FIELD("link", FIELD_CHARS, device.link),
    FIELD("link_gbps", FIELD_REAL, device.link_gbps),
    FIELD("devices_per_node", FIELD_COUNT, device.devices_per_node),
    FIELD("network_gbit", FIELD_REAL, device.network_gbit),
    FIELD("tdp_w", FIELD_REAL, device.tdp_watts),
    FIELD("usd_per_hour", FIELD_REAL, device.usd_per_hour),
    FIELD("usd_low", FIELD_REAL, usd_low),
    FIELD("usd_high", FIELD_REAL, usd_high),
    FIELD("price_date", FIELD_TEXT, price_date),
    FIELD("source", FIELD_TEXT, source),
    FIELD("note", FIELD_TEXT, note),
};

/* In the order of their bits in fwplan_dtype. */
static const char *const dtype_names[] = {"fp32", "fp16", "bf16", "fp8", "fp4", NULL};

const char *dtype_name(uint32_t dtype)
{
    for (uint32_t bit = 0; dtype_names[bit]; bit++)
        if (dtype == 1U << bit)
            return dtype_names[bit];
    return NULL;
}

static const char *read_dtypes(arena *memory, const char *text, uint32_t *mask)
{
    const list names = split(memory, text, ", \t");
    for (size_t i = 0; i < names.count; i++) {
        const int bit = name_index(names.items[i], dtype_names);
        if (bit < 0)
            return "is not fp32, fp16, bf16, fp8 or fp4";
        *mask |= 1U << bit;
    }
    return NULL;
}

static const char *read_real(const char *text, double *real)
{
    const char *fault = parse_real(text, real);
    if (!fault && (*real < 1e-6 || *real > 1e9))
        return *real < 1 ? "is not positive; leave out what is unknown" : "is too large";
    return fault;
}

static const char *read_count(const char *text, uint64_t most, uint64_t *count)
{
    const char *fault = parse_whole(text, FWPLAN_COUNT, count);
    if (!fault && (*count == 0 || *count > most))
        return *count ? "is too large" : "is not positive; leave out what is unknown";
    return fault;
}

static const char *read_memory(const char *text, uint64_t *bytes)
{
    const char *fault = parse_whole(text, FWPLAN_BYTES, bytes);
    if (!fault && (*bytes < FWPLAN_MIB || *bytes > FWPLAN_GIB * FWPLAN_MIB))
        return "is not between 1MiB and 1024TiB; write the unit, as in 24GiB";
    return fault;
}

/* Returns null, or what is wrong with the text. */
static const char *read_field(arena *memory, const field *known, const char *text, void *to)
{
    static const char *const types[] = {
        [FWPLAN_DEVICE_ACCELERATOR] = "accelerator", [FWPLAN_DEVICE_CPU] = "cpu", NULL};
    uint64_t count = 0;
    bool is_on;
    const char *fault = NULL;
    switch (known->kind) {
    case FIELD_CHARS:
        if (strlen(text) >= known->size)
            return arena_printf(memory, "is longer than %zu bytes", known->size - 1);
        memcpy(to, text, strlen(text) + 1);
        break;
    case FIELD_TEXT:
        *(const char **)to = arena_copy(memory, text);
        break;
    case FIELD_REAL:
        return read_real(text, to);
    case FIELD_COUNT:
        return read_count(text, MOST_DEVICES_PER_NODE, to);
    case FIELD_UNITS:
        fault = read_count(text, UINT32_MAX, &count);
        *(uint32_t *)to = (uint32_t)count;
        break;
    case FIELD_BYTES:
        return read_memory(text, to);
    case FIELD_DTYPES:
        return read_dtypes(memory, text, to);
    case FIELD_TYPE:
        if (name_index(text, types) < 0)
            return "is neither accelerator nor cpu";
        *(uint32_t *)to = (uint32_t)name_index(text, types);
        break;
    case FIELD_UNIFIED:
        fault = parse_switch(text, &is_on);
        *(uint32_t *)to |= is_on ? FWPLAN_DEVICE_UNIFIED : 0U;
        break;
    }
    return fault;
}

/* Searches round the table from `first`. Files mostly follow the table's order, so the search for
 * the key that comes after the last one ends at once. */
static const field *field_named(const char *key, size_t first)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const field *each = &fields[(first + i) % COUNT_OF(fields)];
        if (same_name(key, each->key))
            return each;
    }
    return NULL;
}

static fwplan_status refuse_key(const ini_entry *line, fwplan_error *error)
{
    const char *keys[COUNT_OF(fields) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        keys[i] = fields[i].key;
    return ini_check_key(line, keys, error);
}

/* `next_field` is the index after that of the line before. */
static fwplan_status read_entry(arena *memory, const ini_entry *line, device_entry *entry,
                                size_t *next_field, fwplan_error *error)
{
    static const char *const sections[] = {"device", NULL};
    const bool is_header = !line->key;
    if (is_header)
        return *line->section ? ini_check_section(line, sections, error) : FWPLAN_OK;
    const field *known = field_named(line->key, *next_field);
    if (!known)
        return refuse_key(line, error);
    *next_field = (size_t)(known - fields) + 1;
    const char *fault =
        *line->value ? read_field(memory, known, line->value, (char *)entry + known->offset) : NULL;
    if (!fault && entry->device.compute_dtype && !dtype_name(entry->device.compute_dtype))
        fault = "names more than one type";
    if (!fault && known->offset == offsetof(device_entry, grants))
        fault = grants_fault(memory, line->value);
    return fault ? ini_refuse(line, fault, error) : FWPLAN_OK;
}

/* A device supports each type for which its file gives a rate. Unless the file names one, a CPU
 * computes in fp32, and an accelerator in bf16 if it has that, else in fp16. */
static void derive_types(fwplan_device *device)
{
    const double rates[] = {device->fp32_tflops, device->fp16_tflops, device->bf16_tflops,
                            device->fp8_tflops, device->fp4_tflops};
    for (uint32_t bit = 0; bit < COUNT_OF(rates); bit++)
        device->dtypes |= rates[bit] > 0 ? 1U << bit : 0;
    if (!device->compute_dtype && device->type == FWPLAN_DEVICE_CPU)
        device->compute_dtype = FWPLAN_FP32;
    if (!device->compute_dtype)
        device->compute_dtype = device->dtypes & FWPLAN_BF16 ? FWPLAN_BF16 : FWPLAN_FP16;
    device->dtypes |= FWPLAN_FP32 | device->compute_dtype;
}

static fwplan_status device_from(arena *memory, const char *id, const char *path,
                                 const ini_file *file, device_entry **entry, fwplan_error *error)
{
    *entry = ARENA_NEW(memory, device_entry, 1);
    if (!*entry)
        return out_of_memory(error);
    size_t next_field = 0;
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < file->entries.count; i++)
        status = read_entry(memory, file->entries.items[i], *entry, &next_field, error);
    if (status)
        return status;

    fwplan_device *device = &(*entry)->device;
    if (!device->memory_bytes)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s lacks a line such as memory = 24GiB", path);
    const char *fault = unified_fault(device);
    if (fault)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s %s", path, fault);
    if (strlen(id) >= sizeof device->id)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "the name of %s is longer than %zu bytes", path,
                           sizeof device->id - 1);
    (*entry)->path = path;
    device->size = FWPLAN_DEVICE_SIZE;
    memcpy(device->id, id, strlen(id));
    if (!*device->name)
        snprintf(device->name, sizeof device->name, "%s", id);
    device->available_bytes = device->memory_bytes;
    derive_types(device);
    return FWPLAN_OK;
}

fwplan_status read_device_file(arena *memory, const char *id, const char *path,
                               device_entry **entry, fwplan_error *error)
{
    arena scratch = {0};
    ini_file file;
    *entry = NULL;
    fwplan_status status = ini_read(&scratch, path, NULL, &file, error);
    if (!status)
        status = device_from(memory, id, path, &file, entry, error);
    memory->failed |= scratch.failed;
    arena_free(&scratch);
    return status;
}

bool sketch_device_file(const char *id, const char *path, device_sketch *sketch)
{
    static const char *const keys[] = {"memory", "usd_per_hour", NULL};
    ini_glimpse seen;
    *sketch = (device_sketch){.id = id};
    return ini_glance(path, keys, &seen) && seen.values[0] &&
           !read_memory(seen.values[0], &sketch->memory_bytes) &&
           !(seen.values[1] && read_real(seen.values[1], &sketch->usd_per_hour));
}

static const char *dtypes_in_words(arena *memory, uint32_t mask)
{
    buffer words = {.memory = memory};
    for (uint32_t dtype = 1; dtype_name(dtype); dtype <<= 1)
        if (mask & dtype)
            buffer_join(&words, ", ", dtype_name(dtype));
    return buffer_text(&words);
}

/* Empty where the field is unknown. */
static const char *field_as_text(arena *memory, const field *known, const void *from)
{
    const uint32_t *number32 = from;
    switch (known->kind) {
    case FIELD_CHARS:
        return from;
    case FIELD_TEXT:
        return *(const char *const *)from ? *(const char *const *)from : "";
    case FIELD_REAL:
        return *(const double *)from >= 1e-6 ? arena_printf(memory, "%.6g", *(const double *)from)
                                             : "";
    case FIELD_COUNT:
        return *(const uint64_t *)from ? arena_printf(memory, "%" PRIu64, *(const uint64_t *)from)
                                       : "";
    case FIELD_UNITS:
        return *number32 ? arena_printf(memory, "%" PRIu32, *number32) : "";
    case FIELD_BYTES:
        if (!*(const uint64_t *)from)
            return "";
        return value_as_text(memory, &(fwplan_option){.type = FWPLAN_BYTES},
                             fwplan_count(*(const uint64_t *)from));
    case FIELD_DTYPES:
        return dtypes_in_words(memory, *number32);
    case FIELD_TYPE:
        return *number32 == FWPLAN_DEVICE_CPU ? "cpu" : "";
    default:
        return *number32 & FWPLAN_DEVICE_UNIFIED ? "yes" : "";
    }
}

static double *peak_rate_in(fwplan_device *device, uint32_t dtype)
{
    if (dtype == FWPLAN_FP32)
        return &device->fp32_tflops;
    return dtype == FWPLAN_BF16 ? &device->bf16_tflops : &device->fp16_tflops;
}

/* Measured rates stand in for the peaks that are unknown, and the note says so. */
static void apply_measurement(arena *memory, device_entry *entry)
{
    fwplan_device *device = &entry->device;
    const fwplan_measurement *measured = &entry->measured;
    double *peak = peak_rate_in(device, measured->dtype);
    buffer note = {.memory = memory};
    if (measured->dtype == FWPLAN_BF16 && measured->matmul_tflops > 0)
        device->measured_bf16_tflops = measured->matmul_tflops;
    if (*peak <= 0 && measured->matmul_tflops > 0) {
        *peak = measured->matmul_tflops;
        buffer_printf(&note, "The %s rate is no peak, but was measured with %s.",
                      dtype_name(measured->dtype), measured->method);
    }
    if (measured->bandwidth_gbps > 0)
        device->measured_bandwidth_gbps = measured->bandwidth_gbps;
    if (device->bandwidth_gbps <= 0 && measured->bandwidth_gbps > 0) {
        device->bandwidth_gbps = measured->bandwidth_gbps;
        buffer_join(&note, " ", "The bandwidth was measured with a copy.");
    }
    entry->note = note.length ? buffer_text(&note) : entry->note;
}

/* A value needs quotes if part of it could be read as a comment, or as quoted. */
static const char *quote_for(const char *value)
{
    if (!strpbrk(value, "#;\"'"))
        return "";
    return strchr(value, '"') ? "'" : "\"";
}

const char *device_file_text(arena *memory, const device_entry *entry)
{
    device_entry saved = *entry;
    apply_measurement(memory, &saved);
    if (saved.plugin)
        saved.memory_basis = "driver";
    buffer text = {.memory = memory};
    buffer_add(&text, "[device]\n");
    for (const field *known = fields; known < fields + COUNT_OF(fields); known++) {
        const char *value =
            printable(memory, field_as_text(memory, known, (const char *)&saved + known->offset));
        const char *quote = quote_for(value);
        const int room = known->kind == FIELD_CHARS ? (int)known->size - 1 : INT_MAX;
        if (*value)
            buffer_printf(&text, "%s = %s%.*s%s\n", known->key, quote, room, value, quote);
    }
    return buffer_text(&text);
}
