/* Models from GGUF files. */
#include "writers.h"

static const fwplan_mixer *mixer_of(const fwplan_model *model, size_t layer)
{
    return model->group_of_layer[layer]->mixer;
}

TEST(a_gguf_plans_exactly_in_both_versions)
{
    const uint64_t bytes = write_gguf("m.gguf", 2, GGUF_KEYS("llama") "llama.block_count 2",
                                      GGUF_LLAMA "rope_freqs.weight 0 4");
    for (int version = 2; version <= 3; version++) {
        must("printf '\\%d' | dd of=m.gguf bs=1 seek=4 conv=notrunc status=none", version);
        plan("m.gguf --task serve,finetune --device h100 --context 10 --concurrency 1 "
             "--method lora --lora-rank 2 --lora-targets v_proj");
        assert_true(is_true("model.exact"));
        assert_string_equal(text_of("model.stored_type"), "q8_0");
        assert_int_equal(count_of("model.parameters"), TIED_PARAMETERS);
        assert_int_equal(count_of("model.checkpoint_bytes"), bytes);
        assert_int_equal(count_of("serve.weight_bytes"), bytes - 16);
        assert_int_equal(count_of("serve.kv_cache_bytes"), 2 * 10 * (16 + 16) * 2);
        assert_int_equal(count_of("finetune.trainable_parameters"), 2 * 2 * (16 + 32));
    }
    assert_refused("model m.gguf --set hidden_size=8", "m is read from its tensors");
}

/* Bits a weight, from GGML_QUANT_SIZES in gguf 0.19; q8_1, q2_0 and fp8 from ggml-common.h. */
TEST(every_tensor_type_has_its_size)
{
    static const double bits[] = {
        [0] = 32,      [1] = 16,      [2] = 4.5,     [3] = 5,       [6] = 5.5,     [7] = 6,
        [8] = 8.5,     [9] = 9,       [10] = 2.625,  [11] = 3.4375, [12] = 4.5,    [13] = 5.5,
        [14] = 6.5625, [15] = 9.125,  [16] = 2.0625, [17] = 2.3125, [18] = 3.0625, [19] = 1.5625,
        [20] = 4.5,    [21] = 3.4375, [22] = 2.5625, [23] = 4.25,   [24] = 8,      [25] = 16,
        [26] = 32,     [27] = 64,     [28] = 64,     [29] = 1.75,   [30] = 16,     [34] = 1.6875,
        [35] = 2.0625, [39] = 4.25,   [40] = 4.5,    [41] = 1.125,  [42] = 2.25,   [43] = 8};
    EACH(each, bits) {
        char tensors[64];
        snprintf(tensors, sizeof tensors, "norm.weight 0 1; w.weight %td 2 256", each - bits);
        write_gguf("m.gguf", 0, "", tensors);
        if (*each > 0)
            assert_near((double)model_at("m.gguf")->checkpoint_bytes, 4 + 64 * *each, 0);
    }
}

TEST(windows_and_shared_caches_are_those_of_llama_cpp)
{
    write_gguf("m.gguf", 7,
               GGUF_KEYS("gemma3") "gemma3.block_count 7; gemma3.attention.sliding_window 16",
               GGUF_LLAMA);
    const fwplan_model *model = model_at("m.gguf");
    for (size_t i = 0; i < 7; i++)
        assert_int_equal(mixer_of(model, i)->window, i == 5 ? 0 : 16);

    write_gguf("m.gguf", 4, GGUF_KEYS("llama4") "llama4.block_count 4", GGUF_LLAMA);
    model = model_at("m.gguf");
    assert_int_equal(mixer_of(model, 0)->window, 8192);
    assert_int_equal(mixer_of(model, 0)->flags, FWPLAN_MIXER_CHUNKED);
    assert_int_equal(mixer_of(model, 3)->window, 0);

#define VEGA GGUF_KEYS("vega") "vega.block_count 3; vega.attention.sliding_window 16;"
    write_gguf("m.gguf", 3,
               VEGA
               "vega.attention.sliding_window_pattern 0 1 0; vega.attention.shared_kv_layers 1",
               GGUF_LLAMA);
    model = model_at("m.gguf");
    assert_true(model->flags & FWPLAN_MODEL_EXACT);
    assert_int_equal(mixer_of(model, 0)->window, 0);
    assert_int_equal(mixer_of(model, 1)->window, 16);
    assert_int_equal(mixer_of(model, 1)->cached_values, 32);
    assert_int_equal(mixer_of(model, 2)->flags, FWPLAN_MIXER_SHARES_CACHE);
    assert_int_equal(mixer_of(model, 2)->cached_values, 0);

    write_gguf("m.gguf", 3, VEGA, GGUF_LLAMA);
    plan("model m.gguf");
    assert_false(is_true("model.exact"));
    assert_has(dump_of("assumptions"), "no layer keeps to the sliding window");
}

TEST(latent_attention_experts_and_prediction_layers_are_read)
{
    write_gguf("m.gguf", 3,
               GGUF_KEYS("deepseek2") "deepseek2.block_count 3; deepseek2.expert_used_count 2;"
                                      "deepseek2.nextn_predict_layers 1",
               GGUF_OUTER
               "blk.#.attn_norm.weight 0 32; blk.#.attn_q.weight 1 48 32;"
               "blk.#.attn_kv_a_mqa.weight 1 20 32; blk.#.attn_kv_a_norm.weight 0 16;"
               "blk.#.attn_k_b.weight 1 4 16 8; blk.#.attn_v_b.weight 1 4 6 16;"
               "blk.#.indexer.attn_k.weight 1 3 32;"
               "blk.#.attn_output.weight 1 32 24; blk.#.ffn_gate_inp.weight 0 5 32;"
               "blk.#.ffn_gate_exps.weight 1 5 8 32; blk.#.ffn_up_exps.weight 1 5 8 32;"
               "blk.#.ffn_down_exps.weight 1 5 32 8; blk.#.ffn_down_shexp.weight 1 32 4");
    const fwplan_model *model = model_at("m.gguf");
    const fwplan_mixer *mixer = mixer_of(model, 0);
    assert_int_equal(model->layers, 2);
    assert_int_equal(model->groups[1]->stack, FWPLAN_STACK_MULTI_TOKEN);
    assert_int_equal(mixer->kind, FWPLAN_MIXER_MLA);
    assert_int_equal(mixer->cached_values, 20 + 3);
    assert_int_equal(mixer->head_size, 12);
    assert_int_equal(mixer->value_size, 6);
    assert_int_equal(model->groups[0]->feed_forward->experts, 5);
    assert_int_equal(model->groups[0]->feed_forward->experts_per_token, 2);
    assert_int_equal(model->groups[0]->feed_forward->width, 4);
}

TEST(a_recurrent_layer_has_a_state_and_no_cache)
{
    write_gguf("m.gguf", 1, "general.architecture mamba2; mamba2.ssm.state_size 16",
               GGUF_OUTER "blk.#.attn_norm.weight 0 32; blk.#.ssm_in.weight 1 164 32;"
                          "blk.#.ssm_conv1d.weight 0 96 4; blk.#.ssm_a 0 4 1;"
                          "blk.#.ssm_out.weight 1 32 64");
    const fwplan_mixer *mixer = mixer_of(model_at("m.gguf"), 0);
    assert_int_equal(mixer->kind, FWPLAN_MIXER_RECURRENT);
    assert_int_equal(mixer->cached_values, 0);
    assert_int_equal(mixer->state_values, 96 * 3 + 64 * 16);
}

TEST(a_split_gguf_is_read_from_any_part_or_its_folder)
{
    static const char *const names[] = {"s/a-00001-of-00002.gguf", "s/a-00002-of-00002.gguf", "s"};
    write_gguf(names[0], 2, GGUF_KEYS("llama") "split.count 2; split.tensors.count 20",
               GGUF_ATTENTION);
    write_gguf(names[1], 2, "split.count 2", GGUF_MLP GGUF_OUTER);
    EACH(name, names)
        assert_int_equal(model_at(*name)->parameters, TIED_PARAMETERS);
    must("cp %s alone.gguf", names[0]);
    assert_refused("model alone.gguf", "is one of 2 parts");
    write_gguf(names[1], 2, "split.count 2", GGUF_MLP);
    assert_refused("model s", "hold 18 tensors, not the 20");
    must("rm %s", names[1]);
    assert_refused("model s", "a-00002-of-00002.gguf is a missing shard");
}

TEST(a_folder_of_several_ggufs_needs_a_choice)
{
    write_gguf("f/a-Q8_0.gguf", 2, GGUF_KEYS("llama"), GGUF_LLAMA);
    write_gguf("f/mmproj-f16.gguf", 3, "general.architecture clip",
               "v.blk.#.ffn_down.weight 1 16 64; mm.0.weight 1 32 16");
    write_file("f/config.json", "{\"model_type\": \"llama\"}");
    plan("model f");
    assert_int_equal(count_of("model.parameters"), TIED_PARAMETERS);
    assert_has(dump_of("assumptions"), "mmproj-f16.gguf is not counted");
    assert_int_equal(model_at("f/mmproj-f16.gguf")->layers, 3);
    assert_false(model_at("f/mmproj-f16.gguf")->flags & FWPLAN_MODEL_GENERATES);
    must("cp f/a-Q8_0.gguf f/a-Q4_0.gguf && cp f/a-Q8_0.gguf sha256-1f");
    assert_refused("model f", "a-Q4_0.gguf or a-Q8_0.gguf");
    write_file("f/config.json", LLAMA_CONFIG);
    plan("model f");
    assert_has(ran.err, "only its config was read");
    assert_int_equal(model_at("sha256-1f")->parameters, TIED_PARAMETERS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_gguf_plans_exactly_in_both_versions),
        RUN(every_tensor_type_has_its_size),
        RUN(windows_and_shared_caches_are_those_of_llama_cpp),
        RUN(latent_attention_experts_and_prediction_layers_are_read),
        RUN(a_recurrent_layer_has_a_state_and_no_cache),
        RUN(a_split_gguf_is_read_from_any_part_or_its_folder),
        RUN(a_folder_of_several_ggufs_needs_a_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
