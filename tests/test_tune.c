/* fwplan tune: the rule, and its three probes. */
#include "support/support.h"

#include <string.h>

#define ON_CPU "tune --device cpu:0 "
#define HOG "'" BUILD_DIR "/tests/hog'"

/* Succeeds for batches up to a limit, with next to no memory. */
#define UP_TO(limit) " --json -- test {batch} -le " #limit

static const char *batches_tried(void)
{
    static char text[256];
    text[0] = '\0';
    for (size_t i = 0; i < length_of("tune.probes"); i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? " " : "",
                 json_object_get_string(json_at("tune.probes.%zu.batch_size", i)));
    return text;
}

TEST(the_batch_doubles_and_then_bisects)
{
    static const struct {
        const char *line, *tried;
        uint64_t resolved;
    } cases[] = {{"--min-batch 4 --max-batch 20" UP_TO(99), "4 8 16 20", 20},
                 {"--min-batch 4 --max-batch 20" UP_TO(17), "4 8 16 20 18 17", 17},
                 {"--max-batch 64" UP_TO(28), "1 2 4 8 16 32 24 28 30 29", 28},
                 {"--no-binary-search" UP_TO(28), "1 2 4 8 16 32", 16},
                 {"--micro-batch 3" UP_TO(99), "1 2 3", 3},
                 {"--min-batch 5 --micro-batch 3" UP_TO(99), "5", 5},
                 {"--min-batch 500" UP_TO(9999), "500 1000 1024", 1024}};
    EACH(each, cases) {
        must("fwplan " ON_CPU "%s", each->line);
        assert_string_equal(batches_tried(), each->tried);
        assert_int_equal(count_of("tune.resolved_batch_size"), each->resolved);
    }
    assert_has(ran.err, "fwplan: tune: batch 500: fit");
}

TEST(accumulation_makes_up_the_global_batch)
{
    static const struct {
        const char *flags;
        uint64_t steps;
    } cases[] = {{"", 1},
                 {"--accumulation 4", 4},
                 {"--global-batch 64 --accumulation 4", 11},
                 {"--global-batch 2", 1}};
    EACH(each, cases) {
        must("fwplan " ON_CPU "%s" UP_TO(6), each->flags);
        assert_int_equal(count_of("tune.resolved_gradient_accumulation_steps"), each->steps);
        assert_int_equal(count_of("tune.resolved_effective_batch_size"), 6 * each->steps);
    }
}

TEST(an_estimate_keeps_its_method_and_agrees_with_the_plan)
{
    write_file("job.ini", "model = llama-3.2-1b\ndevice = h100\n[tune]\nmax-batch = "
                          "512\n[finetune]\nseq-len = 512\n");
    plan("tune --job job.ini");
    const uint64_t batch = count_of("tune.resolved_batch_size");
    assert_int_equal(count_of("tune.target_bytes"), 81559 * FWPLAN_MIB * 9 / 10);
    assert_string_equal(text_of("settings.method"), "full");
    plan("--job job.ini --task finetune --method full --checkpointing off --device-memory %s",
         dump_of("tune.target_bytes"));
    assert_int_equal(count_of("finetune.max_micro_batch"), batch);
    plan("tune llama-3.2-1b --device h100 --task pretrain --gpus 2 --global-batch 12");
    assert_lacks(dump_of("tune.probes"), "probe_failed");
    assert_has(dump_of("assumptions"), "one data-parallel rank");
}

TEST(allocating_takes_real_memory_and_keeps_clear_of_the_hosts_end)
{
    write_file("m/proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 800000 kB\n");
    write_file(".config/fwplan/fwplan.ini", "[plugin.cpu]\nroot = m\n");
    write_file(".config/fwplan/constants/runtime.ini", "[cpu]\ncontext_mib = 1\n");
    plan(ON_CPU "--params 1M --method full --seq-len 2k --checkpointing off --probe allocate "
                "--no-binary-search --target-memory 1TiB");
    assert_int_equal(count_of("tune.probes.0.in_use_bytes"),
                     count_of("tune.probes.0.reserved_bytes"));
    assert_has(dump_of("tune.probes"), "\"probe_failed\"");
    assert_has(dump_of("tune.probes"), "out of memory");
    assert_has(dump_of("warnings"), "--target-memory is more than");
}

TEST(the_generator_is_put_back_and_no_reading_is_over_the_target)
{
    pick_plugins("");
    assert_int_equal(shell("fwplan tune qwen3-0.6b --probe allocate --json --plugins-dir "
                           "\"$TEST_PLUGINS/unruly\"" ONLY),
                     FWPLAN_NOTHING_FITS);
    assert_string_equal(text_of("tune.probes.0.status"), "over_target");
    must("sed -n '1p;$p' rng");
    assert_string_equal(ran.out, "1001\n1000\n");
}

static void assert_peak_mib(const char *command, uint64_t least, uint64_t most)
{
    must("fwplan " ON_CPU "--max-batch 1 --json -- %s", command);
    assert_in_range(count_of("tune.probes.0.reserved_bytes") / FWPLAN_MIB, least, most);
}

TEST(a_commands_peak_covers_its_whole_tree_once_and_brief_peaks_too)
{
    assert_peak_mib(HOG " flash {batch}00", 100, 130);
    assert_peak_mib("sh -c \"" HOG " flash {batch}00; true\"", 100, 130);
    assert_peak_mib(HOG " three {batch}00", 300, 360);
    assert_peak_mib(HOG " shared {batch}00", 100, 130);
    assert_peak_mib(HOG " shared {batch}100", 1100, 1200);
    assert_peak_mib("sh -c \"(sleep 0.2; " HOG " flash {batch}00) &\"", 100, 130);
    must("fwplan " ON_CPU "--target-memory 130MiB --json -- " HOG " flash {batch}0");
    assert_in_range(count_of("tune.resolved_batch_size"), 11, 12);
}

TEST(words_reach_the_command_as_they_are)
{
    must("fwplan " ON_CPU "--max-batch 1 --probe-steps 7 --json -- sh -c 'echo noise; printf "
         "\"%%s|\" \"$@\" > got' - "
         "'{batch}x{steps}{batch}' '$(touch hit); *' --json '{other}' && ! test -e hit");
    assert_int_equal(count_of("tune.probe_steps"), 7);
    must("cat got");
    assert_string_equal(ran.out, "1x71|$(touch hit); *|--json|{other}|");
}

TEST(a_failure_is_recorded_with_the_end_of_its_stderr)
{
    static const char command[] =
        "-- sh -c 'seq 100000 >&2; printf \"boom\\033[2J {batch}\\n\" >&2; exit 9'";
    assert_int_equal(shell("fwplan " ON_CPU "--json %s", command), FWPLAN_NOTHING_FITS);
    assert_null(json_at("tune.resolved_batch_size"));
    assert_string_equal(text_of("tune.probes.0.status"), "probe_failed");
    assert_has(text_of("tune.probes.0.stderr_tail"), "100000\nboom");
    assert_has(ran.err, "no batch fits in");
    assert_has(ran.err, "batch 1: probe_failed");
    assert_has(ran.err, "(exit status 9)");
    assert_lacks(ran.err, "\033");
    shell("fwplan " ON_CPU "--json -- sh -c 'kill -KILL $$' {batch}");
    assert_has(text_of("tune.probes.0.reason"), "signal 9");
}

#define DAEMON                                                                                    \
    "-- sh -c '(setsid sh -c \"echo \\$$ >> pids; exec sleep 999\" &); echo $$ >> pids; until [ " \
    "$(wc -l < pids) -ge 2 ]; do sleep 0.01; done; "

TEST(a_commands_children_end_with_it_and_with_the_program)
{
    must("fwplan " ON_CPU "--max-batch 1 " DAEMON "true {batch}'");
    assert_has(ran.err, "The command left processes running");
    assert_all_ended();
    shell("rm pids; fwplan " ON_CPU "--probe-timeout 1 --json " DAEMON "sleep 99{batch}'");
    assert_has(text_of("tune.probes.0.reason"), "timed out after 1 s");
    assert_all_ended();
    must("rm pids; env --default-signal=INT fwplan " ON_CPU DAEMON
         "touch ready; sleep 99{batch}' & "
         "until [ -e ready ] || ! kill -0 $!; do sleep 0.01; done; kill -INT $! && ! wait $!");
    assert_all_ended();
}

TEST(a_command_is_asked_to_end_first_and_pauses_while_nobody_watches)
{
    shell("fwplan " ON_CPU
          "--probe-timeout 1 -- sh -c 'trap \"touch tidy; exit\" TERM; sleep 99{batch} & wait'");
    must("test -e tidy");

    /* It waits without a child: a shell whose child is stopped within vfork never shows as T. */
    must("mkfifo go; fwplan " ON_CPU "--max-batch 1 -- sh -c 'echo $$ > new; mv new pids; "
         "read line{batch} < go' & "
         "until [ -e pids ] || ! kill -0 $!; do sleep 0.01; done; kill -STOP $!; tries=0; "
         "until grep -q '^State:.T' /proc/$(cat pids)/status || [ $tries = 1000 ]; do "
         "tries=$((tries + 1)); sleep 0.01; done; "
         "kill -CONT $!; timeout 20 sh -c 'echo > go'; wait $! && [ $tries != 1000 ]");
}

TEST(a_command_is_stopped_before_the_host_runs_out)
{
    write_file("m/proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 4000000 kB\n");
    write_file("low", "MemTotal: 8388608 kB\nMemAvailable: 100000 kB\n");
    write_file(".config/fwplan/fwplan.ini", "[plugin.cpu]\nroot = m\n");
    shell("fwplan " ON_CPU "--json -- sh -c 'echo $$ > pids; cat /proc/self/oom_score_adj > score; "
          "mv low m/proc/meminfo; sleep 99{batch}'");
    assert_has(text_of("tune.probes.0.reason"), "stopped before the host had none left");
    assert_all_ended();
    must("cat score");
    assert_string_equal(ran.out, "1000\n");
}

TEST(what_cannot_be_tuned_is_refused)
{
    static const char *const cases[][2] = {
        {ON_CPU "-- true", "the command has no {batch}"},
        {ON_CPU "-- ./nowhere {batch}", "cannot run ./nowhere: No such file"},
        {ON_CPU "--probe command", "--probe command needs a command"},
        {ON_CPU "--probe allocate -- true {batch}", "has no use for a command"},
        {ON_CPU "--seq-len 512 -- true {batch}", "--seq-len 512 has no bearing on a command"},
        {ON_CPU "--min-batch 0 -- true {batch}", "is not positive"},
        {ON_CPU, "no model was given"},
        {"tune qwen3-0.6b --device h100 --probe allocate", "--device h100 is not in this machine"},
        {"tune qwen3-0.6b --device h100 --task serve", "one --task that has a micro-batch"},
        {"tune qwen3-0.6b --device h100 --context 8k", "is not an option of finetune"},
        {"qwen3-0.6b --device h100 --max-batch 8", "it is for fwplan tune"},
        {"qwen3-0.6b --device h100 --save a.ini", "--save is for fwplan devices"},
        {"devices --catalog --save a.ini", "has no one device to write"},
        {"devices --catalog --measure", "needs a device that is in this machine"}};
    EACH(each, cases)
        assert_refused((*each)[0], (*each)[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_batch_doubles_and_then_bisects),
        RUN(accumulation_makes_up_the_global_batch),
        RUN(an_estimate_keeps_its_method_and_agrees_with_the_plan),
        RUN(allocating_takes_real_memory_and_keeps_clear_of_the_hosts_end),
        RUN(the_generator_is_put_back_and_no_reading_is_over_the_target),
        RUN(a_commands_peak_covers_its_whole_tree_once_and_brief_peaks_too),
        RUN(words_reach_the_command_as_they_are),
        RUN(a_failure_is_recorded_with_the_end_of_its_stderr),
        RUN(a_commands_children_end_with_it_and_with_the_program),
        RUN(a_command_is_asked_to_end_first_and_pauses_while_nobody_watches),
        RUN(a_command_is_stopped_before_the_host_runs_out),
        RUN(what_cannot_be_tuned_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
