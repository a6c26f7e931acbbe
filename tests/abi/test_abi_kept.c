/* What was built for 1.0 still runs. */
#include "support/support.h"

#include <fwplan/estimator.h>
#include <fwplan/source.h>

#define OLD BUILD_DIR "/tests/abi/plugins"

TEST(plugins_of_1_0_load_and_conform)
{
    static const char *const subjects[] = {"device-acme.so'", "estimator-census.so'",
                                           "source-shelf.so' shelf/tiny"};
    plan("plugins --no-default-plugins --plugins-dir '" OLD "'");
    assert_int_equal(length_of("plugins"), 3);
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(json_object_get_string(json_at("plugins.%zu.abi", i)), "1.0");
        assert_string_equal(json_object_get_string(json_at("plugins.%zu.status", i)), "loaded");
    }
    EACH(subject, subjects)
        plan("plugins check '" OLD "/%s", *subject);
}

TEST(a_program_of_1_0_plans_with_plugins_of_1_0)
{
    must("'" BUILD_DIR "/tests/abi/old_program' '" OLD "' llama-3.1-8b");
    assert_string_equal(text_of("device.name"), "Acme Rocket");
    assert_int_equal(count_of("census.parameters"), 8030261248);
    assert_int_equal(count_of("census.heads"), 32);
    assert_int_equal(count_of("census.rows.0.copies"), 4);
    assert_string_equal(text_of("census.summary"), "counted under 1.0");
    assert_string_equal(advised_flags("census", 0), "--copies 1");
    assert_true(is_true("serve.fits"));

    must("'" BUILD_DIR "/tests/abi/old_program' '" OLD "' shelf/tiny");
    assert_int_equal(count_of("model.layers"), 3);
    assert_int_equal(count_of("census.parameters"), count_of("model.parameters"));

    /* Charts came with 1.1, and only a page asks for them. */
    must("fwplan gpt2 --task census --device h100 --plugins-dir '" OLD "' --format html");
}

TEST(every_field_and_enumerator_is_where_it_was)
{
    static const struct {
        const char *name;
        size_t now, pinned;
    } pins[] = {
#define OFFSET(type, field, offset) {#type "." #field, offsetof(type, field), offset},
#define VALUE(name, value) {#name, name, value},
#include "pins.inc"
    };
    if (sizeof(void *) != 8)
        skip(); /* The pins are those of 64-bit machines. */
    EACH(pin, pins)
        if (pin->now != pin->pinned)
            fail_msg("%s is %zu, and was %zu", pin->name, pin->now, pin->pinned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(plugins_of_1_0_load_and_conform),
        RUN(a_program_of_1_0_plans_with_plugins_of_1_0),
        RUN(every_field_and_enumerator_is_where_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
