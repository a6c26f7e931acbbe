/* Reads a model's config through the source plugins. */
#include "model/model.h"

#include "base/file.h"

static fwplan_status read_config(const model_request *request, const plugin *source, void *opened,
                                 fwplan_model *model, fwplan_error *error)
{
    static const char path[] = "config.json";
    arena *memory = request->memory;
    const char *origin = arena_printf(memory, "%s/%s", request->name, path);
    uint64_t size = 0;
    fwplan_status status = source->source.file_size(opened, path, &size, error);
    if (status == FWPLAN_NOT_FOUND)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s has no %s", request->name, path);
    if (status)
        return status;
    if (size > MOST_CONFIG_MIB * FWPLAN_MIB)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s is larger than the limit of %d MiB", origin,
                           MOST_CONFIG_MIB);
    char *bytes = ARENA_NEW(memory, char, size + 1);
    if (!bytes)
        return out_of_memory(error);
    const char *text;
    if ((status = source->source.read(opened, path, 0, bytes, size, error)) ||
        (status = decode_text(memory, origin, bytes, size, &text, error)))
        return status == FWPLAN_NOT_FOUND ? FWPLAN_FAILED : status;
    model->name = request->name;
    model->source = source->file->name;
    return model_from_config_text(request, origin, text, model, error);
}

static fwplan_status try_source(const model_request *request, const plugin *source,
                                fwplan_model *model, fwplan_error *error)
{
    void *opened = NULL;
    fwplan_error why = {0};
    fwplan_status status = source->source.open(source->self, request->name, &opened, &why);
    if (!status) {
        status = read_config(request, source, opened, model, &why);
        source->source.close(opened);
    }
    if (status == FWPLAN_NOT_FOUND && *why.message)
        list_add(request->memory, request->warnings, arena_copy(request->memory, why.message));
    if (status && error)
        *error = why;
    return status;
}

fwplan_status model_from_source(const model_request *request, fwplan_model *model,
                                fwplan_error *error)
{
    list sources;
    fwplan_status status =
        load_plugins(request->memory, request->host, FWPLAN_PLUGIN_SOURCE, &sources, error);
    if (!status) {
        warn_of_refusals(request->memory, &sources, request->warnings);
        status = FWPLAN_NOT_FOUND;
    }
    for (size_t i = 0; status == FWPLAN_NOT_FOUND && i < sources.count; i++) {
        const plugin *each = sources.items[i];
        if (each->status == PLUGIN_LOADED)
            status = try_source(request, each, model, error);
    }
    unload_plugins(&sources);
    return status;
}
