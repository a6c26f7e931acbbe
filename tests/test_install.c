#include "support/support.h"

TEST(an_install_works_under_any_prefix_and_after_a_move)
{
    must("'%s' --install '%s' --prefix \"$PWD/first place\"", CMAKE_COMMAND, BUILD_DIR);
    must("mv 'first place' second && ln -s second/bin/fwplan link && ./link llama-3.1-8b --device "
         "4090 --json");
    assert_true(is_true("serve.fits"));
    must("./link plugins --json");
    assert_has(text_of("plugins.0.path"), "/second/");

    /* The data comes from the install too, and not from the source tree. */
    must(
        "rm second/share/fwplan/devices/rtx-4090.ini && test -f second/include/fwplan/estimator.h");
    shell("./link llama-3.1-8b --device rtx-4090");
    assert_failed(FWPLAN_BAD_INPUT, "not in the catalogue");
}

TEST(no_library_is_loaded_from_the_current_folder)
{
    write_file("libc.so.6", "what came with a model");
    must("fwplan --version");
}

TEST(the_example_job_and_the_shipped_configuration_are_sound)
{
    plan("--job \"$SOURCE/share/examples/job.ini\"");
    assert_int_equal(length_of("warnings"), 0);
    assert_true(is_true("finetune.fits") && is_true("pretrain.fits") && is_true("serve.fits"));
    must("sed 's/^;//' \"$SOURCE/share/fwplan.ini\" > all.ini && mkdir -p .local/lib/fwplan");
    plan("llama-3.1-8b --config all.ini");
    assert_int_equal(length_of("warnings"), 0);
    assert_int_equal(count_of("settings.context"), 32768);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(an_install_works_under_any_prefix_and_after_a_move),
        RUN(no_library_is_loaded_from_the_current_folder),
        RUN(the_example_job_and_the_shipped_configuration_are_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
