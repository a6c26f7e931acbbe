/* A stranger's estimator reaches flags, help, job files and every format through its tables. */
#include "support/support.h"

#define WITH(name) " --plugins-dir \"$TEST_PLUGINS/" name "\""
#define PLAN "llama-3.1-8b --device h100"

TEST(a_new_figure_is_computed_after_the_one_that_it_needs)
{
    plan(PLAN " --grid-intensity 0.25" WITH("carbon"));
    assert_near(real_of("pretrain.kg_co2"), 0.25 * real_of("pretrain.dense.gpu_hours"), 1e-12);
    assert_near(real_of("settings.grid_intensity"), 0.25, 0);
    assert_has(dump_of("basis"), "\"pretrain.kg_co2\":{\"basis\":\"rule-of-thumb\"");
}

TEST(it_shows_in_help_text_and_markdown)
{
    must("fwplan help pretrain" WITH("carbon"));
    assert_has(ran.out, "--grid-intensity X");
    assert_has(ran.out, "Kilograms of CO2");
    must("fwplan " PLAN " --explain" WITH("carbon"));
    assert_has(ran.out, " kg  ");
    assert_has(ran.out, "--grid-intensity 0.4");
    assert_has(ran.out, "Emissions: GPU-hours x grid intensity.");
    must("fwplan " PLAN " --format markdown" WITH("carbon"));
    assert_has(ran.out, "| Emissions | ");
}

TEST(its_option_is_a_job_key_and_is_validated)
{
    write_file("job.ini", "[pretrain]\nGrid_Intensity = 1\n");
    plan(PLAN " --job job.ini" WITH("carbon"));
    assert_near(real_of("pretrain.kg_co2"), real_of("pretrain.dense.gpu_hours"), 0);
    assert_refused(PLAN " --grid-intensity 3" WITH("carbon"),
                   "--grid-intensity 3 is above the most, 2");
    assert_refused(PLAN " --grid-intesity 1" WITH("carbon"), "did you mean --grid-intensity?");
    assert_refused(PLAN " --task serve --grid-intensity 1" WITH("carbon"),
                   "it is for --task pretrain");
    assert_refused(PLAN " --grid-intensity 1", "unknown option --grid-intensity");
}

TEST(estimators_share_an_option)
{
    plan(PLAN " --mfu 0.5" WITH("sharer"));
    assert_near(real_of("pretrain.sharer"), 0.5, 0);
    assert_near(real_of("settings.mfu"), 0.5, 0);

    /* It loads first, but the bundled default and range still hold. */
    plan(PLAN WITH("sharer"));
    assert_near(real_of("pretrain.sharer"), 0.35, 0);
    assert_refused(PLAN " --task pretrain --mfu 5" WITH("sharer"), "is above the most, 1");
}

TEST(a_fallback_gives_way)
{
    plan(PLAN WITH("finer_hours"));
    assert_near(real_of("pretrain.hours"), 7, 0);
    assert_true(real_of("pretrain.dense.hours") > 100);
}

TEST(a_new_ledger_term_counts_in_the_verdict)
{
    plan(PLAN " --task serve --concurrency 1 --knob 1e11" WITH("extra_term"));
    assert_int_equal(count_of("serve.ledger.extra"), 100000000000);
    assert_false(is_true("serve.fits"));
}

TEST(open_options_are_chosen_within_what_other_terms_leave)
{
    plan(PLAN " --task serve");
    const uint64_t sequences = count_of("serve.max_concurrency");
    plan(PLAN " --task serve --knob 2147483648" WITH("extra_term"));
    assert_true(is_true("serve.fits"));
    assert_int_equal(count_of("serve.max_concurrency"), sequences - 2);
}

TEST(an_estimator_that_has_no_use_for_the_model_goes_with_those_that_need_it)
{
    plan(PLAN WITH("picky") WITH("follower"));
    assert_true(is_true("pretrain.fits"));
    assert_null(json_at("pretrain.follower"));
    assert_has(dump_of("warnings"), "the estimator follower is left out");
    assert_int_equal(shell("fwplan " PLAN " --require-fit --json" WITH("picky_term")),
                     FWPLAN_NOTHING_FITS);
    assert_null(json_at("serve.fits"));
}

TEST(a_new_task_is_planned_and_one_that_makes_no_sense_is_left_out)
{
    plan(PLAN WITH("new_task"));
    assert_near(real_of("distil.new_task"), 7, 0);
    assert_null(json_at("distil.fits"));
    plan(PLAN WITH("senseless"));
    assert_has(dump_of("warnings"),
               "senseless is left out, because llama-3.1-8b has no use for it.");
    assert_refused(PLAN " --task distil" WITH("senseless"), "has no use for it");
}

TEST(an_estimators_refusal_is_traced_to_its_line)
{
    write_file("job.ini", "\nknob = 13\n");
    assert_refused(PLAN " --job job.ini" WITH("newer"), "job.ini:2: knob = 13 is unlucky");
    shell("fwplan " PLAN " --knob 14" WITH("older"));
    assert_failed(FWPLAN_FAILED, "the estimator older failed and gave no reason");
    shell("fwplan " PLAN " --knob 15" WITH("older"));
    assert_failed(FWPLAN_FAILED, "the estimator older gave no number");
}

TEST(estimators_that_do_not_compose_are_named)
{
    assert_refused(PLAN WITH("chicken") WITH("egg"), "cycle: chicken needs egg needs chicken");
    assert_refused(PLAN WITH("second_provider"),
                   "second_provider and dense both provide pretrain.dense.flops");
    assert_refused(PLAN WITH("above_figure"), "above_figure and dense both provide pretrain.dense");
    assert_refused(PLAN WITH("below_figure"), "both provide pretrain.dense.flops.more");
    assert_refused(PLAN WITH("twice"), "twice and twice both provide pretrain.twice");
    assert_refused(PLAN WITH("type_clash"),
                   "type_clash and calendar give the option tp different types");
    assert_refused(PLAN WITH("wrong_need"),
                   "give the quantity pretrain.topology.dp different types");
    assert_refused(PLAN WITH("default_clash"), "give the option mfu different defaults");
    assert_refused(PLAN WITH("task_clash"), "has the name of the task");
    assert_refused(PLAN WITH("core_clash"), "core_clash takes the name output");
    plan("plugins" WITH("type_clash"));
    assert_has(dump_of("warnings"), "Nothing can be planned");
}

#define CARBON "qwen3-8b --device h100 --plugins-dir \"$TEST_PLUGINS/carbon\" "

TEST(a_strangers_emitter_picks_its_task_and_implies_flags)
{
    must("fwplan " CARBON "--emit Offset");
    assert_string_equal(ran.out, "offset --intensity 0.5 'a model'\\''s run' \"\\\"\\u000a\"");
    plan(CARBON "--emit offset --grid-intensity 0.25 --gpus 1");
    assert_has(text_of("emit.text"), "--intensity 0.25");
    assert_string_equal(text_of("settings.task"), "pretrain");
    assert_has(ran.err, "This plan does not fit");
    assert_refused(CARBON "--emit offset --grid-intensity 2",
                   "--grid-intensity 2 cannot be offset");
    assert_refused(CARBON "--emit ofset", "did you mean offset?");
    assert_refused(CARBON "--emit offset --task serve", "is for --task pretrain alone");
}

TEST(advice_prepares_once_for_each_device_and_releases_all)
{
    must("fwplan qwen3-8b --task thrifty --device h100" WITH("thrifty") " 2>&1 >/dev/null | "
                                                                        "sort | uniq -c");

    /* For the plan, for the trials, and for the one with less memory. */
    assert_has(ran.out, " 3 prepared h100-sxm\n");
    assert_has(ran.out, " 3 released h100-sxm\n");
    assert_has(ran.out, " 1 prepared b300\n");
    assert_has(ran.out, " 1 released b300\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_new_figure_is_computed_after_the_one_that_it_needs),
        RUN(it_shows_in_help_text_and_markdown),
        RUN(its_option_is_a_job_key_and_is_validated),
        RUN(estimators_share_an_option),
        RUN(a_fallback_gives_way),
        RUN(a_new_ledger_term_counts_in_the_verdict),
        RUN(open_options_are_chosen_within_what_other_terms_leave),
        RUN(an_estimator_that_has_no_use_for_the_model_goes_with_those_that_need_it),
        RUN(a_new_task_is_planned_and_one_that_makes_no_sense_is_left_out),
        RUN(an_estimators_refusal_is_traced_to_its_line),
        RUN(estimators_that_do_not_compose_are_named),
        RUN(a_strangers_emitter_picks_its_task_and_implies_flags),
        RUN(advice_prepares_once_for_each_device_and_releases_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
