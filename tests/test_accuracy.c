/* Holds the estimators to figures from real frameworks, and prints the errors that
 * docs/accuracy.md quotes. A row of a data file is "ARGUMENTS<tab>KEY=FIGURE KEY=FIGURE ...",
 * after "CONFIG<tab>" where the model is no preset. */
#include "support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct score {
    size_t figures;
    double mean;
    double worst;
    size_t too_low;
} score;

static score score_file(const char *name, double tolerance)
{
    char path[1024], *line = NULL;
    size_t room = 0;
    snprintf(path, sizeof path, SOURCE_DIR "/tests/data/%s", name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    score sum = {0};
    while (getline(&line, &room, file) > 0) {
        if (*line == '#')
            continue;
        char *rest = line;
        if (*line == '{')
            write_file("config.json", strsep(&rest, "\t"));
        plan("%s %s", *line == '{' ? "config.json" : "", strsep(&rest, "\t"));
        while (rest && *rest) {
            const double got = real_of(strsep(&rest, "="));
            const double wanted = rest ? strtod(strsep(&rest, " \n"), NULL) : NAN;
            assert_near(got, wanted, tolerance);
            sum.figures++;
            sum.mean += fabs(got / wanted - 1);
            sum.worst = fmax(sum.worst, fabs(got / wanted - 1));
            sum.too_low += got < wanted;
        }
    }
    free(line);
    fclose(file);
    assert_true(sum.figures > 0);
    sum.mean /= (double)sum.figures;
    print_message("%s: %zu figures, mean error %.2f%%, worst %.2f%%, %zu too low\n", name,
                  sum.figures, 100 * sum.mean, 100 * sum.worst, sum.too_low);
    return sum;
}

/* The report quotes the mean error, rounded up to a tenth of a percent. */
static void assert_quoted(const char *key, score measured)
{
    json_object *basis = json_object_object_get(json_at("basis"), key);
    assert_near(json_object_get_double(json_object_object_get(basis, "error")),
                ceil(1000 * measured.mean) / 1000, 1e-9);
}

TEST(presets_have_the_counts_of_transformers)
{
    score_file("presets.tsv", 0);
}

TEST(random_configs_have_the_counts_of_transformers)
{
    score_file("random_configs.tsv", 0);
}

TEST(fine_tuning_peaks_follow_traced_steps)
{
    assert_quoted("finetune.memory.peak_bytes", score_file("finetune_traces.tsv", 0.07));
}

TEST(fine_tuning_stays_near_published_runs)
{
    score_file("finetune_runs.tsv", 0.3);
}

TEST(ranks_have_megatrons_parameters_and_static_bytes)
{
    score_file("megatron_ranks.tsv", 1e-9);
}

TEST(pre_training_peaks_follow_published_runs)
{
    assert_quoted("pretrain.peak_bytes", score_file("pretrain_runs.tsv", 0.03));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(presets_have_the_counts_of_transformers),
        RUN(random_configs_have_the_counts_of_transformers),
        RUN(fine_tuning_peaks_follow_traced_steps),
        RUN(fine_tuning_stays_near_published_runs),
        RUN(ranks_have_megatrons_parameters_and_static_bytes),
        RUN(pre_training_peaks_follow_published_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
