/* The kv_cache estimator. */
#include "support/support.h"

#define ON_H100 " --task serve --device h100"
#define LLAMA "llama-3.1-8b" ON_H100

TEST(the_plain_cache)
{
    plan(LLAMA " --context 8k --concurrency 4");
    assert_int_equal(count_of("serve.kv_cache_bytes"), UINT64_C(2) * 32 * 8 * 128 * 8192 * 4 * 2);
    assert_int_equal(count_of("serve.weight_bytes"), 2 * 8030261248);
    plan(LLAMA " --context 8k --concurrency 4 --kv-dtype fp8");
    assert_int_equal(count_of("serve.kv_cache_bytes"), 2 * FWPLAN_GIB);
}

TEST(kv_heads_are_replicated_past_one_a_gpu_and_a_latent_always)
{
    plan(LLAMA " --context 8k --concurrency 1 --tp 8 --pp 2");
    assert_int_equal(count_of("serve.kv_cache_bytes"), FWPLAN_GIB);
    assert_int_equal(count_of("serve.ledger.kv_cache"), FWPLAN_GIB / 16);
    plan(LLAMA " --context 8k --concurrency 1 --tp 16");
    assert_int_equal(count_of("serve.kv_cache_bytes"), 2 * FWPLAN_GIB);
    plan("deepseek-v3 --context 1k --concurrency 1 --tp 8" ON_H100);
    assert_int_equal(count_of("serve.ledger.kv_cache"), UINT64_C(61) * (512 + 64) * 1024 * 2);
}

TEST(gpus_go_to_tp_then_to_as_little_pp_as_fits_then_to_copies)
{
    plan(LLAMA " --gpus 8");
    const uint64_t sequences = count_of("serve.max_concurrency");
    plan(LLAMA " --gpus 16");
    assert_int_equal(count_of("settings.tp"), 8);
    assert_int_equal(count_of("settings.pp"), 1);
    assert_int_equal(count_of("serve.max_concurrency"), 2 * sequences);
    plan("llama-3.1-405b --gpus 32" ON_H100);
    assert_int_equal(count_of("settings.pp"), 2);
    assert_refused(LLAMA " --gpus 6 --tp 4", "--gpus 6 is not a multiple of TP x PP");
    assert_refused(LLAMA " --nodes 2 --pp 3", "--nodes 2 makes 16 GPUs, which is not a multiple");
    assert_refused(LLAMA " --pp 33", "more than the model's 32 layers");
}

TEST(capacity_is_the_room_left_over_one_tokens_cache)
{
    plan(LLAMA " --memory-utilization 0.5 --concurrency 1");
    const uint64_t room = count_of("serve.available_bytes") - count_of("serve.required_bytes") +
                          count_of("serve.ledger.kv_cache");
    assert_int_equal(count_of("serve.ledger.held_back"), count_of("serve.available_bytes") / 2);
    assert_int_equal(count_of("serve.kv_capacity_tokens"), room / 131072);
}

TEST(a_model_that_keeps_nothing_has_no_most_sequences)
{
    write_file("config.json", "{\"model_type\": \"nemotron_h\", \"num_hidden_layers\": 2, "
                              "\"hybrid_override_pattern\": \"--\"}");
    plan("config.json" ON_H100);
    assert_int_equal(count_of("settings.concurrency"), 1);
    assert_has(dump_of("serve"), "\"max_concurrency\":null");
    assert_has(dump_of("assumptions"), "memory sets no limit on sequences");
    assert_lacks(dump_of("assumptions"), "as if the memory were there");
}

TEST(a_context_past_the_models_limit_is_a_warning)
{
    plan("llama-2-7b" ON_H100);
    assert_int_equal(count_of("settings.context"), 4096);
    assert_int_equal(count_of("serve.max_context"), 4096);
    assert_int_equal(length_of("warnings"), 0);
    plan("llama-2-7b --context 8k" ON_H100);
    assert_has(dump_of("warnings"), "past the model's own limit of 4096");
}

TEST(an_open_context_is_the_prompt_and_the_answer)
{
    plan(LLAMA " --input-tokens 1000 --output-tokens 24");
    assert_int_equal(count_of("settings.context"), 1024);
    plan(LLAMA " --input-tokens 1000 --output-tokens 24 --context 2k");
    assert_int_equal(count_of("settings.context"), 2048);
}

TEST(a_misfit_gets_its_shortfall_and_the_ways_out)
{
    plan("llama-3.1-8b --task serve --device 4090 --context 32k --concurrency 3");
    assert_int_equal(count_of("serve.shortfall_bytes"),
                     count_of("serve.required_bytes") - 24564 * FWPLAN_MIB);
    assert_string_equal(advised_flags("serve", 0), "--kv-dtype fp8");
    assert_string_equal(advised_flags("serve", 3), "--concurrency 1");
    assert_string_equal(advised_flags("serve", 5), "--gpus 2");
    assert_string_equal(advised_flags("serve", 6), "--device a40");
    plan("qwen3-32b --task serve --device 4090 --context 32k");
    assert_string_equal(advised_flags("serve", 0), "--kv-dtype fp8 --weights-dtype int4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_plain_cache),
        RUN(kv_heads_are_replicated_past_one_a_gpu_and_a_latent_always),
        RUN(gpus_go_to_tp_then_to_as_little_pp_as_fits_then_to_copies),
        RUN(capacity_is_the_room_left_over_one_tokens_cache),
        RUN(a_model_that_keeps_nothing_has_no_most_sequences),
        RUN(a_context_past_the_models_limit_is_a_warning),
        RUN(an_open_context_is_the_prompt_and_the_answer),
        RUN(a_misfit_gets_its_shortfall_and_the_ways_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
