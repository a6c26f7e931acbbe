/* The lora estimator's distance from traces and from real runs. */
#include "support/score.h"

#include <fwplan/fwplan.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct scored_file {
    const char *name;
    double tolerance; /* of each figure */
} scored_file;

/* `flags` is "--NAME VALUE --NAME VALUE ...". */
static double planned_figure(const fwplan_session *session, const char *model, char *flags,
                             const char *key)
{
    fwplan_error error;
    fwplan_job *job = fwplan_job_new(session);
    fwplan_status status = fwplan_job_set(job, "model", model, &error);
    while (!status && flags) {
        const char *name = strsep(&flags, " ") + strlen("--");
        status = fwplan_job_set(job, name, strsep(&flags, " "), &error);
    }
    fwplan_report *report = NULL;
    if (status || fwplan_plan(job, &report, &error))
        fail_msg("%s", error.message);
    double figure = NAN;
    assert_true(fwplan_report_number(report, key, &figure));
    fwplan_report_free(report);
    fwplan_job_free(job);
    return figure;
}

/* As score_file, for rows of one figure. There are hundreds, so they share one session. */
static score score_rows(const char *name, double tolerance)
{
    char path[1024], *line = NULL;
    size_t room = 0;
    snprintf(path, sizeof path, SOURCE_DIR "/tests/data/%s", name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    fwplan_session *session;
    fwplan_error error;
    assert_int_equal(fwplan_open(NULL, &session, &error), FWPLAN_OK);
    score sum = {0};
    while (getline(&line, &room, file) > 0) {
        if (*line == '#')
            continue;
        char *rest = line;
        const bool has_config = *line == '{';
        const char *model = strsep(&rest, has_config ? "\t" : " ");
        if (has_config)
            write_file("config.json", model);
        char *flags = strsep(&rest, "\t");
        const char *key = strsep(&rest, "=");
        assert_non_null(rest);
        const double wanted = strtod(rest, NULL);
        const double got = planned_figure(session, has_config ? "config.json" : model, flags, key);
        assert_near(got, wanted, tolerance);
        sum.figures++;
        sum.mean += fabs(got / wanted - 1);
        sum.worst = fmax(sum.worst, fabs(got / wanted - 1));
    }
    free(line);
    fclose(file);
    fwplan_close(session);
    assert_true(sum.figures > 0);
    sum.mean /= (double)sum.figures;
    print_message("%s: %zu figures, mean error %.2f%%, worst %.2f%%\n", name, sum.figures,
                  100 * sum.mean, 100 * sum.worst);
    return sum;
}

#define PLAIN "llama-3.1-8b --task finetune --device h100-sxm"

TEST(peaks_follow_steps_traced_on_one_gpu)
{
    /* The traces have a stand-in for Liger's loss, also in the families that Liger lacks. */
    must("mkdir -p data/constants");
    write_file("data/constants/transformers.ini", "[default]\nchunked_loss = 1\n");
    setenv("FWPLAN_DATA_DIR", "data", 1);
    score_rows("finetune_traces.tsv", 0.001);
    score_rows("finetune_nemotron.tsv", 0.02);
    plan(PLAIN);
    assert_quoted("finetune.memory.peak_bytes", score_rows("finetune_random.tsv", 0.02));
    unsetenv("FWPLAN_DATA_DIR");
}

TEST(peaks_follow_traces_of_sharding_kernels_and_optimizers)
{
    /* The worst is ZeRO-2's rank 0, which gets its part of the gradients later than the others. */
    static const scored_file files[] = {
        {"finetune_ddp.tsv", 0.002},           {"finetune_fsdp2.tsv", 0.035},
        {"finetune_fsdp1.tsv", 0.025},         {"finetune_hsdp.tsv", 0.045},
        {"finetune_no_sync.tsv", 0.03},        {"finetune_offload.tsv", 0.005},
        {"finetune_muon.tsv", 0.001},          {"finetune_expert_adapters.tsv", 0.005},
        {"finetune_in_backward.tsv", 0.01},    {"finetune_liger.tsv", 0.01},
        {"finetune_saved_modules.tsv", 0.001}, {"finetune_zero.tsv", 0.1}};
    const size_t count = sizeof files / sizeof files[0];
    double mean = 0;
    EACH(each, files)
        mean += score_rows(each->name, each->tolerance).mean / (double)count;
    plan(PLAIN " --gpus 2 --sharding zero2");
    assert_true(mean < json_object_get_double(json_object_object_get(
                           json_object_object_get(json_at("basis"), "finetune.memory.peak_bytes"),
                           "error")));

    /* Without checkpointing, a layer is taken to hold all that it saves until it ends. */
    assert_true(score_rows("finetune_activation_offload.tsv", 0.27).mean < 0.07);
    assert_true(score_rows("finetune_zero_offload.tsv", 0.18).mean < 0.05);
}

TEST(peaks_follow_traces_of_divided_sequences)
{
    score_rows("finetune_ring.tsv", 0.05);
    must("mkdir -p .config/fwplan");
    write_file(".config/fwplan/fwplan.ini", "[finetune]\ncp-method = ulysses\n");
    score_rows("finetune_ulysses.tsv", 0.04);
}

TEST(figures_stay_near_published_runs)
{
    /* At the settings that it gives, torchtune's run of 405 B would need what it reports for the
     * weights and the layers' inputs alone. */
    static const scored_file sources[] = {{"finetune_runs/fms_fused.tsv", 0.15},
                                          {"finetune_runs/fms_plain.tsv", 0.16},
                                          {"finetune_runs/fsdp_qlora.tsv", 0.14},
                                          {"finetune_runs/llama_factory.tsv", 0.23},
                                          {"finetune_runs/llama_factory_unsloth.tsv", 0.19},
                                          {"finetune_runs/qwen.tsv", 0.11},
                                          {"finetune_runs/torchtune.tsv", 0.55},
                                          {"finetune_runs/unsloth.tsv", 0.15},
                                          {"finetune_runs/unsloth_baseline.tsv", 0.04}};
    const size_t count = sizeof sources / sizeof sources[0];
    score over_sources = {0};
    EACH(each, sources)
        over_sources.mean += score_rows(each->name, each->tolerance).mean / (double)count;
    plan(PLAIN);
    assert_quoted("finetune.memory.required_bytes", over_sources);
}

/* Otherwise a device that is too small for the allocator could be said to fit. */
TEST(the_doubt_covers_the_allocators_waste)
{
    size_t rows = 0, above_plan = 0;
    for (figure_file in = open_figures("finetune_slack.tsv"); next_figure(&in); rows++) {
        const double excess = in.wanted - in.got;
        if (excess > real_of("finetune.doubt_bytes"))
            fail_msg("%s: %.0f bytes more than planned", in.row, excess);
        above_plan += excess > 0;
    }
    assert_true(above_plan > 0);
    print_message("%zu replays, %zu above the plan\n", rows, above_plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(peaks_follow_steps_traced_on_one_gpu),
        RUN(peaks_follow_traces_of_sharding_kernels_and_optimizers),
        RUN(peaks_follow_traces_of_divided_sequences),
        RUN(figures_stay_near_published_runs),
        RUN(the_doubt_covers_the_allocators_waste),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
