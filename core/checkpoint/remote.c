/* Reads a model through the source plugins. */
#include "checkpoint/checkpoint.h"

static fwplan_status read_opened(search *work, const plugin *source, void *opened,
                                 fwplan_error *error)
{
    arena *memory = work->request->memory;
    const char *name = work->request->name;
    const hub_name spelt = parse_hub_name(memory, name);
    if (spelt.id && spelt.file && is_weights_name(spelt.file))
        name = arena_printf(memory, "%s/%s", spelt.id, spelt.file);
    else if (spelt.id)
        name = spelt.id;
    const model_files files = {memory, name, &source->source, opened};
    *work->model = (fwplan_model){.name = name, .source = source->file->name, .location = spelt.id};
    const fwplan_status status = model_from_folder(work, &files, error);
    return status == FWPLAN_NOT_FOUND ? FWPLAN_BAD_INPUT : status;
}

static fwplan_status try_source(search *work, const plugin *source, fwplan_error *error)
{
    const model_request *request = work->request;
    void *opened = NULL;
    fwplan_error why = {0};
    fwplan_status status = source->source.open(source->self, request->name, &opened, &why);
    if (!status) {
        status = read_opened(work, source, opened, &why);
        source->source.close(opened);
    }
    if (status == FWPLAN_NOT_FOUND && *why.message)
        list_add(request->memory, request->warnings, arena_copy(request->memory, why.message));
    if (status && error)
        *error = why;
    return status;
}

fwplan_status model_from_sources(search *work, fwplan_error *error)
{
    const model_request *request = work->request;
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
            status = try_source(work, each, error);
    }
    unload_plugins(&sources);
    return status;
}
