/* The catalogue, device files, and devices from a stranger's plugin. */
#include "support/support.h"

#include <string.h>

#define SERVE "llama-3.1-8b --task serve"
#define ACME " --plugins-dir \"$TEST_PLUGINS/acme\"" ONLY

TEST(a_device_is_found_as_people_name_it)
{
    static const char *const cases[][2] = {{"H100", "h100-sxm"},
                                           {"4090", "rtx-4090"},
                                           {"RTX 4090", "rtx-4090"},
                                           {"rtx4090", "rtx-4090"},
                                           {"NVIDIA GeForce RTX 4090", "rtx-4090"},
                                           {"nvidia h100", "h100-sxm"},
                                           {"H100 PCIe", "h100-pcie"},
                                           {"H100_NVL", "h100-nvl"},
                                           {"A100", "a100-sxm-80gb"},
                                           {"A100-40GB", "a100-sxm-40gb"},
                                           {"nvidia a100 40gb", "a100-sxm-40gb"},
                                           {"a100 40gb pcie", "a100-pcie-40gb"},
                                           {"A10", "a10"},
                                           {"Tesla T4", "t4"},
                                           {"amd mi300x", "mi300x"},
                                           {"4070", "rtx-4070"},
                                           {"rtx 4070 ti", "rtx-4070-ti"},
                                           {"nvidia 5070", "rtx-5070"},
                                           {"L40", "l40"},
                                           {"trainium", "trainium1"},
                                           {"Strix Halo", "strix-halo"},
                                           {"thor", "jetson-thor"},
                                           {"Intel(R) Arc(TM) A770 Graphics", "arc-a770-16gb"},
                                           {"Intel(R) Arc(TM) Pro B60 Graphics", "arc-pro-b60"},
                                           {"AMD Radeon RX 9070 XT", "rx-9070-xt"},
                                           {"Radeon RX 7900 XTX", "rx-7900-xtx"},
                                           {"NVIDIA H100 80GB HBM3", "h100-sxm"},
                                           {"Apple M4 Pro", "m4-pro"}};
    EACH(each, cases) {
        plan(SERVE " --device '%s'", (*each)[0]);
        assert_string_equal(text_of("device.id"), (*each)[1]);
    }
}

TEST(a_name_that_is_unsure_gets_the_nearest_and_no_guess)
{
    assert_refused(SERVE " --device 9060", "did you mean rx-9060-xt-16gb?");
    assert_refused(SERVE " --device 'a100 pcie'", "did you mean a100-pcie-40gb or a100-pcie-80gb?");
    assert_refused(SERVE " --device rtx-4099", "rtx-4090");
    assert_refused(SERVE " --device '?'", "is not in the catalogue");
    assert_refused(SERVE " --device cpu:7", "use cpu:0 or");
    assert_refused(SERVE " --device tpu:0", "no device plugin has that name");
}

TEST(every_entry_has_a_source_and_every_price_a_date_and_each_is_found_by_its_name)
{
    plan("devices --catalog");
    assert_int_equal(length_of("warnings"), 0);
    json_object *devices = json_object_get(json_at("devices"));
    assert_true(json_object_array_length(devices) > 60);
    for (size_t i = 0; i < json_object_array_length(devices); i++) {
        json_object *device = json_object_array_get_idx(devices, i);
        assert_non_null(json_object_object_get(device, "source"));
        assert_int_equal(!json_object_object_get(device, "usd_per_hour"),
                         !json_object_object_get(device, "price_date"));
        plan(SERVE " --device '%s'",
             json_object_get_string(json_object_object_get(device, "name")));
        assert_true(json_object_equal(json_at("device"), device));
    }
    json_object_put(devices);
}

/* The quick searches for an alias, and for the count in 8xh100, rely on this. */
TEST(no_two_bundled_devices_share_a_name)
{
    must("cd '" SOURCE_DIR "/share/devices' && for file in *.ini; do "
         "{ echo \"${file%%.ini}\"; sed -n 's/^name = //p; s/^aliases = //p' \"$file\"; } | "
         "tr ',A-Z' '\\na-z' | tr -cd 'a-z0-9\\n' | sort -u; done > \"$HOME/names\"");
    must("sort names | uniq -c");
    assert_has(ran.out, " 1 h100\n");
    assert_lacks(ran.out, " 2 ");
    must("sed -n 's/^[0-9][0-9]*x//p' names > counted; ! grep -Fx -f counted names");
}

TEST(an_alias_that_a_users_file_shares_is_unsure)
{
    write_file(".config/fwplan/devices/mine.ini", "aliases = h100\nmemory = 80GiB\n");
    assert_refused(SERVE " --device h100", "could be several devices");
}

TEST(every_entry_has_a_rate_in_its_compute_type)
{
    plan("devices --catalog --offline");
    for (size_t i = 0; i < length_of("devices"); i++)
        assert_non_null(json_at("devices.%zu.peak_tflops", i));
    plan(SERVE " --device dgx-spark");
    assert_true(real_of("serve.decode_tokens_per_second") > 0);
}

/* recommendedMaxWorkingSetSize in llama.cpp's logs, and what an idle Spark has free. */
TEST(a_gpu_gets_only_its_share_of_unified_memory)
{
    static const struct {
        const char *id;
        uint64_t mib;
    } cases[] = {{"m1-ultra", 98304},   {"m2-max", 73728},    {"m3-ultra", 393216},
                 {"m4-pro", 49152},     {"m4-max", 98304},    {"m5-max", 110100},
                 {"dgx-spark", 118548}, {"strix-halo", 98304}};
    EACH(each, cases) {
        plan(SERVE " --device %s", each->id);
        assert_int_equal(count_of("device.memory_bytes"), each->mib * FWPLAN_MIB);
    }
}

TEST(a_machine_with_its_gpu_built_in_is_a_node_of_one)
{
    static const char *const names[] = {"m4-max",     "dgx-spark",   "gh200",
                                        "strix-halo", "jetson-thor", "./built-in.ini"};
    write_file("built-in.ini", "memory = 96GiB\nunified = yes\n");
    EACH(name, names) {
        plan(SERVE " --device %s --gpus 4", *name);
        assert_int_equal(count_of("settings.nodes"), 4);
    }

    /* Tensor parallelism then crosses the network, which on a Mac is Ethernet. */
    plan(SERVE " --device m4-max --engine plain --gpus 1");
    const double alone = real_of("serve.prefill_tokens_per_second");
    plan(SERVE " --device m4-max --engine plain --gpus 2 --tp 2");
    assert_true(real_of("serve.prefill_tokens_per_second") < 1.8 * alone);
}

TEST(a_number_before_the_name_counts_the_gpus)
{
    static const struct {
        const char *text, *id;
        uint64_t gpus;
    } cases[] = {{"8xH100", "h100-sxm", 8},      {"2x4090", "rtx-4090", 2},
                 {"8 x h100", "h100-sxm", 8},    {"8xh100-sxm", "h100-sxm", 8},
                 {"4X RTX 3090", "rtx-3090", 4}, {"7900xtx", "rx-7900-xtx", 1},
                 {"2x9070 xt", "rx-9070-xt", 2}};
    EACH(each, cases) {
        plan(SERVE " --device '%s'", each->text);
        assert_string_equal(text_of("device.id"), each->id);
        assert_int_equal(count_of("settings.gpus"), each->gpus);
    }
    plan(SERVE " --device 8xh100 --gpus 8 --nodes 2");
    assert_int_equal(count_of("settings.gpus_per_node"), 4);
    assert_refused(SERVE " --device 8xh100 --gpus 4", "--gpus 4 contradicts the device 8xh100");
    assert_refused(SERVE " --gpus 4 --device 8xh100", "--gpus 4 contradicts the device 8xh100");
    assert_refused(SERVE " --device 99999999999999999999xh100", "more than the most GPUs");
    assert_refused(SERVE " --device 8xh100 --nodes 3", "--device 8xh100 is not 3 nodes of 8");
    assert_refused(SERVE " --device 0xh100", "is not in the catalogue");
    assert_refused(SERVE " --device 8x", "is not in the catalogue");

    plan("search " SERVE " --devices 2xl4,4xa10");
    assert_true(length_of("search.results") > 0);
    for (size_t i = 0; i < length_of("search.results"); i++) {
        const bool is_l4 =
            strcmp(json_object_get_string(json_at("search.results.%zu.device", i)), "l4") == 0;
        assert_int_equal(json_object_get_int(json_at("search.results.%zu.gpus", i)), is_l4 ? 2 : 4);
    }
}

TEST(advice_and_lists_tell_a_count_from_its_device)
{
    plan("llama-3.1-70b --task serve --device 2x4090");
    assert_has(dump_of("serve.advice"), "\"--gpus\",\"8\",\"--device\",\"4090\"");
    plan("search " SERVE " --devices 1xl4,2xl4 --top 1000");
    assert_has(dump_of("search.results"), "1xl4");
    assert_has(dump_of("search.results"), "2xl4");
}

TEST(a_flag_wins_over_a_job_files_count_and_a_file_keeps_its_name)
{
    write_file("named.ini", "device = 8xh100\n");
    plan(SERVE " --job named.ini --gpus 2");
    assert_int_equal(count_of("settings.gpus"), 2);
    write_file("counted.ini", "gpus = 2\n");
    plan(SERVE " --job counted.ini --device 8xh100");
    assert_int_equal(count_of("settings.gpus"), 8);
    write_file(".config/fwplan/devices/2x3090.ini", "memory = 48GiB\n");
    plan(SERVE " --device 2x3090");
    assert_string_equal(text_of("device.id"), "2x3090");
    assert_int_equal(count_of("settings.gpus"), 1);
}

TEST(a_second_device_is_a_warning_that_names_both)
{
    plan(SERVE " --device 4090 --device h100");
    assert_string_equal(text_of("device.id"), "h100-sxm");
    assert_has(ran.err, "--device h100 replaces the earlier --device 4090");
    plan(SERVE " --device h100 --device H100");
    assert_lacks(ran.err, "replaces");
}

TEST(the_compute_type_is_bf16_where_there_is_one)
{
    plan(SERVE " --device h100");
    assert_string_equal(text_of("device.compute_dtype"), "bf16");
    assert_string_equal(text_of("device.compute_capability"), "9.0");
    assert_int_equal(count_of("device.memory_bytes"), 81559 * FWPLAN_MIB);
    plan("qwen3-0.6b --device t4");
    assert_string_equal(text_of("device.compute_dtype"), "fp16");
    assert_string_equal(text_of("settings.pretrain.precision"), "fp16");
    plan("qwen3-0.6b --task finetune --device t4 --precision bf16");
    assert_has(dump_of("warnings"), "t4 is not known to support --precision bf16");
}

TEST(a_file_that_is_dropped_in_adds_or_replaces_a_device)
{
    write_file(".config/fwplan/devices/rocket.ini",
               "[Device]\r\nName = Acme Rocket 2\r\nmemory = 48 GiB\r\nbf16_tflops = 100\r\n");
    write_file("team/devices/h100-sxm.ini", "memory = 80GB\nusd_per_hour = 1.5\n");
    plan(SERVE " --device 'acme rocket 2'");
    assert_int_equal(count_of("device.memory_bytes"), 48 * FWPLAN_GIB);
    assert_string_equal(text_of("device.compute_dtype"), "bf16");
    assert_null(json_at("serve.usd_per_hour"));
    must("FWPLAN_DATA_DIR=team fwplan " SERVE " --device h100-sxm --json");
    assert_near(real_of("serve.usd_per_hour"), 1.5, 0);
}

TEST(a_bad_device_file_stops_only_the_plan_that_wants_it)
{
    static const char *const cases[][2] = {
        {"name = x", "lacks a line such as memory = 24GiB"},
        {"memory = 24", "write the unit"},
        {"memroy = 1GiB", "did you mean memory?"},
        {"usd_per_hour = -1", "bad.ini:1: usd_per_hour = -1 is negative"},
        {"dtypes = int3", "is not fp32"},
        {"[card]", "unknown section [card]"}};
    EACH(each, cases) {
        write_file("etc/devices/bad.ini", (*each)[0]);
        assert_refused(SERVE " --device bad", (*each)[1]);
    }
    assert_refused(SERVE " --device 'my card'", "A device file was skipped");
    plan(SERVE " --device 4090");
    assert_has(dump_of("warnings"), "A device file was skipped");
}

TEST(flags_override_the_device)
{
    plan(SERVE " --device h100 --device-memory 24GiB --price 2 --peak-tflops 100 --nodes 2 "
               "--gpus-per-node 4");
    assert_int_equal(count_of("serve.available_bytes"), 24 * FWPLAN_GIB);
    assert_near(real_of("serve.usd_per_hour"), 16, 0);
    assert_near(real_of("device.peak_tflops"), 100, 0);
    assert_null(json_at("device.price_date"));
}

TEST(auto_takes_the_accelerator_with_the_most_free_memory)
{
    pick_plugins("cpu");
    plan(SERVE ACME);
    assert_string_equal(text_of("device.id"), "acme:1");
    assert_int_equal(count_of("serve.available_bytes"), 40 * FWPLAN_GIB);
    plan(SERVE " --device acme:0" ACME);
    assert_false(is_true("serve.fits"));
    plan(SERVE ONLY);
    assert_string_equal(text_of("device.id"), "cpu:0");
    assert_has(dump_of("warnings"), "this plan is for the CPU");
}

TEST(a_catalogue_device_opens_no_driver)
{
    pick_plugins("cpu");
    plan("llama-3.1-70b --device 4090" ACME);
    assert_string_equal(ran.err, "");
    plan("devices" ACME);
    assert_has(ran.err, "opened the driver");
}

TEST(a_missing_driver_is_quiet_and_a_broken_one_is_a_warning)
{
    pick_plugins("cpu");
    write_file("c.ini", "[plugin.acme]\nmode = absent\n");
    plan("devices --config c.ini" ACME);
    assert_int_equal(length_of("devices"), 1);
    assert_int_equal(length_of("warnings"), 0);
    plan("plugins --config c.ini" ACME);
    assert_has(text_of("plugins.0.reason"), "libacme.so is not installed");
    write_file("c.ini", "[plugin.acme]\nmode = broken\n");
    plan("devices --config c.ini" ACME);
    assert_has(dump_of("warnings"), "The device plugin acme failed: the driver is too old.");
    write_file("c.ini", "[plugin.acme]\nmode = nonsense\n");
    plan("devices --config c.ini" ACME);
    assert_int_equal(length_of("devices"), 1);
    assert_has(dump_of("warnings"), "for its device 0 it gives");
}

TEST(advice_offers_a_users_device_and_a_users_name_may_look_like_a_count)
{
    write_file(".config/fwplan/devices/mine.ini",
               "aliases = 2xh100\nbackend = cuda\nMEMORY = 48GiB\nfp16_tflops = 100\n"
               "USD_PER_HOUR = 0.01\n");
    plan("llama-3.1-8b --task serve --device t4");
    assert_has(dump_of("serve.advice"), "\"mine\"");
    plan(SERVE " --device 2xh100");
    assert_string_equal(text_of("device.id"), "mine");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_device_is_found_as_people_name_it),
        RUN(a_name_that_is_unsure_gets_the_nearest_and_no_guess),
        RUN(every_entry_has_a_source_and_every_price_a_date_and_each_is_found_by_its_name),
        RUN(no_two_bundled_devices_share_a_name),
        RUN(an_alias_that_a_users_file_shares_is_unsure),
        RUN(every_entry_has_a_rate_in_its_compute_type),
        RUN(a_gpu_gets_only_its_share_of_unified_memory),
        RUN(a_machine_with_its_gpu_built_in_is_a_node_of_one),
        RUN(a_number_before_the_name_counts_the_gpus),
        RUN(advice_and_lists_tell_a_count_from_its_device),
        RUN(a_flag_wins_over_a_job_files_count_and_a_file_keeps_its_name),
        RUN(a_second_device_is_a_warning_that_names_both),
        RUN(the_compute_type_is_bf16_where_there_is_one),
        RUN(a_file_that_is_dropped_in_adds_or_replaces_a_device),
        RUN(a_bad_device_file_stops_only_the_plan_that_wants_it),
        RUN(flags_override_the_device),
        RUN(auto_takes_the_accelerator_with_the_most_free_memory),
        RUN(a_catalogue_device_opens_no_driver),
        RUN(a_missing_driver_is_quiet_and_a_broken_one_is_a_warning),
        RUN(advice_offers_a_users_device_and_a_users_name_may_look_like_a_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
