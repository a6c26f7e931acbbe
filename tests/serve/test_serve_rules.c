/* What the engines refuse is neither planned nor written. */
#include "support/support.h"

#define SERVE " --task serve --device h100"
#define VLLM SERVE " --engine vllm"
#define SGLANG SERVE " --engine sglang"
#define LLAMA_CPP SERVE " --engine llama.cpp"

#define BLOCK_FP8 "{\"quant_method\": \"fp8\", \"weight_block_size\": [128, 128]}"
#define AWQ "{\"quant_method\": \"awq\", \"bits\": 4, \"group_size\": 128}"

static void write_config(const char *members, const char *quantisation)
{
    char text[512];
    snprintf(text, sizeof text, "{%s, \"dtype\": \"bfloat16\", \"quantization_config\": %s}",
             members, quantisation);
    write_file("config.json", text);
}

TEST(vllm_never_gets_float16_for_a_family_that_overflows_in_it)
{
    assert_refused("gemma-2-2b --kv-dtype fp16" VLLM, "does not compute gemma2");
    assert_refused("gpt-oss-20b --kv-dtype fp16" VLLM, "does not compute mxfp4");
    assert_refused("gemma-3-1b --weights-dtype awq --task serve --engine vllm --device t4",
                   "t4 has no bf16");
    plan("gemma-3-1b --task serve --engine vllm --device t4");
    assert_int_equal(count_of("serve.weight_bytes"), 4 * count_of("model.parameters"));
    must("fwplan gemma-3-1b --device t4 --emit vllm");
    assert_has(ran.out, "--dtype float32");
    plan("search gemma-3-1b --task serve --devices t4 --engine vllm");
    assert_has(dump_of("search.results.0.args"), "fp32");
    plan("gemma-3-1b --kv-dtype fp16" SGLANG);
}

TEST(a_checkpoints_own_type_needs_a_kernel_too)
{
    assert_refused("gpt-oss-20b --task serve --engine vllm --device t4", "the checkpoint's mxfp4");
    assert_refused("deepseek-v3 --task serve --engine sglang --device t4", "the checkpoint's fp8");
}

TEST(a_checkpoint_is_planned_only_for_an_engine_that_reads_its_form)
{
    write_config("\"model_type\": \"llama\"", "{\"quant_method\": \"fbgemm_fp8\"}");
    assert_refused("config.json" SGLANG, "does not load a checkpoint in fbgemm_fp8");
    plan("config.json --weights-dtype bf16" SGLANG);
    must("fwplan config.json --device h100 --emit vllm");
    assert_has(ran.out, "--allow-deprecated-quantization");
    plan("config.json" LLAMA_CPP);
    assert_string_equal(text_of("settings.weights_dtype"), "q8_0");
    assert_refused("config.json --weights-dtype stored" LLAMA_CPP, "a checkpoint in fp8");
}

TEST(sglang_is_let_past_the_limit_that_it_assumes)
{
    write_file("config.json", "{\"model_type\": \"mamba2\"}");
    must("fwplan config.json --device h100 --emit sglang");
    assert_has(ran.out, "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1 python3");
}

TEST(a_family_is_refused_or_warned_of_by_the_data)
{
    assert_refused("llama-3.2-11b-vision" VLLM, "does not load the family mllama");
    assert_refused("bge-large-en-v1.5 --pp 2" VLLM, "--pp 2 is not implemented in vllm");
    assert_refused("gpt2 --adapters 2" VLLM, "--adapters 2 is not implemented in vLLM");
    plan("llama-3.2-11b-vision" SGLANG);
    assert_int_equal(length_of("warnings"), 0);
    write_file("config.json",
               "{\"model_type\": \"novel\", \"hidden_size\": 64, \"vocab_size\": 64, "
               "\"num_hidden_layers\": 2, \"num_attention_heads\": 2, \"intermediate_size\": 64}");
    plan("config.json" VLLM);
    assert_has(dump_of("warnings"), "Whether vllm loads the family novel is not known");
}

TEST(tp_never_cuts_a_block_or_a_group)
{
    write_config("\"model_type\": \"llama\", \"intermediate_size\": 11008", BLOCK_FP8);
    assert_refused("config.json --tp 4" VLLM,
                   "width 11008 of mlp.gate_proj into multiples of the 128");
    plan("config.json --gpus 8" VLLM);
    assert_int_equal(count_of("settings.tp"), 2);
    plan("config.json --tp 4" SERVE);
    write_config("\"model_type\": \"llama\", \"intermediate_size\": 11008", AWQ);
    assert_refused("config.json --tp 4" SGLANG, "of mlp.down_proj");
    plan("llama-2-7b --tp 4 --weights-dtype awq" VLLM);
    assert_has(dump_of("warnings"), "2752 inputs on each GPU");
    assert_refused("qwen2.5-14b --tp 5 --set num_key_value_heads=40" VLLM,
                   "does not divide the width 13824");
    assert_refused("llama-3.2-3b --tp 3 --set num_key_value_heads=24 --set intermediate_size=9216 "
                   "--set vocab_size=32000" VLLM,
                   "the vocabulary");
}

/* vllm-project/vllm#17569: a width of 1536 over 8 GPUs is 192. */
TEST(experts_that_tp_would_cut_stay_whole)
{
    write_config(
        "\"model_type\": \"qwen3_moe\", \"moe_intermediate_size\": 1536, \"head_dim\": 128",
        BLOCK_FP8);
    must("fwplan config.json --device h100 --tp 8 --emit vllm");
    assert_has(ran.out, "--enable-expert-parallel");
    must("fwplan config.json --device h100 --tp 8 --emit sglang");
    assert_has(ran.out, "--ep-size 8");
    must("fwplan config.json --device h100 --tp 4 --emit vllm");
    assert_lacks(ran.out, "expert");
    assert_refused("config.json --tp 8 --set num_experts=12" VLLM, "multiples of the 128");
}

TEST(vllm_gets_no_more_sequences_than_it_has_states_for)
{
    /* vLLM logged 856 blocks for this. */
    static const char line[] = "qwen3.5-27b --weights-dtype fp8 --memory-utilization 0.95" VLLM;
    plan("%s", line);
    const uint64_t limit = count_of("serve.server.sequences");
    const uint64_t required = count_of("serve.required_bytes");
    assert_in_range(limit, count_of("serve.max_concurrency"), 856);
    plan("%s --max-sequences %u", line, (unsigned)limit);
    assert_int_equal(count_of("serve.required_bytes"), required);
}

TEST(a_step_of_vllm_holds_a_whole_video)
{
    plan("gemma-4-e2b --task serve --engine vllm --device 4090");
    assert_int_equal(count_of("serve.server.step_tokens"), 32 * (70 + 2 + 6));
}

TEST(sglang_captures_no_larger_graph_than_its_share_leaves_room_for)
{
    must("fwplan qwen3-0.6b --device h100 --context 128 --concurrency 257 --emit sglang");
    assert_lacks(ran.out, "--max-running-requests");
    must("fwplan qwen3-0.6b --device h100 --context 128 --concurrency 3000 --emit sglang");
    assert_has(ran.out, "--max-running-requests 3000 \\\n  --cuda-graph-max-bs-decode 256");
}

TEST(llama_cpp_splits_tensors_only_where_it_can)
{
    assert_refused("deepseek-v2-lite --tp 2" LLAMA_CPP, "for the family deepseek_v2");
    assert_refused("llama-3.1-8b --tp 2 --pp 2" LLAMA_CPP, "by layers or by tensors");
    plan(
        "search deepseek-v2-lite --task serve --devices 4090 --engine llama.cpp --gpus 2 --top 50");
    assert_lacks(dump_of("search.results"), "\"--tp\",\"2\"");
    assert_has(dump_of("search.results"), "\"--pp\",\"2\"");
}

TEST(llama_server_keeps_no_idle_prompts_in_the_memory_that_was_planned)
{
    must("fwplan llama-3.1-8b --device m4-max --emit llama.cpp");
    assert_has(ran.out, "--cache-ram 0 --ctx-checkpoints 0");
    must("fwplan llama-3.1-8b --device 4090 --emit llama.cpp");
    assert_lacks(ran.out, "--cache-ram");
}

TEST(no_line_is_written_for_a_device_that_it_would_not_run_on)
{
    assert_refused("qwen3-8b --device tpu-v5p --emit vllm", "is a device of xla");
    assert_refused("qwen3-8b --device gaudi3 --emit sglang", "is a device of hpu");
    assert_refused("qwen3-8b --task serve --engine llama.cpp --device gaudi3",
                   "does not run on gaudi3");
    plan("qwen3-8b --task serve --engine vllm --device tpu-v5p");
}

TEST(the_cache_has_the_checkpoints_type_unless_the_line_says_otherwise)
{
    write_config("\"model_type\": \"llama\"", "{\"quant_method\": \"modelopt\", \"quant_algo\": "
                                              "\"FP8\", \"kv_cache_quant_algo\": \"FP8\"}");
    plan("config.json --context 1k --concurrency 1" VLLM);
    assert_int_equal(count_of("serve.kv_cache_bytes"), UINT64_C(32) * 2 * 4096 * 1024);
    must("fwplan config.json --device h100 --kv-dtype bf16 --emit vllm");
    assert_has(ran.out, "--kv-cache-dtype bfloat16");
}

TEST(a_rack_of_nvlink_has_the_buffers_of_nvlink)
{
    plan("llama-3.1-8b --tp 2 --task serve --engine vllm --device b200");
    const double runtime = real_of("serve.ledger.runtime");
    plan("llama-3.1-8b --tp 2 --task serve --engine vllm --device gb200");
    assert_near(real_of("serve.ledger.runtime"), runtime, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(vllm_never_gets_float16_for_a_family_that_overflows_in_it),
        RUN(a_checkpoints_own_type_needs_a_kernel_too),
        RUN(a_checkpoint_is_planned_only_for_an_engine_that_reads_its_form),
        RUN(sglang_is_let_past_the_limit_that_it_assumes),
        RUN(a_family_is_refused_or_warned_of_by_the_data),
        RUN(tp_never_cuts_a_block_or_a_group),
        RUN(experts_that_tp_would_cut_stay_whole),
        RUN(vllm_gets_no_more_sequences_than_it_has_states_for),
        RUN(a_step_of_vllm_holds_a_whole_video),
        RUN(sglang_captures_no_larger_graph_than_its_share_leaves_room_for),
        RUN(llama_cpp_splits_tensors_only_where_it_can),
        RUN(llama_server_keeps_no_idle_prompts_in_the_memory_that_was_planned),
        RUN(no_line_is_written_for_a_device_that_it_would_not_run_on),
        RUN(the_cache_has_the_checkpoints_type_unless_the_line_says_otherwise),
        RUN(a_rack_of_nvlink_has_the_buffers_of_nvlink),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
