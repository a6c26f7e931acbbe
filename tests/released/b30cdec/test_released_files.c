/* Files as users of this release stored them, and command lines that they kept in scripts. */
#include "released/released.h"

#include <string.h>

#define JOBS "\"$FROZEN\"/files/job"

/* Copies files and folders of files/home into the user's configuration directory. */
static void install(const char *names)
{
    must("mkdir -p .config/fwplan && cd \"$FROZEN/files/home\" && cp -r %s ~/.config/fwplan",
         names);
}

TEST(a_job_file_with_every_section_plans_and_tunes)
{
    plan("--job " JOBS "/every-section.ini");
    assert_no_warning();
    assert_int_equal(count_of("model.layers"), 2);
    assert_int_equal(count_of("model.vocabulary"), 1000);
    assert_int_equal(count_of("model.hidden_size"), 256);
    assert_string_equal(text_of("settings.finetune.device"), "every-key");
    assert_string_equal(text_of("settings.finetune.method"), "qlora");
    assert_int_equal(count_of("settings.finetune.lora_rank"), 32);
    assert_int_equal(count_of("settings.finetune.seq_len"), 2048);
    assert_int_equal(count_of("settings.finetune.tokens"), 50000000);
    assert_true(is_true("settings.finetune.checkpointing"));
    assert_string_equal(text_of("settings.pretrain.device"), "h100-sxm");
    assert_int_equal(count_of("settings.pretrain.gpus"), 16);
    assert_int_equal(count_of("settings.pretrain.tokens"), 1000000000000);
    assert_near(real_of("settings.serve.price"), 2.5, 0);
    assert_string_equal(text_of("settings.serve.kv_dtype"), "fp8");
    assert_int_equal(count_of("settings.serve.device_memory"), 24 * FWPLAN_GIB);

    plan("tune --job " JOBS "/every-section.ini");
    assert_int_equal(count_of("tune.probes.0.batch_size"), 2);
    assert_int_equal(count_of("tune.resolved_batch_size"), 4);
}

TEST(fwplan_ini_chooses_plugins_and_defaults)
{
    install("fwplan.ini");
    must("cp -r \"$BUILT/plugins\" .config/fwplan && cp -r \"$BUILT/plugins/distil\" more");
    plan("llama-3.1-8b --task pretrain,serve,distil");
    assert_no_warning();
    assert_string_equal(text_of("device.id"), "rtx-4090");
    assert_near(real_of("settings.price"), 0.4, 0);
    assert_int_equal(count_of("settings.serve.context"), 32768);
    assert_near(real_of("pretrain.hours"), real_of("pretrain.dense.hours"), 0); /* no step_time */

    plan("devices --device rocket:1");
    plan("devices --device ram:0");
    assert_string_equal(text_of("devices.0.name"), "Spare card");
}

TEST(device_files_open_whole)
{
    install("devices");
    plan("llama-3.1-8b --device 'acme r2' --gpus 8");
    assert_no_warning();
    assert_string_equal(text_of("device.name"), "Acme Rocket 2");
    assert_int_equal(count_of("device.memory_bytes"), 48 * FWPLAN_GIB);
    assert_int_equal(count_of("settings.nodes"), 2);
    assert_near(real_of("settings.pretrain.network_gbit"), 200, 0);

    /* Whatever was read is written back. */
    must("fwplan devices --device every-key --save again.ini >/dev/null && grep -c = again.ini");
    assert_string_equal(ran.out, "31\n"); /* all but the type and `unified`, which are the usual */

    plan("devices --device saved");
    assert_no_warning();
    assert_int_equal(count_of("devices.0.memory_bytes"), 256 * FWPLAN_MIB);
    assert_near(real_of("devices.0.peak_tflops"), 12.5, 0);
    assert_near(real_of("devices.0.bandwidth_gbps"), 50, 0);
}

TEST(a_preset_of_a_family_with_its_own_blocks_is_counted)
{
    const uint64_t hidden = 64, eye = 8;
    const uint64_t layer =
        2 * hidden * (hidden + hidden / 2) + 2 * hidden * 4 * hidden + 3 * hidden;
    const uint64_t decoder = 4 * layer + 2 * hidden * 1000 + hidden;
    const uint64_t eye_layer = 4 * eye * eye + 2 * eye * 16 + 2 * eye;
    const uint64_t tower = 3 * eye_layer + 2 * eye * 10 + eye + hidden * (eye + 1);
    install("models architectures blocks");
    plan("model acme/Orion-Tiny --offline --explain");
    assert_no_warning();
    assert_true(is_true("model.exact"));
    assert_int_equal(count_of("model.parameters"), decoder + tower);
    assert_has(dump_of("model.groups"), "window 1024");
    assert_has(dump_of("model.groups"), "\"attention.q_proj\"");
}

/* Each file is the release's, whole, with one line edited. */
TEST(copies_of_the_constants_open_whole_and_move_a_figure)
{
    static const struct {
        const char *file, *key, *value, *arguments, *figure;
    } edits[] = {
        {"dense", "peak_tflops", "100", "pretrain --device ./bare.ini", "pretrain.dense.hours"},
        {"engines", "vllm_libraries_mib", "4000", "serve --engine vllm", "serve.ledger.runtime"},
        {"finetune", "cached_share", "0.9", "finetune", "finetune.memory.reserved_bytes"},
        {"latency", "step_us", "9000", "serve", "serve.request_seconds"},
        {"runtime", "context_mib", "4000", "finetune", "finetune.memory.required_bytes"},
        {"step_time", "memory_efficiency", "0.3", "pretrain", "pretrain.step_seconds"}};
    write_file("bare.ini", "memory = 80GiB\n");
    must("mkdir -p .config/fwplan && cp -r \"$FROZEN/files/constants\" .config/fwplan");
    plan("llama-3.2-1b --device h100");

    /* These two keys have no mechanism any more, and each warning says what replaces it. */
    assert_int_equal(length_of("warnings"), 2);
    assert_has(dump_of("warnings"), "fsdp_attention_share is no longer read; attention_share");
    assert_has(dump_of("warnings"), "idle_tiles is no longer read; last_wave_ns");
    EACH(edit, edits) {
        plan("llama-3.2-1b --device h100 --task %s", edit->arguments);
        const double before = real_of(edit->figure);
        must("sed -i 's/^%s = .*/%s = %s/' .config/fwplan/constants/%s.ini", edit->key, edit->key,
             edit->value, edit->file);
        plan("llama-3.2-1b --device h100 --task %s", edit->arguments);
        if (!(real_of(edit->figure) > before))
            fail_msg("%s in %s.ini does not raise %s", edit->key, edit->file, edit->figure);
    }
}

static void assert_read_train_sh(uint64_t pp)
{
    assert_no_warning();
    assert_has(text_of("settings.megatron_args"), "files/job/train.sh");
    assert_string_equal(text_of("model.source"), "megatron-args");
    assert_int_equal(count_of("model.parameters"), 8030261248);
    assert_string_equal(text_of("settings.task"), "pretrain");
    assert_int_equal(count_of("settings.seq_len"), 8192);
    assert_int_equal(count_of("pretrain.topology.gpus"), 32);
    assert_int_equal(count_of("pretrain.topology.tp"), 2);
    assert_int_equal(count_of("pretrain.topology.pp"), pp);
}

TEST(megatron_args_is_a_flag_and_a_key)
{
    plan("--megatron-args " JOBS "/train.sh --device h100");
    assert_read_train_sh(4);
    plan("--job " JOBS "/megatron.ini");
    assert_read_train_sh(2);
    plan("--megatron-args " JOBS "/train.yaml --device h100");
    assert_int_equal(count_of("model.layers"), 12);
    assert_int_equal(count_of("settings.micro_batch"), 4);
    plan("model --megatron-args " JOBS "/train.sh");
    assert_int_equal(count_of("model.parameters"), 8030261248);
}

/* In this release, reading Megatron's files and every --emit needed no other plugin. */
TEST(a_directory_of_estimators_alone_reads_and_emits)
{
    static const char *const emitted[][2] = {{"transformers", "per_device_train_batch_size"},
                                             {"megatron", "--num-layers 32"},
                                             {"vllm", "vllm serve"},
                                             {"sglang", "sglang.launch_server"},
                                             {"llama.cpp", "llama-server"}};
    must("mkdir only && find \"$TESTED\"/lib* -name 'estimator-*.so' -exec cp {} only ';'");
    plan("--megatron-args " JOBS "/train.sh --device h100" ONLY);
    assert_read_train_sh(4);
    EACH(each, emitted) {
        must("fwplan llama-3.1-8b --device h100 --emit %s" ONLY, (*each)[0]);
        assert_has(ran.out, (*each)[1]);
    }
    assert_refused("gpt2 --device cpu:0" ONLY, "no device plugin has that name");
}

TEST(other_spellings_of_flags_and_values_hold)
{
    static const char *const on[] = {"on", "true", "Yes", "1"}, *const off[] = {"OFF", "false",
                                                                                "no", "0"};
    EACH(word, on) {
        plan("plan gpt2 --Device=H100 --task finetune --CHECKPOINTING %s", *word);
        assert_true(is_true("settings.checkpointing"));
    }
    EACH(word, off) {
        plan("gpt2 --device 'NVIDIA H100' --task pretrain --sequence_parallel=%s --tp auto", *word);
        assert_false(is_true("settings.sequence_parallel"));
    }
    must("fwplan -h >short && fwplan help >word && fwplan --help >long && cmp short long && "
         "cmp word long");
    assert_int_equal(shell("fwplan llama-3.1-405b --device a10 --task serve --require-fit"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_RELEASED(a_job_file_with_every_section_plans_and_tunes),
        RUN_RELEASED(fwplan_ini_chooses_plugins_and_defaults),
        RUN_RELEASED(device_files_open_whole),
        RUN_RELEASED(a_preset_of_a_family_with_its_own_blocks_is_counted),
        RUN_RELEASED(copies_of_the_constants_open_whole_and_move_a_figure),
        RUN_RELEASED(megatron_args_is_a_flag_and_a_key),
        RUN_RELEASED(a_directory_of_estimators_alone_reads_and_emits),
        RUN_RELEASED(other_spellings_of_flags_and_values_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
