/* A source plugin that has one model, shelf/tiny, and refuses shelf/gated. */
#include <fwplan/source.h>

#include <string.h>

static const char config[] = "{\"model_type\": \"llama\", \"num_hidden_layers\": 3}";

static fwplan_status open_model(void *self, const char *name, void **model, fwplan_error *error)
{
    *model = self;
    if (strcmp(name, "shelf/gated") == 0)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "shelf/gated needs a token");
    return strcmp(name, "shelf/tiny") == 0 ? FWPLAN_OK : FWPLAN_NOT_FOUND;
}

static void close_model(void *model)
{
    const fwplan_host *host = model;
    host->log(host, FWPLAN_LOG_PROGRESS, "closed");
}

static fwplan_status file_size(void *model, const char *path, uint64_t *bytes, fwplan_error *error)
{
    (void)model;
    *bytes = strlen(config);
    return strcmp(path, "config.json") == 0 ? FWPLAN_OK
                                            : fwplan_fail(error, FWPLAN_NOT_FOUND, "no %s", path);
}

static fwplan_status read_range(void *model, const char *path, uint64_t offset, void *buffer,
                                size_t length, fwplan_error *error)
{
    (void)model;
    if (offset + length > strlen(config))
        return fwplan_fail(error, FWPLAN_FAILED, "past the end of %s", path);
    memcpy(buffer, config + offset, length);
    return FWPLAN_OK;
}

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_source_vtable vtable = {.size = FWPLAN_SOURCE_VTABLE_SIZE,
                                                .open = open_model,
                                                .close = close_model,
                                                .file_size = file_size,
                                                .read = read_range};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER, .kind = FWPLAN_PLUGIN_SOURCE,
                                         .name = "shelf", .version = "1", .vtable = &vtable};
    return &plugin;
}
