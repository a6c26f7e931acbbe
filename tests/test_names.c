/* Models from a preset, a name or a size. */
#include "support/support.h"

#include <inttypes.h>

TEST(a_preset_is_found_however_it_is_spelt)
{
    static const char *const names[] = {"llama-3.1-8b",
                                        "Llama_3.1_8B",
                                        "llama3.1-8b",
                                        "'llama 3.1 8b'",
                                        "meta-llama/Llama-3.1-8B",
                                        "Llama-3.1-8B-Instruct"};
    EACH(name, names) {
        plan("model %s", *name);
        assert_string_equal(text_of("model.name"), "llama-3.1-8b");
        assert_string_equal(text_of("model.source"), "preset");
    }
    plan("model qwen3-17b");
    assert_false(is_true("model.exact"));
    assert_has(dump_of("warnings"), "did you mean the preset qwen3-1");
}

TEST(every_preset_is_sound_and_users_can_add_one)
{
    write_file(".config/fwplan/models/mine.ini",
               "[config]\nmodel_type = llama\nnum_hidden_layers = 1\n");
    plan("model --presets");
    assert_int_equal(length_of("warnings"), 0);
    assert_true(length_of("presets") > 30);
    assert_string_equal(text_of("presets.0.name"), "mine");
}

TEST(a_name_gives_its_size)
{
    static const struct {
        const char *name;
        double total, active;
    } cases[] = {{"lab/whisper-large-v3", 1.55e9, 1.55e9},
                 {"Distil-Whisper_Small.en", 244e6, 244e6},
                 {"faster-whisper-base", 74e6, 74e6},
                 {"Vega-1.7B-Chat", 1.7e9, 1.7e9},
                 {"Vega-7B-Instruct-1M", 7e9, 7e9},
                 {"Vega-1M-14B", 14e9, 14e9},
                 {"Vega2-360M", 360e6, 360e6},
                 {"vega-3.1-70b", 70e9, 70e9},
                 {"vega_13b.q4", 13e9, 13e9},
                 {"Vega-4bit-8B", 8e9, 8e9},
                 {"Vega-235B-A22B", 235e9, 22e9},
                 {"Vega-A800M-3B", 3e9, 800e6},
                 {"Vega-8x7B", 56e9, 14e9},
                 {"70b-labs/vega-3b", 3e9, 3e9},
                 {"vega-base-2b", 2e9, 2e9}};
    EACH(each, cases) {
        plan("model %s", each->name);
        assert_near(real_of("model.parameters"), each->total, 0);
        assert_near(real_of("model.active_parameters"), each->active, 0);
        assert_false(is_true("model.exact"));
        assert_lacks(dump_of("warnings"), "is a guess");
    }
}

TEST(a_name_without_a_size_is_a_guess_and_says_so)
{
    static const char *const names[] = {"lab/vega", "vega-e3f91b", "vega-42bc", "vega-v1.2.3b"};
    EACH(name, names) {
        plan("model %s", *name);
        assert_int_equal(count_of("model.parameters"), 7000000000);
        assert_has(ran.err, "is a guess");
    }
    assert_refused("model vega-999999b", "not between 1M and 100T");
}

TEST(a_size_alone_makes_every_figure_a_rule_of_thumb)
{
    plan("--params 7B --device h100");
    assert_has(dump_of("assumptions"), "a typical shape is assumed");
    assert_lacks(dump_of("basis"), "\"exact\"");
    assert_lacks(dump_of("basis"), "\"modelled\"");
    assert_int_equal(count_of("model.weight_bytes.int4"), 3500000000);
    assert_refused("--params 7B --active-params 8B", "--active-params 8B is more than");
    assert_refused("--params 7", "such as 64, 1_000, 7B");
}

TEST(an_assumed_shape_has_exactly_the_stated_size)
{
    for (int i = 0; i < 60; i++) {
        const uint64_t total = 1000000 + random_below(UINT64_C(1) << (10 + random_below(36)));
        const uint64_t active = i % 2 ? total : fwplan_max(1000000, total / (1 + random_below(40)));
        plan("--params %" PRIu64 " --active-params %" PRIu64 " --device h100 --task serve", total,
             active);
        assert_int_equal(count_of("model.parameters"), total);
        assert_int_equal(count_of("model.active_parameters"), active);
        assert_int_equal(count_of("serve.weight_bytes"), 2 * total);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_preset_is_found_however_it_is_spelt),
        RUN(every_preset_is_sound_and_users_can_add_one),
        RUN(a_name_gives_its_size),
        RUN(a_name_without_a_size_is_a_guess_and_says_so),
        RUN(a_size_alone_makes_every_figure_a_rule_of_thumb),
        RUN(an_assumed_shape_has_exactly_the_stated_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
