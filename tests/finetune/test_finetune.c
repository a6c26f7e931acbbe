/* The lora estimator's choices, its simple rules and its advice. */
#include "checkpoint/writers.h"
#include "support/support.h"

#include <stdlib.h>

#define TUNE "llama-3.1-8b --task finetune"

TEST(the_method_left_open_is_the_least_lossy_that_fits)
{
    static const struct {
        const char *memory, *method;
        bool checkpointing;
    } cases[] = {{"66GiB", "full", false},
                 {"48GiB", "lora", false},
                 {"24GiB", "lora", true},
                 {"16GiB", "qlora", true}};
    EACH(each, cases) {
        plan(TUNE " --device h100 --device-memory %s", each->memory);
        assert_true(is_true("finetune.fits"));
        assert_string_equal(text_of("settings.method"), each->method);
        assert_int_equal(is_true("settings.checkpointing"), each->checkpointing);
    }
}

TEST(asking_for_a_rank_or_bits_is_asking_for_adapters)
{
    plan(TUNE " --device b200 --lora-rank 8");
    assert_string_equal(text_of("settings.method"), "lora");
    plan(TUNE " --device b200 --quantization 4bit");
    assert_string_equal(text_of("settings.method"), "qlora");
    assert_refused(TUNE " --device b200 --method full --quantization 8bit", "freezes the weights");
    assert_refused(TUNE " --device b200 --method qlora --quantization none",
                   "contradicts --method qlora");
}

TEST(targets_pick_modules_by_their_last_names)
{
    plan(TUNE " --device h100 --lora-rank 8 --lora-targets 'q_proj, self_attn.v_proj,q_proj'");
    assert_int_equal(count_of("finetune.trainable_parameters"), 32 * 8 * (2 * 4096 + 4096 + 1024));
    assert_refused(TUNE " --device h100 --lora-targets q_proj,proj", "names \"proj\"");
    assert_has(ran.err, "use some of q_proj, k_proj");
}

TEST(four_bits_shrink_the_layers_and_not_the_tables)
{
    const double tables = 2.0 * 128256 * 4096, norms = 65 * 4096, adapters = 41943040;
    const double rest = (8030261248 - tables - norms) * 4.127 / 8 + 4 * adapters;
    plan(TUNE " --device h100 --method qlora --upcast off");
    assert_near(real_of("finetune.memory.weight_bytes"), 2 * (tables + norms) + rest, 1e-4);
    plan(TUNE " --device h100 --method qlora");
    assert_near(real_of("finetune.memory.weight_bytes"), 4 * (tables + norms) + rest, 1e-4);
    plan(TUNE " --device h100 --method qlora --gpus 2 --sharding fsdp");
    assert_false(is_true("settings.upcast"));
}

TEST(what_was_not_traced_is_a_rule_of_thumb)
{
    static const char *const plans[] = {"llama-3.1-8b --compile on",
                                        "llama-3.1-8b --offload all",
                                        "qwen3-next-80b-a3b",
                                        "nemotron-3-nano-30b-a3b",
                                        "bert-base-uncased",
                                        "t5-small",
                                        "whisper-small",
                                        "llama-3.2-11b-vision",
                                        "gemma-4-26b-a4b"};
    EACH(each, plans) {
        plan("%s --task finetune --device h100 --method lora --lora-dropout 0.1 --attention eager "
             "--precision bf16-mixed",
             *each);
        assert_true(count_of("finetune.memory.activation_bytes") > 0);
        assert_has(dump_of("basis"),
                   "\"finetune.memory.peak_bytes\":{\"basis\":\"rule-of-thumb\",\"error\":null,");
    }
}

TEST(a_model_without_a_vocabulary_is_a_warning)
{
    write_safetensors("vit.safetensors", 2, LLAMA_LAYERS);
    plan("vit.safetensors --task finetune --device h100");
    assert_has(dump_of("warnings"), "not text, whose activations are not modelled");
    plan("llava-1.5-7b --task finetune --device h100");
    assert_int_equal(length_of("warnings"), 0);
}

/* DeepSpeed keeps fp32 weights, gradients and two moments there, and one 16-bit buffer. */
TEST(offloading_moves_bytes_to_the_host)
{
    const double parameters = 8030261248;
    plan(TUNE " --device h100 --method full --offload optimizer");
    assert_string_equal(text_of("settings.sharding"), "zero2");
    assert_int_equal(count_of("finetune.memory.optimizer_bytes"), 0);
    assert_near(real_of("finetune.memory.weight_bytes"), 2 * parameters, 0);
    assert_near(real_of("finetune.memory.host_bytes"), 18 * parameters + 2.0 * 128256 * 4096, 0);
    plan(TUNE " --device h100 --method full --offload all --sharding zero3 --nodes 2");
    assert_int_equal(count_of("finetune.memory.weight_bytes"), 0);
    assert_near(real_of("finetune.memory.host_bytes"), 20 * parameters / 2, 0);
    plan(TUNE " --device h100 --offload optimizer --sharding fsdp --gpus 2");
    assert_has(dump_of("warnings"), "needs --sharding zero1, zero2 or zero3");
}

TEST(each_stage_of_sharding_divides_one_more_thing)
{
    const double parameters = 8030261248;
    static const struct {
        const char *sharding;
        double weights, gradients, optimizer;
    } cases[] = {{"none", 2, 2, 4},
                 {"zero1", 2, 2, 1.5},
                 {"zero2", 2, 0.25, 1.5},
                 {"zero3", 0.25, 0.25, 1.5},
                 {"fsdp", 0.25, 0.25, 0.5}};
    EACH(each, cases) {
        plan(TUNE " --device h100 --method full --gpus 8 --sharding %s", each->sharding);
        assert_near(real_of("finetune.memory.weight_bytes"), each->weights * parameters, 0);
        assert_near(real_of("finetune.memory.gradient_bytes"), each->gradients * parameters, 0);
        assert_near(real_of("finetune.memory.optimizer_bytes"), each->optimizer * parameters, 0);
    }
}

TEST(time_and_cost_follow_the_passes)
{
    plan(TUNE " --device h100 --method lora --checkpointing on --gpus 2 --micro-batch 2 "
              "--global-batch 10 --seq-len 1000 --tokens 1B --peak-tflops 1 --mfu 0.5 --price 2");

    /* Three passes through the layers, two through the head, and four through the adapters and half
     * of the scores. */
    const double head = 128256.0 * 4096, layers = 8030261248 - 2 * head;
    const double flops = 6 * layers + 4 * head + 4 * (2 * 41943040.0 + 32 * 500 * 4 * 4096);
    const double seconds_per_token = flops / 0.5e12;
    assert_int_equal(count_of("finetune.accumulation_steps"), 3);
    assert_near(real_of("finetune.step_seconds"), 3 * 2 * 1000 * seconds_per_token, 0.01);
    assert_near(real_of("finetune.tokens_per_second"), 2 / seconds_per_token, 0.01);
    assert_near(real_of("finetune.hours"), 1e9 * seconds_per_token / 3600 / 2, 0.01);
    assert_near(real_of("finetune.usd"), 1e9 * seconds_per_token / 3600 * 2, 0.01);
}

TEST(sharding_over_pcie_costs_what_it_did_in_published_runs)
{
    /* Seconds for 1,024 sequences, from AnswerDotAI/fsdp_qlora:benchmarks_03_2024.md. */
    static const struct {
        const char *flags;
        double seconds;
    } runs[] = {{"--sharding none --micro-batch 4", 437},
                {"--sharding fsdp --micro-batch 6", 481},
                {"--sharding fsdp --micro-batch 10 --offload all", 482}};
    EACH(run, runs) {
        plan("llama-2-7b --task finetune --device 4090 --gpus 2 --method lora --lora-rank 64 "
             "--checkpointing on --tokens 2097152 --mfu 0.65 %s",
             run->flags);
        assert_near(3600 * real_of("finetune.hours"), run->seconds, 0.03);
    }
}

TEST(whatever_saves_memory_costs_time)
{
    static const char *const changes[] = {"--checkpointing on", "--quantization 4bit",
                                          "--micro-batch 1", "--sharding fsdp",
                                          "--sharding zero3 --offload all"};
    static const char base[] = TUNE " --device 4090 --method lora --gpus 4 --micro-batch 4 "
                                    "--seq-len 512 --checkpointing off --sharding none";
    plan("%s", base);
    const double rate = real_of("finetune.tokens_per_second");
    const uint64_t weights = count_of("finetune.memory.weight_bytes");
    const uint64_t activations = count_of("finetune.memory.activation_bytes");
    EACH(each, changes) {
        plan("%s %s", base, *each);
        assert_true(real_of("finetune.tokens_per_second") < rate);
        assert_true(count_of("finetune.memory.weight_bytes") < weights ||
                    count_of("finetune.memory.activation_bytes") < activations);
    }
}

/* Worked by hand from the rule in docs/contributors/memory.md. */
TEST(the_rule_of_thumb_batch)
{
    static const struct {
        const char *flags;
        uint64_t batch;
    } cases[] = {
        {"--params 7B --device-memory 24GiB --seq-len 512", 4},
        {"--params 7B --device-memory 24GiB --seq-len 512 --method lora", 4},
        {"--params 7B --device-memory 24GiB --seq-len 512 --quantization none", 2},
        {"--params 7B --device-memory 24GiB --seq-len 512 --quantization none --lora-rank 128", 1},
        {"--params 13B --device-memory 48GiB --seq-len 256 --quantization 8bit", 8},
        {"--params 1B --device-memory 80GiB --seq-len 128", 32},
        {"--params 70B --device-memory 16GiB", 1},
        {"--params 1B --device-memory 80GiB --seq-len 128 --device cpu:0", 1}};
    EACH(each, cases) {
        plan("--task finetune --device h100 %s", each->flags);
        assert_int_equal(count_of("finetune.rule_of_thumb.micro_batch"), each->batch);
    }
}

TEST(advice_starts_with_what_costs_nothing_in_quality)
{
    plan(TUNE " --device 4090 --method lora --micro-batch 8");
    assert_string_equal(advised_flags("finetune", 0), "--micro-batch 1");
    plan(TUNE " --device 4090 --method lora --micro-batch 8 --checkpointing off --seq-len 4k");
    assert_string_equal(advised_flags("finetune", 0),
                        "--micro-batch 1 --checkpointing on --loss chunked");
    plan(TUNE " --device 4090 --device-memory 31GiB --method full --micro-batch 8");
    assert_string_equal(advised_flags("finetune", 0), "--micro-batch 1 --offload optimizer");
    plan("deepseek-v3 --task finetune --device h100");
    assert_string_equal(advised_flags("finetune", 0), "--offload all --method lora");
    assert_string_equal(advised_flags("finetune", 1), "--gpus 32 --sharding zero3");
    plan("kimi-k2 --task finetune --device h100");
    assert_string_equal(advised_flags("finetune", length_of("finetune.advice") - 1),
                        "--gpus 256 --device b200");
}

TEST(a_search_passes_over_ties)
{
    /* With adapters, DDP and ZeRO-2 run at much the same speed. */
    plan("search " TUNE " --method lora --device 2xh100 --top 4");
    for (size_t i = 1; i < 4; i++) {
        const double time = json_object_get_double(json_at("search.results.%zu.time", i));
        const double before = json_object_get_double(json_at("search.results.%zu.time", i - 1));
        const uint64_t bytes =
            json_object_get_uint64(json_at("search.results.%zu.finetune.required_bytes", i));
        const uint64_t more =
            json_object_get_uint64(json_at("search.results.%zu.finetune.required_bytes", i - 1));
        assert_true(time <= before);
        assert_true(time < 0.98 * before || bytes < more / 5 * 4);
        assert_true(json_object_get_uint64(json_at("search.results.%zu.finetune.max_seq_len", i)) >=
                    2048);
    }
    plan("search " TUNE " --method lora --device 2xh100 --top 1000");
    assert_int_equal(length_of("search.results"), count_of("search.fitting"));
}

TEST(a_search_shards_and_offloads_only_where_that_is_of_use)
{
#define SEARCH "fwplan search " TUNE " --method lora --micro-batch 1 --checkpointing on --gpus 1"
    must(SEARCH " --device h100");
    assert_has(ran.out, "2 of the 2 plans");
    assert_has(ran.out, "--offload none --sharding none");
    assert_lacks(ran.out, "--offload none --sharding zero");
    must(SEARCH " --device cpu:0 --device-memory 64GiB");
    assert_lacks(ran.out, "--sharding zero");
    plan(TUNE " --device cpu:0 --offload all");
    assert_has(dump_of("warnings"), "shares the host's memory");
}

TEST(what_cannot_be_honoured_is_a_warning)
{
    plan(TUNE
         " --device h100 --gpus 8 --micro-batch 4 --global-batch 8 --method full --lora-rank 4");
    assert_has(dump_of("warnings"), "a fine-tuning step has 32 sequences");
    assert_has(dump_of("warnings"), "the --lora options are moot");
}

/* tests/oracles/finetune_emit.py runs such scripts. */
TEST(the_emitted_script_has_the_settings_of_the_plan)
{
    must("fwplan llama-3.1-8b --device h100 --method qlora --lora-targets 'q_proj, v_proj' "
         "--lora-dropout 0.05 --micro-batch 2 --global-batch 16 --optimizer adamw-8bit "
         "--emit transformers > a.py && python3 -m py_compile a.py && cat a.py");
    static const char *const lines[] = {"default=\"meta-llama/Llama-3.1-8B\"",
                                        "per_device_train_batch_size=2,",
                                        "gradient_accumulation_steps=8,",
                                        "optim=\"adamw_bnb_8bit\",",
                                        "bf16=True,",
                                        "load_in_4bit=True,",
                                        "prepare_model_for_kbit_training(",
                                        "lora_dropout=0.05,",
                                        "targets = [\"q_proj\", \"v_proj\"]"};
    EACH(line, lines)
        assert_has(ran.out, *line);
    must("fwplan --params 7B --device h100 --method full --gpus 16 --sharding zero3 --offload all "
         "--loss chunked --emit transformers > b.py && python3 -m py_compile b.py && cat b.py");
    assert_has(ran.out, "--nnodes 2 --nproc-per-node 8");
    assert_has(ran.out, "\"stage\": 3,");
    assert_has(ran.out, "\"offload_param\"");
    assert_has(ran.out, "required=True");
    assert_lacks(ran.out, "peft");
}

TEST(what_transformers_cannot_run_is_not_emitted)
{
#define EMIT " --device h100 --emit transformers"
    assert_refused("t5-small" EMIT, "a decoder that predicts text");
    assert_refused("qwen3-8b --precision fp8" EMIT, "is no setting of transformers");
    assert_refused("qwen3-8b --precision fp32 --attention flash" EMIT, "has no kernel");
    assert_refused("qwen3-8b --offload all --sharding zero2" EMIT,
                   "needs --sharding zero3, fsdp or fsdp1");
    assert_refused("qwen3-8b --offload all --optimizer adamw-8bit" EMIT, "cannot be offloaded");
    assert_refused("qwen3-8b --quantization 8bit --gpus 2 --sharding fsdp" EMIT,
                   "cannot be sharded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_method_left_open_is_the_least_lossy_that_fits),
        RUN(asking_for_a_rank_or_bits_is_asking_for_adapters),
        RUN(targets_pick_modules_by_their_last_names),
        RUN(four_bits_shrink_the_layers_and_not_the_tables),
        RUN(what_was_not_traced_is_a_rule_of_thumb),
        RUN(a_model_without_a_vocabulary_is_a_warning),
        RUN(offloading_moves_bytes_to_the_host),
        RUN(each_stage_of_sharding_divides_one_more_thing),
        RUN(time_and_cost_follow_the_passes),
        RUN(sharding_over_pcie_costs_what_it_did_in_published_runs),
        RUN(whatever_saves_memory_costs_time),
        RUN(the_rule_of_thumb_batch),
        RUN(advice_starts_with_what_costs_nothing_in_quality),
        RUN(a_search_passes_over_ties),
        RUN(a_search_shards_and_offloads_only_where_that_is_of_use),
        RUN(what_cannot_be_honoured_is_a_warning),
        RUN(the_emitted_script_has_the_settings_of_the_plan),
        RUN(what_transformers_cannot_run_is_not_emitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
