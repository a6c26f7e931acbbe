/* The lora estimator's choices and simple rules. test_accuracy.c holds it to traced steps. */
#include "support/score.h"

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
    plan(TUNE " --device h100 --method qlora");
    assert_near(real_of("finetune.memory.weight_bytes"),
                2 * (tables + norms) + (8030261248 - tables - norms) * 4.127 / 8 + 4 * adapters,
                1e-4);
    assert_has(dump_of("basis"),
               "\"finetune.memory.peak_bytes\":{\"basis\":\"rule-of-thumb\",\"error\":null}");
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
              "--global-batch 10 "
              "--seq-len 1000 --tokens 1B --peak-tflops 100 --mfu 0.5 --price 2");
    const double seconds_per_token = 6 * 8030261248.0 / 50e12;
    assert_int_equal(count_of("finetune.accumulation_steps"), 3);
    assert_near(real_of("finetune.step_seconds"), 3 * 2 * 1000 * seconds_per_token, 1e-12);
    assert_near(real_of("finetune.hours"), 1e9 * seconds_per_token / 3600 / 2, 1e-12);
    assert_near(real_of("finetune.usd"), 1e9 * seconds_per_token / 3600 * 2, 1e-12);
}

/* Worked by hand from the rule in docs/formulas.md. */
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
    plan(TUNE " --device 4090 --method full --micro-batch 8");
    assert_string_equal(advised_flags("finetune", 0), "--micro-batch 1 --method lora");
    plan("kimi-k2 --task finetune --device h100");
    assert_string_equal(advised_flags("finetune", length_of("finetune.advice") - 1),
                        "--gpus 32 --device b200");
}

TEST(what_cannot_be_honoured_is_a_warning)
{
    plan(TUNE
         " --device h100 --gpus 8 --micro-batch 4 --global-batch 8 --method full --lora-rank 4");
    assert_has(dump_of("warnings"), "a fine-tuning step has 32 sequences");
    assert_has(dump_of("warnings"), "the --lora options are moot");
}

TEST(fine_tuning_peaks_follow_traced_steps)
{
    assert_quoted("finetune.memory.peak_bytes", score_file("finetune_traces.tsv", 0.07));
}

TEST(fine_tuning_stays_near_published_runs)
{
    score_file("finetune_runs.tsv", 0.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_method_left_open_is_the_least_lossy_that_fits),
        RUN(asking_for_a_rank_or_bits_is_asking_for_adapters),
        RUN(targets_pick_modules_by_their_last_names),
        RUN(four_bits_shrink_the_layers_and_not_the_tables),
        RUN(each_stage_of_sharding_divides_one_more_thing),
        RUN(time_and_cost_follow_the_passes),
        RUN(the_rule_of_thumb_batch),
        RUN(advice_starts_with_what_costs_nothing_in_quality),
        RUN(what_cannot_be_honoured_is_a_warning),
        RUN(fine_tuning_peaks_follow_traced_steps),
        RUN(fine_tuning_stays_near_published_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
