/* Models from safetensors files, with a config and without. */
#include "writers.h"

static void assert_llama(const char *name, uint64_t bytes)
{
    plan("model %s", name);
    assert_int_equal(count_of("model.parameters"), LLAMA_PARAMETERS);
    assert_int_equal(count_of("model.checkpoint_bytes"), bytes);
    assert_true(is_true("model.exact"));
    assert_int_equal(length_of("warnings"), 0);
}

TEST(a_checkpoint_is_counted_once_by_any_of_its_names)
{
    write_file("m/config.json", LLAMA_CONFIG);
    const uint64_t bytes =
        write_safetensors("m/model-00001-of-00002.safetensors", 2, LLAMA_LAYERS) +
        write_safetensors("m/model-00002-of-00002.safetensors", 0, LLAMA_OUTER);
    write_safetensors("m/consolidated.safetensors", 2, LLAMA);
    assert_llama("m", bytes);
    assert_llama("m/model-00002-of-00002.safetensors", bytes);
    assert_string_equal(text_of("model.name"), "m");
    assert_llama("m/consolidated.safetensors", bytes);
    write_file("m/model.safetensors.index.json",
               "\xef\xbb\xbf{\"metadata\": {\"total_size\": 1.5e3},\r\n\"weight_map\": {\"a\": "
               "\"model-00001-of-00002.safetensors\", \"b\": "
               "\"model-00002-of-0000\\u0032.safetensors\"}}");
    plan("model m");
    assert_int_equal(count_of("model.checkpoint_bytes"), bytes);
    assert_has(ran.err, "lists are not the 21 that its shards hold");
}

TEST(buffers_a_stored_tied_head_and_other_heads_raise_no_warning)
{
    write_file("m/config.json", LLAMA_CONFIG);
    assert_llama("m", write_safetensors("m/model.safetensors", 2,
                                        LLAMA "model.layers.#.self_attn.rotary_emb.inv_freq F32 4;"
                                              "model.layers.#.attn.bias F32 1 1 8 8; ids I64 8"));
    assert_lacks(dump_of("assumptions"), "checkpoint");
    assert_llama("m", write_safetensors("m/model.safetensors", 2, LLAMA_LAYERS LLAMA_BASE));
    assert_has(dump_of("assumptions"), "holds no output head");
    assert_llama("m", write_safetensors("m/model.safetensors", 2, LLAMA "v_head.weight BF16 1 32"));
    assert_has(dump_of("assumptions"), "32 parameters more");
    write_file("m/config.json",
               "{\"model_type\": \"llama\", \"num_nextn_predict_layers\": 1, " LLAMA_KEYS "}");
    assert_llama("m", write_safetensors("m/model.safetensors", 3, LLAMA));
    assert_has(dump_of("assumptions"), "multi-token prediction");
    write_file("m/config.json",
               "{\"model_type\": \"llama\", \"tie_word_embeddings\": true, " LLAMA_KEYS "}");
    write_safetensors("m/model.safetensors", 2, LLAMA);
    plan("model m");
    assert_int_equal(count_of("model.parameters"), TIED_PARAMETERS);
    assert_int_equal(length_of("warnings"), 0);
    assert_lacks(dump_of("assumptions"), "checkpoint");
}

TEST(where_config_and_tensors_disagree_the_cause_is_named)
{
    write_file("m/config.json", LLAMA_CONFIG);
    write_safetensors("m/model.safetensors", 3, LLAMA);
    plan("model m");
    assert_has(ran.err, "the number of layers is 2 in the config and 3 in the tensors");
    assert_false(is_true("model.exact"));
    write_safetensors("m/model.safetensors", 2,
                      LLAMA_LAYERS "model.embed_tokens.weight BF16 128 32");
    plan("model m");
    assert_has(ran.err, "the vocabulary is 100 in the config and 128 in the tensors");
    plan("model m --set num_hidden_layers=5");
    assert_int_equal(count_of("model.layers"), 5);
    assert_int_equal(length_of("warnings"), 0);

    write_safetensors("m/model.safetensors", 2, LLAMA);
    must("sed -i s/bfloat16/float32/ m/config.json");
    plan("model m");
    assert_has(ran.err, "says fp32, but its tensors are bf16");
    assert_string_equal(text_of("model.stored_type"), "bf16");
}

TEST(packed_words_and_scales_are_not_parameters)
{
#define DOWN "model.layers.#.mlp.down_proj."
#define WITH(down) LLAMA_ATTENTION LLAMA_UP LLAMA_OUTER down
    static const struct {
        const char *type, *tensors;
    } cases[] = {
        {"awq", WITH(DOWN "qweight I32 64 4;" DOWN "qzeros I32 2 4;" DOWN "scales BF16 2 32")},
        {"gptq", WITH(DOWN "qweight I32 16 32;" DOWN "qzeros I32 2 8;" DOWN "scales BF16 2 32;" DOWN
                           "g_idx I32 64")},
        {"nf4",
         WITH(DOWN "weight U8 1024 1;" DOWN "weight.absmax F32 32;" DOWN
                   "weight.quant_map F32 16;" DOWN "weight.quant_state.bitsandbytes__nf4 U8 9")},
        {"nf4", WITH(DOWN "weight BF16 512 1;" DOWN "weight.absmax F32 32")},
        {"int8", WITH(DOWN "weight I8 32 64;" DOWN "SCB F32 32;" DOWN "weight_format U8")},
        {"fp8", WITH(DOWN "weight F8_E4M3 32 64;" DOWN "weight_scale_inv F32 1 1")},
        {"int4", WITH(DOWN "weight_packed I32 32 8;" DOWN "weight_scale BF16 32 2;" DOWN
                           "weight_shape I64 2")},
        {"int4", WITH(DOWN "weight U32 32 8;" DOWN "scales BF16 32 1;" DOWN "biases BF16 32 1")},
        {"nvfp4", WITH(DOWN "weight U8 32 32;" DOWN "weight_scale F8_E4M3 32 4;" DOWN
                            "weight_scale_2 F32;" DOWN "input_scale F32")},
        {"mxfp4", WITH("model.layers.#.mlp.down_proj_blocks U8 32 2 16;"
                       "model.layers.#.mlp.down_proj_scales U8 32 2")}};
    EACH(each, cases) {
        const uint64_t bytes = write_safetensors("m/model.safetensors", 2, each->tensors);
        plan("m --task serve --device h100");
        assert_int_equal(count_of("model.parameters"), LLAMA_PARAMETERS);
        assert_string_equal(text_of("model.stored_type"), each->type);
        assert_int_equal(count_of("serve.weight_bytes"), bytes);
        assert_int_equal(model_at("m")->groups[0]->feed_forward->width, 64);
    }
    write_file("m/config.json", LLAMA_CONFIG);
    plan("model m");
    assert_has(ran.err, "quantised in a way that its config does not give");
    assert_string_equal(text_of("model.stored_type"), "mxfp4");
}

TEST(tensors_of_an_unknown_family_plan_like_the_known_one)
{
    static const char *const keys[] = {"model.parameters", "finetune.trainable_parameters",
                                       "serve.kv_cache_bytes", "serve.weight_bytes"};
    write_safetensors("known/model.safetensors", 2, LLAMA);
    write_file("known/config.json", LLAMA_CONFIG);
    must("cp -r known odd && cp -r known bare && rm bare/config.json");
    write_file("odd/config.json", "{\"model_type\": \"vega\", " LLAMA_KEYS "}");
    static const char *const names[] = {"known", "odd", "bare"};
    uint64_t wanted[4];
    EACH(name, names) {
        plan("%s --task serve,finetune --device h100 --tp 1 --context 64 --concurrency 1 "
             "--method lora --lora-targets k_proj,down_proj",
             *name);
        assert_int_equal(is_true("model.exact"), name == names);
        for (size_t i = 0; i < 4; i++) {
            wanted[i] = name == names ? count_of(keys[i]) : wanted[i];
            assert_int_equal(count_of(keys[i]), wanted[i]);
        }
    }
    assert_has(dump_of("assumptions"), "attention heads have size");
    assert_int_equal(model_at("odd")->groups[0]->mixer->kv_heads, 2);
    assert_refused("model bare --set hidden_size=8", "bare is read from its tensors");
}

TEST(experts_towers_and_transposed_matrices_are_recognised)
{
    write_safetensors("m/model.safetensors", 4,
                      "wte.weight F32 100 32; h.0.ln_1.weight F32 32;"
                      "h.0.attn.c_attn.weight F32 32 96; h.0.attn.c_proj.weight F32 32 32;"
                      "h.0.moe.experts.#.w1.weight F32 8 32; h.0.moe.experts.#.w2.weight F32 32 8;"
                      "visual.blocks.#.mlp.fc2.weight F32 16 64; visual.proj.weight F32 32 16");
    const fwplan_model *model = model_at("m");
    assert_int_equal(model->layers, 1);
    assert_int_equal(model->groups[0]->mixer->cached_values, 64);
    assert_int_equal(model->groups[0]->feed_forward->experts, 4);
    assert_int_equal(model->groups[0]->feed_forward->kind, FWPLAN_FEED_FORWARD_PLAIN);
    assert_int_equal(model->parameters - model->active_parameters, 2 * 2 * 8 * 32);
    assert_int_equal(model->groups[1]->stack, FWPLAN_STACK_TOWER);
    assert_int_equal(model->groups[1]->layers, 4);
    assert_int_equal(model->groups[1]->hidden, 16);
    assert_int_equal(model->weights[0]->stack, FWPLAN_STACK_TOWER);
    plan("model m");
    assert_string_equal(text_of("model.groups.1.mixer"), "tower: none");
}

TEST(tensors_with_no_layers_are_still_counted)
{
    write_safetensors("blob", 0, "conv1.weight F32 8 3 7 7; bn1.running_var F32 8; fc.bias F32 5");
    plan("model blob");
    assert_int_equal(count_of("model.parameters"), 8 * 3 * 7 * 7 + 5);
    assert_has(dump_of("assumptions"), "no tensor is named as a layer's");
}

TEST(an_encoder_is_told_by_its_config_and_unknown_attention_is_a_warning)
{
    write_safetensors("m/model.safetensors", 2,
                      "embeddings.word_embeddings.weight F32 100 32; vocab_projector.bias F32 100;"
                      "transformer.layer.#.attention.q_lin.weight F32 32 32;"
                      "transformer.layer.#.attention.k_lin.weight F32 32 32;"
                      "transformer.layer.#.attention.v_lin.weight F32 32 32;"
                      "transformer.layer.#.attention.out_lin.weight F32 32 32");
    write_file("m/config.json", "{\"model_type\": \"vegabert\", \"n_heads\": 4}");
    const fwplan_model *model = model_at("m");
    assert_false(model->flags & FWPLAN_MODEL_GENERATES);
    assert_int_equal(model->groups[0]->mixer->heads, 4);
    assert_int_equal(model->groups[0]->mixer->cached_values, 0);
    plan("model m");
    assert_lacks(dump_of("model.parts"), "towers");

    write_safetensors("odd/model.safetensors", 2, LLAMA_OUTER "h.#.attn.novel.weight F32 32 32");
    plan("model odd");
    assert_has(ran.err, "its KV cache is missing from every figure");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_checkpoint_is_counted_once_by_any_of_its_names),
        RUN(buffers_a_stored_tied_head_and_other_heads_raise_no_warning),
        RUN(where_config_and_tensors_disagree_the_cause_is_named),
        RUN(packed_words_and_scales_are_not_parameters),
        RUN(tensors_of_an_unknown_family_plan_like_the_known_one),
        RUN(experts_towers_and_transposed_matrices_are_recognised),
        RUN(tensors_with_no_layers_are_still_counted),
        RUN(an_encoder_is_told_by_its_config_and_unknown_attention_is_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
