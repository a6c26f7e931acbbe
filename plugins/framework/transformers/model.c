#include "transformers/script.h"

#include "kit/model_survey.h"
#include "kit/names.h"
#include "kit/number.h"

#include <inttypes.h>

static const char every_linear_module[] =
    "targets += [\n"
    "    name\n"
    "    for name, module in model.named_modules()\n"
    "    if isinstance(module, (torch.nn.Linear, transformers.Conv1D))\n"
    "    and module is not model.get_output_embeddings()\n"
    "]\n";

static const char *compute_type(const fwplan_task_plan *plan)
{
    if (is_planned(plan, "precision", "fp32"))
        return "torch.float32";
    return is_fp16(plan) ? "torch.float16" : "torch.bfloat16";
}

static const char *stored_type(const fwplan_task_plan *plan)
{
    return planned_figure(plan, "types.fp32_weights") ? "torch.float32" : compute_type(plan);
}

static bool is_quantised(const fwplan_task_plan *plan)
{
    return !is_planned(plan, "quantization", "none");
}

static const char *spared_module(const fwplan_task_plan *plan)
{
    const fwplan_value name = plan->figure(plan, "script.spared_module", FWPLAN_TEXT);
    return name.state ? name.text : NULL;
}

static bool has_attention(const fwplan_model *model)
{
    for (const fwplan_group *const *group = model->groups; *group; group++)
        if (attends((*group)->mixer))
            return true;
    return false;
}

static void write_quantization(const fwplan_task_plan *plan, fwplan_writer *out)
{
    out->print(out, "    quantization_config=transformers.BitsAndBytesConfig(\n");
    if (spared_module(plan))
        out->print(out, "        llm_int8_skip_modules=[\"lm_head\", \"%s\"],\n",
                   spared_module(plan));
    if (is_planned(plan, "quantization", "8bit"))
        out->print(out, "        load_in_8bit=True,\n");
    else
        out->print(out,
                   "        load_in_4bit=True,\n"
                   "        bnb_4bit_quant_type=\"nf4\",\n"
                   "        bnb_4bit_use_double_quant=True,\n"
                   "        bnb_4bit_compute_dtype=%s,\n",
                   compute_type(plan));

    /* Packed in the type that layers are gathered in, since a cast would garble the bits. */
    if (is_planned(plan, "quantization", "4bit") && shards_weights(plan))
        out->print(out, "        bnb_4bit_quant_storage=%s,\n", compute_type(plan));
    out->print(out, "    ),\n");
}

/* Asked for by name, sdpa is an error in a tower that lacks it. Left out, it is used in each part
 * that has it. */
static void write_attention(const fwplan_task_plan *plan, fwplan_writer *out)
{
    const char *kernel = their_value(plan, "attention", attention_kernels);
    if (has_stack(plan->model, FWPLAN_STACK_TOWER) && is_planned(plan, "attention", "sdpa"))
        out->print(out, "    attn_implementation=None,  # \"%s\", in each part that has it\n",
                   kernel);
    else if (has_attention(plan->model))
        out->print(out, "    attn_implementation=\"%s\",\n", kernel);
}

/* Without a device_map, a model that is being quantised goes whole to each GPU. FSDP takes it from
 * the host a layer at a time. ZeRO-3 allows no device_map. */
static void write_placement(const fwplan_task_plan *plan, fwplan_writer *out)
{
    if (is_fsdp(plan))
        out->print(out, "    device_map={\"\": \"cpu\"},\n");
    else if (!shards_weights(plan))
        out->print(out, "    device_map={\"\": arguments.device},\n");
}

/* The arguments come first, since they tell from_pretrained to shard while it loads. */
void write_model(const fwplan_task_plan *plan, fwplan_writer *out)
{
    const bool upcasts = planned_figure(plan, "types.upcast");
    const bool dequantises = planned_figure(plan, "script.dequantize");
    if (dequantises)
        out->print(out, "config = transformers.AutoConfig.from_pretrained(given.model, **source)\n"
                        "for part in (config, config.get_text_config()):\n"
                        "    if hasattr(part, \"quantization_config\"):\n"
                        "        part.quantization_config[\"dequantize\"] = True\n");
    out->print(out, "model = transformers.%s.from_pretrained(\n    given.model,\n%s    dtype=%s,\n",
               plan->figure(plan, "script.auto_class", FWPLAN_TEXT).text,
               dequantises ? "    config=config,\n" : "",
               upcasts ? compute_type(plan) : stored_type(plan));
    write_attention(plan, out);
    if (is_quantised(plan) && !planned_figure(plan, "script.prequantized"))
        write_quantization(plan, out);
    write_placement(plan, out);
    out->print(out, "    **source,\n)\nmodel.config.get_text_config().use_cache = False\n");
    if (upcasts)
        out->print(out, "model = peft.prepare_model_for_kbit_training(\n"
                        "    model, use_gradient_checkpointing=False\n)\n");
}

/* PEFT takes all-linear only alone, so beside other names the script spells it out. */
static void write_targets(const char *targets, fwplan_writer *out)
{
    arena memory = {0};
    const list names = split(&memory, targets, ", ");
    const bool has_all_linear = name_index("all-linear", list_texts(&names)) >= 0;
    if (has_all_linear && names.count == 1) {
        out->print(out, "targets = \"all-linear\"\n");
    } else {
        const char *separator = "";
        out->print(out, "targets = [");
        for (size_t i = 0; i < names.count; i++) {
            if (same_name(names.items[i], "all-linear") || same_name(names.items[i], "experts"))
                continue;
            out->print(out, "%s", separator);
            out->quoted(out, names.items[i]);
            separator = ", ";
        }
        out->print(out, "]\n%s", has_all_linear ? every_linear_module : "");
    }
    arena_free(&memory);
}

void write_adapters(const fwplan_task_plan *plan, fwplan_writer *out)
{
    const uint64_t rank = planned_count(plan, "lora-rank");
    arena memory = {0};
    write_targets(planned_text(plan, "lora-targets"), out);
    out->print(out,
               "adapters = peft.LoraConfig(\n"
               "    task_type=\"CAUSAL_LM\",\n"
               "    r=%" PRIu64 ",\n"
               "    lora_alpha=%" PRIu64 ",\n"
               "    lora_dropout=%s,\n"
               "    target_modules=targets,\n",
               rank, 2 * rank, exact_real(&memory, plan->value(plan, "lora-dropout").real));
    const list targets = split(&memory, planned_text(plan, "lora-targets"), ", ");
    const list saved = split(&memory, planned_text(plan, "lora-saved-modules"), ", ");
    if (name_index("experts", list_texts(&targets)) >= 0)
        out->print(out,
                   "    target_parameters=[\"experts.gate_up_proj\", \"experts.down_proj\"],\n");
    for (size_t i = 0; i < saved.count; i++) {
        out->print(out, "%s", i ? ", " : "    modules_to_save=[");
        out->quoted(out, saved.items[i]);
        out->print(out, "%s", i + 1 == saved.count ? "],\n" : "");
    }
    arena_free(&memory);
    if (spared_module(plan))
        out->print(out, "    exclude_modules=[\"%s\"],\n", spared_module(plan));
    out->print(out, ")\nmodel = peft.get_peft_model(model, adapters)\n");
}
