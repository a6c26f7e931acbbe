/* The program from end to end. */
#include "fixture.h"

#include <stdlib.h>

TEST(a_hub_id_is_planned_from_its_config)
{
    plan("acme/tiny --device h100");
    assert_string_equal(text_of("model.source"), "hub");
    assert_int_equal(count_of("model.layers"), 3);
    assert_refused("model acme/tiny@v9", "acme/tiny has no revision v9\n  name a branch");
    write_file("requests", "");
    plan("model acme/tiny --offline");
    assert_int_equal(requests_with(""), 0);
}

TEST(a_model_that_the_hub_withholds_falls_back_to_its_preset_or_its_name)
{
    must("mkdir hub/meta-llama && cp -R hub/acme/tiny hub/meta-llama/Llama-3.1-8B");
    set_quirk("gate", "hf_right");
    plan("model meta-llama/Llama-3.1-8B");
    assert_string_equal(text_of("model.source"), "preset");
    assert_has(dump_of("warnings"), "is gated");
    plan("model acme/Orion-7B");
    assert_string_equal(text_of("model.source"), "name");
    assert_has(dump_of("warnings"), "has no repository acme/Orion-7B");

    setenv("HF_ENDPOINT", hub.dead_url, 1);
    plan("model meta-llama/Llama-3.1-8B");
    assert_string_equal(text_of("model.source"), "preset");
    assert_has(dump_of("warnings"), "could not be reached");
}

TEST(the_settings_come_from_the_configuration_and_are_checked)
{
    write_file("c.ini", "[plugin.hub]\ndeadline = 0.05\nconnect_timeout = 1\n");
    set_quirk("faults", "hang");
    plan("model acme/tiny --config c.ini");
    assert_has(dump_of("warnings"), "timed out");
    write_file("c.ini", "[plugin.hub]\ndeadline = soon\n");
    assert_refused("model acme/tiny --config c.ini",
                   "deadline = soon in [plugin.hub] is not a number of seconds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_WITH_HUB(a_hub_id_is_planned_from_its_config),
        RUN_WITH_HUB(a_model_that_the_hub_withholds_falls_back_to_its_preset_or_its_name),
        RUN_WITH_HUB(the_settings_come_from_the_configuration_and_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
