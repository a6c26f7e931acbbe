/* Holds the step time to published runs, and the fitting tools to the real program. */
#include "runs.h"
#include "session.h"
#include "support/score.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RUNS SOURCE_DIR "/tests/data/step_time_runs.tsv"

/* The mean over sources, so that one with many runs counts once. Their rows stand together. */
static score score_runs(void)
{
    FILE *file = fopen(RUNS, "r");
    assert_non_null(file);
    score all = {0};
    published_run run;
    for (bool has_more = read_run(file, &run); has_more; all.figures++) {
        char source[32];
        snprintf(source, sizeof source, "%s", run.source);
        double sum = 0, count = 0;
        for (; has_more && strcmp(run.source, source) == 0; has_more = read_run(file, &run)) {
            PRETRAIN("%s", run.arguments);
            sum += fabs(figure("step_seconds") / run.seconds - 1);
            count++;
        }
        print_message("%s: %.0f runs, mean error %.1f%%\n", source, count, 100 * sum / count);
        all.mean += sum / count;
    }
    assert_true(feof(file));
    fclose(file);
    assert_int_equal(all.figures, 8);
    all.mean /= (double)all.figures;
    return all;
}

TEST(published_runs_are_met_within_the_quoted_error)
{
    const score measured = score_runs();
    print_message("mean over sources %.2f%%\n", 100 * measured.mean);
    assert_true(measured.mean <= 0.08);
    plan("llama-3.1-8b --task pretrain --device h100 --gpus 64");

    /* It quotes the error of fit_step_time.py --leave-out, which takes too long for a test. */
    json_object *basis = json_object_object_get(json_at("basis"), "pretrain.step_seconds");
    assert_true(json_object_get_double(json_object_object_get(basis, "error")) > measured.mean);
}

TEST(the_driver_of_the_fit_times_a_run_as_a_plan_does)
{
#define ONE_RUN "mixtral-8x7b --device h100 --gpus 64 --tp 2 --pp 2 --ep 8 --recompute none"
    write_file("runs.tsv", "# one run\nsource\t" ONE_RUN "\t1\n");
    must("awk -F ' = ' '/^\\[/ { gsub(/[][]/, \"\"); section = $0 }"
         " /^[a-z].* = / { printf \"%%s.%%s=%%s \", section, $1, $2 } END { print \"\" }'"
         " \"$SOURCE/share/constants/step_time.ini\" > shipped"
         " && sed 's/hopper.matmul_efficiency=[0-9.]*/hopper.matmul_efficiency=0.1/' shipped"
         " | cat shipped - | '%s/step_time_driver' runs.tsv",
         LIBRARY_DIR);
    char *rest;
    const double shipped = strtod(ran.out, &rest), slowed = strtod(rest, NULL);
    PRETRAIN(ONE_RUN);
    assert_near(shipped, figure("step_seconds"), 1e-9);
    assert_true(slowed > 2 * shipped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_IN_SESSION(published_runs_are_met_within_the_quoted_error),
        RUN_IN_SESSION(the_driver_of_the_fit_times_a_run_as_a_plan_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
