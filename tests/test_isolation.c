/* A device plugin that misbehaves costs one warning, and leaves no process behind. */
#include "support/support.h"

#define UNRULY " --plugins-dir \"$TEST_PLUGINS/unruly\"" ONLY
#define PATIENT " --plugin-timeout 60"

static void assert_survived(const char *way, const char *timeout, const char *words)
{
    must("UNRULY=%s fwplan devices --json %s" UNRULY, way, timeout);
    assert_string_equal(text_of("devices.0.id"), "cpu:0");
    assert_int_equal(length_of("devices"), 1);
    assert_int_equal(length_of("warnings"), 1);
    assert_has(text_of("warnings.0"), "unruly");
    assert_has(text_of("warnings.0"), words);
    assert_lacks(ran.err, "\nfwplan");
    assert_all_ended();
}

TEST(each_fault_costs_one_warning)
{
    static const char *const cases[][2] = {
        {"crash_on_load", "signal 11"},
        {"crash", "it ended before it answered, by signal 11"},
        {"exit", "exit status 7, after printing \"driver: giving up\""},
        {"flood", "it floods its output"},
        {"log_flood", "it floods its log"},
        {"scribble", "it sent nonsense"},
        {"endless", "more than 256 devices"},
        {"huge", "gives no memory_bytes"},
        {"nan", "nan for "}};
    pick_plugins("cpu");
    EACH(each, cases)
        assert_survived((*each)[0], PATIENT, (*each)[1]);
    assert_survived("hang", "--plugin-timeout 2", "it gave no answer in 2 s");
}

TEST(what_does_no_harm_costs_nothing)
{
    static const char *const ways[] = {"chatter", "unterminated", "hang_in_stop"};
    pick_plugins("cpu");
    EACH(way, ways) {
        must("UNRULY=%s fwplan devices --json" UNRULY, *way);
        assert_string_equal(text_of("devices.0.id"), "unruly:0");
        assert_string_equal(ran.err, "");
        assert_all_ended();
    }
}

/* Each has recorded itself, and its child, before either has been given up on. */
TEST(plugins_run_side_by_side_and_end_with_the_program_however_it_is_stopped)
{
    static const char *const signals[] = {"INT", "TERM", "KILL"};
    pick_plugins("cpu");
    EACH(name, signals) {
        must("rm -f pids; touch pids; UNRULY=hang env --default-signal=INT fwplan devices "
             "--plugins-dir \"$TEST_PLUGINS/unruly_too\"" UNRULY PATIENT
             " & while [ $(wc -l < pids) -lt 4 ] && kill -0 $!; do sleep 0.01; done; kill -%s $! "
             "&& ! wait $!",
             *name);
        assert_all_ended();
    }
}

TEST(one_bad_card_does_not_hide_the_others)
{
    pick_plugins("cpu");
    must("UNRULY=one_bad fwplan devices --json" UNRULY);
    assert_string_equal(text_of("devices.0.id"), "unruly:1");
    assert_has(text_of("warnings.0"), "its device 0 is left out: it fell off the bus");
}

TEST(the_list_of_plugins_says_what_went_wrong)
{
    pick_plugins("cpu");
    must("UNRULY=crash_on_load fwplan plugins --json" UNRULY);
    assert_string_equal(text_of("plugins.0.status"), "refused");
    must("UNRULY=crash fwplan plugins --json" UNRULY);
    assert_has(text_of("plugins.0.reason"), "it failed: it ended before it answered");
    shell("UNRULY=crash fwplan llama-3.1-8b --device unruly:0" UNRULY);
    assert_failed(FWPLAN_BAD_INPUT,
                  "unruly:0 cannot be seen, as its plugin failed: it ended before");
    assert_has(ran.err, "fwplan plugins check");
    must("mkdir mine && cp only/device-cpu.so mine/libdevice-rocket.so");
    assert_refused("gpt2 --device rocket:0 --plugins-dir mine",
                   "libdevice-rocket.so was refused: its name is not");
    assert_refused("gpt2 --device comet:0 --plugins-dir mine", "no device plugin has that name");
    assert_refused("devices --plugin-timeout 0", "is not a number of seconds");
}

TEST(a_refused_device_plugin_does_not_hide_the_next_of_its_name)
{
    pick_plugins("cpu");
    write_file("broken/device-cpu.so", "junk");
    must("mkdir again && cp only/device-cpu.so again");
    plan("plugins --plugins-dir broken" ONLY " --plugins-dir again");
    assert_string_equal(text_of("plugins.0.status"), "refused");
    assert_string_equal(text_of("plugins.1.status"), "loaded");
    assert_string_equal(text_of("plugins.2.status"), "shadowed");
}

TEST(a_fault_in_later_work_is_contained_too)
{
    pick_plugins("cpu");
    must("UNRULY=crash_in_measure fwplan devices --measure --device unruly:0 --json" UNRULY);
    assert_has(text_of("warnings.0"), "unruly:0 was not measured: it ended before it answered");
    plan("devices --measure --device unruly:0" UNRULY);
    assert_has(text_of("warnings.0"), "which is 0 if unknown");
    must("UNRULY=busy_in_open fwplan devices --measure --device unruly:0 --plugin-timeout 2 "
         "--json" UNRULY);
    assert_has(text_of("warnings.0"), "it gave no answer in 2 s");
    shell("UNRULY=hang_in_allocate fwplan tune qwen3-0.6b --probe allocate --plugin-timeout "
          "2" UNRULY);
    assert_failed(FWPLAN_FAILED, "the device plugin unruly failed: it gave no answer in 2 s");
    assert_all_ended();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(each_fault_costs_one_warning),
        RUN(what_does_no_harm_costs_nothing),
        RUN(plugins_run_side_by_side_and_end_with_the_program_however_it_is_stopped),
        RUN(one_bad_card_does_not_hide_the_others),
        RUN(the_list_of_plugins_says_what_went_wrong),
        RUN(a_refused_device_plugin_does_not_hide_the_next_of_its_name),
        RUN(a_fault_in_later_work_is_contained_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
