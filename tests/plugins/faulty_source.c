/* Has one model, "mine", with one file. */
#include "fault.h"

#include <fwplan/source.h>

static const char config[] = "{\"model_type\": \"llama\"}";

static fwplan_status open_model(void *self, const char *name, void **model, fwplan_error *error)
{
    misbehave("open");
    *model = self;
    if (strcmp(name, "mine") == 0)
        return FWPLAN_OK;
    return has_fault("greedy") ? fwplan_fail(error, FWPLAN_FAILED, "not mine") : FWPLAN_NOT_FOUND;
}

static void close_model(void *model)
{
    (void)model;
    misbehave("close");
}

static fwplan_status file_size(void *model, const char *path, uint64_t *bytes, fwplan_error *error)
{
    (void)model;
    misbehave("file_size");
    *bytes = strlen(config);
    if (strcmp(path, "config.json") == 0 || has_fault("has everything"))
        return FWPLAN_OK;
    return fwplan_fail(error, FWPLAN_NOT_FOUND, "there is no %s", path);
}

static fwplan_status read_range(void *model, const char *path, uint64_t offset, void *buffer,
                                size_t length, fwplan_error *error)
{
    (void)model, (void)path;
    misbehave("read");
    if (offset + length > strlen(config))
        return has_fault("endless") ? FWPLAN_OK
                                    : fail_as_told(error, FWPLAN_FAILED, "past the end");
    memcpy(buffer, config + (has_fault("ignores offset") ? 0 : offset),
           has_fault("short read")  ? length / 2
           : has_fault("long read") ? length + 1
                                    : length);
    return FWPLAN_OK;
}

static fwplan_status list_paths(void *model, const char *const **paths, fwplan_error *error)
{
    static const char *const relative[] = {"config.json", NULL}, *const absolute[] = {
                                                                     "/config.json", NULL};
    (void)model, (void)error;
    misbehave("list");
    *paths = has_fault("absolute") ? absolute : relative;
    return FWPLAN_OK;
}

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_source_vtable vtable = {
        FWPLAN_SOURCE_VTABLE_SIZE, open_model, close_model, file_size, read_range, list_paths};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER, .kind = FWPLAN_PLUGIN_SOURCE,
                                         .name = FILE_NAME, .version = "1", .vtable = &vtable};
    return &plugin;
}
