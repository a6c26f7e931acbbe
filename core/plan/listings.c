/* What is known by name, what is in this machine, and what loaded. */
#include "plan/inquiry.h"

#include "base/file.h"
#include "base/text.h"
#include "model/model.h"

fwplan_status answer_presets(inquiry *work, fwplan_error *error)
{
    arena *memory = work->memory;
    const assignment *named = core_assignment(work->job, OPTION_MODEL);
    if (named && named->layer == LAYER_FLAG) {
        fwplan_refuse(error, "model", "has no bearing on the list of presets");
        return blame(named, error);
    }
    const list files = data_files(memory, &work->session->host.settings, "models");
    node *rows = shown(put_list(work->root, "presets"), "", NULL);
    for (size_t i = 0; i < files.count; i++) {
        list unheard = {0};
        const model_request request = {.memory = memory,
                                       .host = &work->session->host,
                                       .warnings = &unheard,
                                       .assumptions = &unheard};
        preset each;
        fwplan_model model = {0};
        if (read_preset(memory, files.items[i], &each, error) ||
            model_from_preset(&request, &each, &model, error)) {
            list_add(memory, &work->warnings,
                     arena_printf(memory, "A preset was skipped: %s.", error->message));
            continue;
        }
        node *row = put_object(rows, NULL);
        shown(put_text(row, "name", each.name), "Preset", NULL);
        shown(put_count(row, "parameters", model.parameters), "size", NULL);
        shown(put_count(row, "active_parameters", model.active_parameters), "active", NULL);
        shown(put_text(row, "hub_id", list_texts(&each.hub_ids)[0]), "hub id", NULL);
    }
    return FWPLAN_OK;
}

typedef struct heading {
    const char *key, *label;
} heading;

static void label_row(node *row, const heading *headings)
{
    for (; headings->key; headings++)
        shown((node *)node_at(row, headings->key), headings->label, NULL);
}

fwplan_status answer_devices(inquiry *work, fwplan_error *error)
{
    static const heading of_local[] = {{"id", "Device"},
                                       {"name", "name"},
                                       {"memory_bytes", "memory"},
                                       {"free_bytes", "free"},
                                       {"compute_units", "units"},
                                       {"compute_dtype", "type"},
                                       {0}};
    static const heading of_catalogue[] = {{"id", "Device"},
                                           {"memory_bytes", ""},
                                           {"compute_dtype", "type"},
                                           {"peak_tflops", "TFLOPS"},
                                           {"bandwidth_gbps", "GB/s"},
                                           {"usd_per_hour", "USD an hour"},
                                           {"price_date", "priced on"},
                                           {0}};
    const bool wants_catalogue = core_value(work->memory, work->job, OPTION_CATALOG).count;
    const list *devices = wants_catalogue ? catalogue(&work->devices) : NULL;
    const fwplan_status status =
        devices ? FWPLAN_OK : local_devices(&work->devices, &devices, error);
    if (status)
        return status;
    node *rows = shown(put_list(work->root, "devices"), "", NULL);
    list notes = {0};
    for (size_t i = 0; i < devices->count; i++) {
        const device_entry *entry = devices->items[i];
        node *row = put_object(rows, NULL);
        describe_device(row, entry);
        label_row(row, wants_catalogue ? of_catalogue : of_local);
        if (work->report->is_detailed && (entry->note || entry->source))
            list_add(work->memory, &notes,
                     arena_printf(work->memory, "%s: %s%sSources: %s", entry->device.id,
                                  entry->note ? entry->note : "", entry->note ? " " : "",
                                  entry->source ? entry->source : "none"));
    }
    put_texts(work->root, "notes", &notes);
    if (devices->count == 0)
        list_add(work->memory, &work->warnings,
                 wants_catalogue ? "No data directory has a device file."
                                 : "No device plugin sees a device; fwplan plugins says why.");
    return FWPLAN_OK;
}

static const char *reason_of(arena *memory, const plugin *listed)
{
    list seen = {0};
    fwplan_error why;
    if (listed->status == PLUGIN_LOADED && listed->file->kind == FWPLAN_PLUGIN_DEVICE &&
        ask_device_plugin(memory, listed, &seen, &why))
        return arena_printf(memory, "it sees no device: %s", why.message);
    return listed->reason;
}

static void list_plugin(inquiry *work, const plugin *listed, node *rows, list *notes)
{
    static const char *const statuses[] = {[PLUGIN_LOADED] = "loaded",
                                           [PLUGIN_DISABLED] = "disabled",
                                           [PLUGIN_SHADOWED] = "shadowed",
                                           [PLUGIN_REFUSED] = "refused"};
    arena *memory = work->memory;
    const plugin_file *file = listed->file;
    const char *reason = reason_of(memory, listed);
    node *row = put_object(rows, NULL);
    shown(put_text(row, "name", file->name), "Plugin", NULL);
    shown(put_text(row, "kind", plugin_kind_name(file->kind)), "kind", NULL);
    shown(put_text(row, "version", listed->version), "version", NULL);
    shown(put_text(row, "abi", listed->abi), "ABI", NULL);
    shown(put_text(row, "status", statuses[listed->status]), "status", NULL);
    shown(put_text(row, "summary", listed->summary), "what for", NULL);
    put_text(row, "path", file->path);
    put_text(row, "reason", reason);
    if (reason)
        list_add(
            memory, notes,
            arena_printf(memory, "%s is %s: %s.", file->path, statuses[listed->status], reason));
    else
        list_add_once(memory, notes,
                      arena_printf(memory, "Loaded from %s", parent_directory(memory, file->path)));
}

fwplan_status answer_plugins(inquiry *work, fwplan_error *error)
{
    /* Kind 0 has the files whose names give none. */
    static const uint32_t kinds[] = {FWPLAN_PLUGIN_DEVICE, FWPLAN_PLUGIN_ESTIMATOR,
                                     FWPLAN_PLUGIN_SOURCE, 0};
    const fwplan_session *session = work->session;
    node *rows = shown(put_list(work->root, "plugins"), "", NULL);
    list notes = {0};
    fwplan_status status = FWPLAN_OK;
    for (size_t k = 0; !status && k < COUNT_OF(kinds); k++) {
        const bool is_open = kinds[k] == FWPLAN_PLUGIN_ESTIMATOR;
        list plugins = session->estimators;
        if (!is_open)
            status = load_plugins(work->memory, &session->host, kinds[k], &plugins, error);
        for (size_t i = 0; !status && i < plugins.count; i++)
            list_plugin(work, plugins.items[i], rows, &notes);
        if (!is_open)
            unload_plugins(&plugins);
    }
    put_texts(work->root, "notes", &notes);
    if (!first_child(rows))
        list_add(work->memory, &work->warnings, "No plugin file was found.");
    if (session->composition)
        list_add(work->memory, &work->warnings,
                 arena_printf(work->memory, "Nothing can be planned: %s.",
                              session->composition_error.message));
    return status;
}
