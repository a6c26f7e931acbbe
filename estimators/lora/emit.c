/* --emit transformers: the plan as a Python script for Trainer. */
#include "lora/lora.h"

#include "common/survey.h"

#include <inttypes.h>

static const char introduction[] =
    "Without DATA, it takes three steps on random tokens and prints the peak memory.\n"
    "With a text file, it trains on that for an epoch and saves the result in ./finetuned.\n"
    "\"\"\"\n\n"
    "import argparse\n"
    "from pathlib import Path\n\n";

static const char training[] =
    "\nif given.data:\n"
    "    tokenizer = transformers.AutoTokenizer.from_pretrained(given.model)\n"
    "    text = given.data.read_text(encoding=\"utf-8-sig\")\n"
    "    tokens = torch.tensor(tokenizer(text)[\"input_ids\"])\n"
    "else:\n"
    "    vocabulary = model.config.get_text_config().vocab_size\n"
    "    tokens = torch.randint(vocabulary, (3 * STEP_SEQUENCES * SEQ_LEN,))\n"
    "rows = [row for row in tokens.split(SEQ_LEN) if len(row) == SEQ_LEN]\n"
    "if not rows:\n"
    "    parser.error(f\"{given.data} has fewer than {SEQ_LEN} tokens\")\n"
    "dataset = [{\"input_ids\": row, \"labels\": row} for row in rows]\n\n"
    "trainer = transformers.Trainer(model, arguments, train_dataset=dataset)\n"
    "trainer.train()\n"
    "if given.data:\n"
    "    trainer.save_model()\n"
    "if torch.cuda.is_available():\n"
    "    print(f\"peak: {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB\")\n";

static fwplan_status check(const step *run, fwplan_error *error)
{
    const fwplan_model *model = run->where->scene.model;
    if (!is_text_decoder(model))
        return fwplan_refuse(error, "emit",
                             "writes a script for a decoder that predicts text, which %s is not",
                             model->name);
    return check_runnable(&run->plan, error);
}

static bool is_fp16(const recipe *plan)
{
    return plan->precision == PRECISION_FP16 || plan->precision == PRECISION_FP16_MIXED;
}

static const char *type_name(const recipe *plan, int width)
{
    return width == FP32_BYTES ? "torch.float32"
           : is_fp16(plan)     ? "torch.float16"
                               : "torch.bfloat16";
}

static void write_usage(const step *run, fwplan_writer *out)
{
    const recipe *plan = &run->plan;
    const uint64_t per_node = fwplan_max(run->where->scene.device->devices_per_node, 1);
    out->print(out,
               "\"\"\"Fine-tuning as fwplan planned it, with a peak of %.1f GiB of tensors.\n\n",
               (double)peak_of(run, plan->micro_batch, plan->seq_len).total / (double)FWPLAN_GIB);
    if (plan->gpus > per_node)
        out->print(out,
                   "    torchrun --nnodes %" PRIu64 " --nproc-per-node %" PRIu64
                   " --rdzv-backend c10d --rdzv-endpoint HOST \\\n       ",
                   fwplan_div_up(plan->gpus, per_node), per_node);
    else if (plan->gpus > 1 || plan->sharding != SHARDING_NONE)
        out->print(out, "    torchrun --nproc-per-node %" PRIu64, plan->gpus);
    else
        out->print(out, "    CUDA_VISIBLE_DEVICES=0 python");
    out->print(out, " train.py %s [DATA]\n\n%s",
               run->where->scene.model->location ? "[--model MODEL]" : "--model MODEL",
               introduction);
    out->print(out, "%simport torch\nimport transformers\n", plan->is_full ? "" : "import peft\n");

    out->print(
        out, "\nSEQ_LEN = %" PRIu64 "\nSTEP_SEQUENCES = %" PRIu64 "\n\n", plan->seq_len,
        fwplan_mul(accumulation_steps(plan, plan->micro_batch), plan->micro_batch * plan->gpus));
    out->print(out, "parser = argparse.ArgumentParser()\nparser.add_argument(\"--model\", ");
    if (run->where->scene.model->location) {
        out->print(out, "default=");
        out->quoted(out, run->where->scene.model->location);
    } else {
        out->print(out, "required=True");
    }
    out->print(out, ")\nparser.add_argument(\"data\", nargs=\"?\", type=Path)\n"
                    "given = parser.parse_args()\n\n");
}

static void write_deepspeed(const recipe *plan, fwplan_writer *out)
{
    static const char *const on_host = "{\"device\": \"cpu\", \"pin_memory\": True}";
    out->print(out, "    deepspeed={\n"
                    "        \"train_micro_batch_size_per_gpu\": \"auto\",\n"
                    "        \"gradient_accumulation_steps\": \"auto\",\n"
                    "        \"gradient_clipping\": \"auto\",\n"
                    "        \"bf16\": {\"enabled\": \"auto\"},\n"
                    "        \"fp16\": {\"enabled\": \"auto\"},\n"
                    "        \"zero_allow_untested_optimizer\": True,\n");
    if (plan->offload != OFFLOAD_NONE)
        out->print(out, plan->optimizer <= OPTIMIZER_ADAMW_FOREACH
                            ? "        \"optimizer\": {\"type\": \"AdamW\", \"params\": {\"lr\": "
                              "\"auto\", \"weight_decay\": \"auto\"}},\n"
                            : "        \"zero_force_ds_cpu_optimizer\": False,\n");
    out->print(out,
               "        \"zero_optimization\": {\n"
               "            \"stage\": %d,\n"
               "            \"reduce_bucket_size\": \"auto\",\n",
               1 + (int)(plan->sharding - SHARDING_ZERO1));
    if (plan->sharding == SHARDING_ZERO3)
        out->print(out, "            \"stage3_prefetch_bucket_size\": \"auto\",\n"
                        "            \"stage3_gather_16bit_weights_on_model_save\": True,\n");
    if (plan->offload != OFFLOAD_NONE)
        out->print(out, "            \"offload_optimizer\": %s,\n", on_host);
    if (plan->offload == OFFLOAD_ALL)
        out->print(out, "            \"offload_param\": %s,\n", on_host);
    out->print(out, "        },\n    },\n");
}

/* Trainer's adamw_torch takes the foreach kernels on a GPU. */
static void write_arguments(const recipe *plan, fwplan_writer *out)
{
    static const char *const optimizers[] = {[OPTIMIZER_ADAMW] = "adamw_torch_fused",
                                             [OPTIMIZER_ADAMW_FOREACH] = "adamw_torch",
                                             [OPTIMIZER_ADAMW_8BIT] = "adamw_bnb_8bit",
                                             [OPTIMIZER_ADAFACTOR] = "adafactor",
                                             [OPTIMIZER_SGD] = "sgd"};
    out->print(out,
               "arguments = transformers.TrainingArguments(\n"
               "    output_dir=\"finetuned\",\n"
               "    num_train_epochs=1,\n"
               "    save_strategy=\"no\",\n"
               "    use_cpu=not torch.accelerator.is_available(),\n"
               "    per_device_train_batch_size=%" PRIu64 ",\n"
               "    gradient_accumulation_steps=%" PRIu64 ",\n"
               "    optim=\"%s\",\n",
               plan->micro_batch, accumulation_steps(plan, plan->micro_batch),
               optimizers[plan->optimizer]);
    if (plan->has_autocast || (is_deepspeed(plan) && plan->compute_width < FP32_BYTES))
        out->print(out, "    %s=True,\n", is_fp16(plan) ? "fp16" : "bf16");
    if (plan->checkpointing)
        out->print(out, "    gradient_checkpointing=True,\n"
                        "    gradient_checkpointing_kwargs={\"use_reentrant\": False},\n");
    if (plan->loss == LOSS_CHUNKED)
        out->print(
            out,
            "    use_liger_kernel=True,\n"
            "    liger_kernel_config={\n"
            "        \"fused_linear_cross_entropy\": True,\n"
            "        **dict.fromkeys((\"rope\", \"rms_norm\", \"swiglu\", \"geglu\"), False),\n"
            "    },\n");
    if (plan->gpus > 1 && plan->sharding == SHARDING_NONE)
        out->print(out, "    ddp_find_unused_parameters=False,\n");
    if (plan->sharding == SHARDING_FSDP)
        out->print(out,
                   "    fsdp=True,\n"
                   "    fsdp_config={\"version\": 2, \"cpu_offload\": %s},\n"
                   "    accelerator_config={\"gradient_accumulation_kwargs\": "
                   "{\"sync_each_batch\": True}},\n",
                   plan->offload == OFFLOAD_ALL ? "True" : "False");
    if (is_deepspeed(plan))
        write_deepspeed(plan, out);
    out->print(out, ")\n");
}

static void write_quantization(const recipe *plan, fwplan_writer *out)
{
    out->print(out, "    quantization_config=transformers.BitsAndBytesConfig(\n");
    if (plan->quantization == QUANTIZATION_8BIT)
        out->print(out, "        load_in_8bit=True,\n");
    else
        out->print(out,
                   "        load_in_4bit=True,\n"
                   "        bnb_4bit_quant_type=\"nf4\",\n"
                   "        bnb_4bit_use_double_quant=True,\n"
                   "        bnb_4bit_compute_dtype=%s,\n",
                   type_name(plan, plan->compute_width));
    if (plan->quantization == QUANTIZATION_4BIT && plan->sharding >= SHARDING_ZERO3)
        out->print(out, "        bnb_4bit_quant_storage=%s,\n",
                   type_name(plan, plan->stored_width));
    out->print(out, "    ),\n");
    if (plan->sharding < SHARDING_ZERO3)
        out->print(out, "    device_map={\"\": arguments.device},\n");
}

/* The arguments come first, since they tell from_pretrained to shard while it loads. */
static void write_model(const step *run, fwplan_writer *out)
{
    static const char *const kernels[] = {[ATTENTION_SDPA] = "sdpa",
                                          [ATTENTION_FLASH] = "flash_attention_2",
                                          [ATTENTION_EAGER] = "eager"};
    const recipe *plan = &run->plan;
    out->print(out,
               "model = transformers.%s.from_pretrained(\n"
               "    given.model,\n"
               "    dtype=%s,\n"
               "    attn_implementation=\"%s\",\n",
               has_stack(run->where->scene.model, FWPLAN_STACK_TOWER)
                   ? "AutoModelForImageTextToText"
                   : "AutoModelForCausalLM",
               type_name(plan, plan->upcasts ? plan->compute_width : plan->stored_width),
               kernels[plan->attention]);
    if (plan->quantization != QUANTIZATION_NONE)
        write_quantization(plan, out);
    out->print(out, ")\nmodel.config.get_text_config().use_cache = False\n");
    if (plan->upcasts)
        out->print(out, "model = peft.prepare_model_for_kbit_training(\n"
                        "    model, use_gradient_checkpointing=False\n)\n");
}

static void write_adapters(const recipe *plan, double dropout, fwplan_writer *out)
{
    /* Whole numbers, so that no locale's comma gets into the script. */
    const uint64_t millionths = fwplan_whole(dropout * 1e6);
    out->print(out,
               "adapters = peft.LoraConfig(\n"
               "    task_type=\"CAUSAL_LM\",\n"
               "    r=%" PRIu64 ",\n"
               "    lora_alpha=%" PRIu64 ",\n"
               "    lora_dropout=%" PRIu64 ".%06" PRIu64 ",\n"
               "    target_modules=",
               plan->rank, 2 * plan->rank, millionths / 1000000, millionths % 1000000);
    size_t length;
    const char *rest = plan->targets, *before = "[";
    for (const char *target;
         !is_all_linear(plan->targets) && (target = take_target(&rest, &length)); before = ", ") {
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)length, target);
        out->print(out, "%s", before);
        out->quoted(out, name);
    }
    out->print(out, "%s,\n)\nmodel = peft.get_peft_model(model, adapters)\n",
               is_all_linear(plan->targets) ? "\"all-linear\"" : "]");
}

fwplan_status write_script(const void *prepared, const fwplan_frame *frame, fwplan_writer *writer,
                           fwplan_error *error)
{
    const recipe plan = recipe_of(frame->options);
    const step run = step_of(prepared, &plan);
    const fwplan_status status = check(&run, error);
    if (status)
        return status;
    write_usage(&run, writer);
    write_arguments(&plan, writer);
    write_model(&run, writer);
    if (!plan.is_full)
        write_adapters(&plan, frame->options[LORA_DROPOUT]->real, writer);
    writer->print(writer, "%s", training);
    return FWPLAN_OK;
}
