/* Decides what MODEL is: a path, a preset, something a source has, or just a name. */
#include "model/model.h"

#include "base/file.h"
#include "base/names.h"
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define GUESSED_PARAMETERS UINT64_C(7000000000)
#define LEAST_PARAMETERS UINT64_C(1000000)
#define MOST_STATED_PARAMETERS UINT64_C(100000000000000)

static bool is_weights_file(const char *name)
{
    return ends_with_any_case(name, ".safetensors") || ends_with_any_case(name, ".gguf") ||
           ends_with_any_case(name, ".safetensors.index.json");
}

static bool is_path(const char *name)
{
    return starts_like_path(name) || ends_with_any_case(name, ".json") || is_weights_file(name) ||
           path_exists(name);
}

/* Every model's file is called config.json, so it goes by its folder. */
static const char *name_of_config(arena *memory, const char *path)
{
    const char *file = base_name(path);
    if (!same_name(file, "config.json"))
        return arena_slice(memory, file,
                           strlen(file) - (ends_with_any_case(file, ".json") ? 5 : 0));
    char *folder = realpath(parent_directory(memory, path), NULL);
    const char *name = folder && *base_name(folder) ? arena_copy(memory, base_name(folder)) : file;
    free(folder);
    return name;
}

static fwplan_status model_from_path(const model_request *request, fwplan_model *model,
                                     fwplan_error *error)
{
    arena *memory = request->memory;
    const char *path = expand_home(memory, request->name), *text;
    if (is_directory(path)) {
        const char *slash = ends_with_any_case(path, "/") ? "" : "/";
        path = arena_printf(memory, "%s%sconfig.json", path, slash);
    } else if (is_weights_file(path) && path_exists(path)) {
        fwplan_fail(error, FWPLAN_BAD_INPUT, "%s holds weights, which fwplan does not read", path);
        fwplan_hint(error, "give the model's config.json, or its folder");
        return FWPLAN_BAD_INPUT;
    }
    const fwplan_status status = read_text_file(memory, path, MOST_CONFIG_MIB, &text, error);
    if (status)
        return status;
    model->name = name_of_config(memory, path);
    model->source = "config";
    return model_from_config_text(request, path, text, model, error);
}

/* FWPLAN_NOT_FOUND if nothing is known of the model but its name. */
static fwplan_status known_model(const model_request *request, fwplan_model *model,
                                 fwplan_error *error)
{
    if (is_path(request->name))
        return model_from_path(request, model, error);
    preset found;
    fwplan_status status = find_preset(request, &found, error);
    if (status == FWPLAN_NOT_FOUND && !request->offline) {
        status = model_from_source(request, model, error);
        if (status != FWPLAN_NOT_FOUND)
            return status;
    }
    if (status == FWPLAN_NOT_FOUND)
        status = find_preset_by_hub_id(request, &found, error);
    return status ? status : model_from_preset(request, &found, model, error);
}

static void warn_of_name(const model_request *request, const stated_size *size, const char *name)
{
    arena *memory = request->memory;
    const list files = data_files(memory, &request->host->settings, "models");
    const list presets = data_file_names(memory, &files);
    const char *nearest = nearest_name(base_name(name), list_texts(&presets));
    buffer warning = {.memory = memory};
    if (size->parameters)
        buffer_printf(&warning, "Nothing is known of %s but its name, which says %s%s parameters.",
                      name, size->is_upper_bound ? "at most " : "",
                      in_short(memory, size->parameters));
    else
        buffer_printf(&warning,
                      "Nothing is known of %s, not even its size: %s parameters is a guess.", name,
                      in_short(memory, GUESSED_PARAMETERS));
    if (size->is_speech_model)
        buffer_add(&warning, " It is planned as a text decoder, which it is not.");
    else if (nearest)
        buffer_printf(&warning, " Give its config.json, or did you mean the preset %s?", nearest);
    else
        buffer_add(&warning, " Give its config.json for exact figures.");
    list_add(memory, request->warnings, buffer_text(&warning));
}

static fwplan_status settle_size(const model_request *request, const char *name, stated_size *size,
                                 fwplan_error *error)
{
    *size = (stated_size){request->parameters, request->parameters, false, false};
    if (!request->parameters) {
        *size = size_in_name(request->name);
        warn_of_name(request, size, name);
    }
    if (!size->parameters)
        size->parameters = size->active_parameters = GUESSED_PARAMETERS;
    if (size->active_parameters < LEAST_PARAMETERS || size->parameters > MOST_STATED_PARAMETERS)
        return fwplan_fail(error, FWPLAN_BAD_INPUT,
                           "the size in the name %s is not between 1M and 100T", name);
    if (request->active_parameters > size->parameters)
        return fwplan_refuse(error, "active-params", "is more than the model's %s parameters",
                             in_short(request->memory, size->parameters));
    if (request->active_parameters)
        size->active_parameters = request->active_parameters;
    return FWPLAN_OK;
}

static fwplan_status assumed_model(const model_request *request, fwplan_model *model,
                                   fwplan_error *error)
{
    arena *memory = request->memory;
    if (request->overrides.count)
        return fwplan_refuse(error, "set", "needs a config or a preset, but only a size is known");
    model->source = request->parameters ? "size" : "name";
    model->name = request->name
                      ? excerpt(memory, request->name)
                      : arena_printf(memory, "%s model", in_short(memory, request->parameters));
    stated_size size;
    fwplan_status status = settle_size(request, model->name, &size, error);
    if (!status)
        status = model_from_size(memory, size.parameters, size.active_parameters, model, error);
    if (status)
        return status;
    const fwplan_group *group = model->groups[0];
    const fwplan_feed_forward *block = group->feed_forward;
    list_add(memory, request->assumptions,
             arena_printf(memory,
                          "Only the size is known, so a typical shape is assumed: %" PRIu64
                          " layers of width %" PRIu64 ", %" PRIu64 " heads, %" PRIu64
                          " KV heads%s and a vocabulary of %s. Every figure is a rule of thumb.",
                          model->layers, model->hidden, group->mixer->heads, group->mixer->kv_heads,
                          block->experts
                              ? arena_printf(memory, ", %" PRIu64 " experts", block->experts)
                              : "",
                          with_commas(memory, model->vocabulary)));
    return FWPLAN_OK;
}

fwplan_status find_model(const model_request *request, fwplan_model *model, fwplan_error *error)
{
    *model = (fwplan_model){0};
    if (!request->name && !request->parameters) {
        fwplan_fail(error, FWPLAN_BAD_INPUT, "no model was given");
        fwplan_hint(error, "name a preset such as llama-3.1-8b, a config.json, or a size as in "
                           "--params 7B; fwplan --help says more");
        return FWPLAN_BAD_INPUT;
    }
    const fwplan_status status =
        request->name ? known_model(request, model, error) : FWPLAN_NOT_FOUND;
    if (status == FWPLAN_NOT_FOUND)
        return assumed_model(request, model, error);
    if (status || (!request->parameters && !request->active_parameters))
        return status;
    fwplan_refuse(error, request->parameters ? "params" : "active-params",
                  "stands in for a model, but the shape of %s is known", model->name);
    fwplan_hint(error, "leave one of them out, or change the shape with --set KEY=VALUE");
    return FWPLAN_BAD_INPUT;
}
