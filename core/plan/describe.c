/* A model and a device, as the report gives them. */
#include "plan/inquiry.h"

#include "base/text.h"
#include "model/builder.h"

#include <inttypes.h>

static node *counted(const inquiry *work, node *figure)
{
    if (figure)
        figure->basis = FWPLAN_EXACT;
    temper(work, figure);
    return figure;
}

void describe_model(const inquiry *work, node *to)
{
    static const struct {
        const char *name;
        uint64_t bits;
    } types[] = {{"bf16", 16}, {"fp8", 8}, {"int8", 8}, {"int4", 4}};
    const fwplan_model *model = &work->model;
    put_text(to, "name", model->name);
    shown(put_text(to, "architecture", model->architecture), "Family", NULL);
    shown(put_text(to, "source", model->source), "Read from", NULL);
    put_switch(to, "exact", model->flags & FWPLAN_MODEL_EXACT);

    /* As lengths, which are shown to the last digit. */
    const struct {
        const char *key, *label;
        uint64_t count;
    } counts[] = {{"parameters", "Parameters", model->parameters},
                  {"active_parameters", "Active parameters", model->active_parameters},
                  {"layers", "Layers", model->layers},
                  {"hidden_size", "Hidden size", model->hidden},
                  {"vocabulary", "Vocabulary", model->vocabulary},
                  {"max_context", "Longest context", model->max_context}};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counted(work, shown(put_known_count(to, counts[i].key, FWPLAN_LENGTH, counts[i].count),
                            counts[i].label, NULL));
    shown(put_text(to, "stored_type", model->stored_type), "Stored as", NULL);
    put_known_count(to, "checkpoint_bytes", FWPLAN_BYTES, model->checkpoint_bytes);
    node *sizes = put_object(to, "weight_bytes");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const uint64_t bytes = fwplan_div_up(fwplan_mul(model->parameters, types[i].bits), 8);
        counted(work, shown(put_bytes(sizes, types[i].name, bytes),
                            arena_printf(work->memory, "Weights in %s", types[i].name), NULL));
    }
}

static const char *mixer_in_words(arena *memory, const fwplan_mixer *mixer)
{
    buffer words = {.memory = memory};
    if (mixer->kind == FWPLAN_MIXER_MLA)
        buffer_printf(&words, "MLA, %" PRIu64 " heads, latent of %" PRIu64, mixer->heads,
                      mixer->cached_values);
    else
        buffer_printf(&words, "%" PRIu64 " heads of %" PRIu64 ", %" PRIu64 " KV", mixer->heads,
                      mixer->head_size, mixer->kv_heads);
    if (mixer->window)
        buffer_printf(&words, ", window %" PRIu64, mixer->window);
    return buffer_text(&words);
}

static const char *feed_forward_in_words(arena *memory, const fwplan_feed_forward *block)
{
    const char *kind = block->kind == FWPLAN_FEED_FORWARD_GATED ? "gated" : "plain";
    if (!block->experts)
        return arena_printf(memory, "%s, %" PRIu64, kind, block->width);
    return arena_printf(memory, "%" PRIu64 " of %" PRIu64 " experts of %" PRIu64 "%s",
                        block->experts_per_token, block->experts, block->expert_width,
                        block->width ? arena_printf(memory, ", shared %" PRIu64, block->width)
                                     : "");
}

static void describe_weights(node *parent, const char *label, const fwplan_weight *const *weights)
{
    node *rows = detail(put_list(parent, "weights"), label, NULL);
    for (; *weights; weights++) {
        const fwplan_weight *weight = *weights;
        node *row = put_object(rows, NULL);
        shown(put_text(row, "module", weight->module), "Module", NULL);
        shown(put_count(row, "rows", weight->rows), "rows", NULL);
        shown(put_count(row, "columns", weight->columns), "columns", NULL);
        shown(put_count(row, "copies", weight->copies), "copies", NULL);
        shown(put_count(row, "parameters", fwplan_weight_parameters(weight)), "parameters", NULL);
        shown(put_text(row, "stored_type",
                       weight->flags & FWPLAN_WEIGHT_TIED ? "tied" : weight->stored_type),
              "type", NULL);
    }
}

fwplan_status answer_model(inquiry *work, fwplan_error *error)
{
    if (core_value(work->memory, work->job, OPTION_PRESETS).count)
        return answer_presets(work, error);
    const fwplan_status status = load_model(work, error);
    if (status)
        return status;
    work->report->kind = REPORT_MODEL;
    put_list(work->root, "assumptions");
    node *to = put_object(work->root, "model");
    describe_model(work, to);
    node *groups = shown(put_list(to, "groups"), "Layers", NULL);
    for (size_t i = 0; work->model.groups[i]; i++) {
        const fwplan_group *group = work->model.groups[i];
        node *row = put_object(groups, NULL);
        shown(put_count(row, "group", i), "group", NULL);
        shown(put_count(row, "layers", group->layers), "layers", NULL);
        shown(put_text(row, "mixer", mixer_in_words(work->memory, group->mixer)), "attention",
              NULL);
        shown(
            put_text(row, "feed_forward", feed_forward_in_words(work->memory, group->feed_forward)),
            "feed-forward", NULL);
        shown(put_count(row, "parameters", group->layers * parameters_of(group->weights)),
              "parameters", NULL);
        if (work->report->is_detailed)
            describe_weights(row, "Weights in a layer", group->weights);
    }
    if (work->report->is_detailed)
        describe_weights(to, "Weights outside the layers", work->model.weights);
    return FWPLAN_OK;
}

static const char *memory_basis_of(const device_entry *entry)
{
    if (entry->memory_basis || !entry->plugin)
        return entry->memory_basis ? entry->memory_basis : "device file";
    return entry->device.free_bytes ? "free now" : "driver";
}

void describe_device(node *to, const device_entry *entry)
{
    const fwplan_device *device = &entry->device;
    put_text(to, "id", device->id);
    put_text(to, "name", device->name);
    put_text(to, "type", device->type == FWPLAN_DEVICE_CPU ? "cpu" : "accelerator");
    put_text(to, "vendor", device->vendor);
    put_text(to, "backend", device->backend);
    put_text(to, "architecture", device->architecture);
    put_bytes(to, "memory_bytes", device->memory_bytes);
    put_known_count(to, "free_bytes", FWPLAN_BYTES, device->free_bytes);
    put_text(to, "memory_basis", memory_basis_of(entry));
    put_switch(to, "unified", device->flags & FWPLAN_DEVICE_UNIFIED);
    put_known_count(to, "compute_units", FWPLAN_COUNT, device->compute_units);
    put_text(to, "compute_capability", device->compute_capability);
    put_text(to, "compute_dtype", dtype_name(device->compute_dtype));
    node *dtypes = put_list(to, "dtypes");
    for (uint32_t dtype = 1; dtype_name(dtype); dtype <<= 1)
        if (device->dtypes & dtype)
            put_text(dtypes, NULL, dtype_name(dtype));
    put_text(to, "comm_backend", device->comm_backend);
    put_text(to, "pci_address", device->pci_address);
    put_text(to, "uuid", device->uuid);
    put_text(to, "catalogue_id", entry->catalogue_id);
    put_known_real(to, "peak_tflops", fwplan_device_tflops(device));
    put_known_real(to, "bandwidth_gbps", device->bandwidth_gbps);
    put_known_real(to, "usd_per_hour", device->usd_per_hour);
    put_known_real(to, "usd_low", entry->usd_low);
    put_known_real(to, "usd_high", entry->usd_high);
    put_text(to, "price_date", entry->price_date);
    put_text(to, "source", entry->source);
    put_text(to, "note", entry->note);
}
