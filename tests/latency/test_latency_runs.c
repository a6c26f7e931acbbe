/* The latency estimator against published runs. */
#include "support/score.h"

#include <stdio.h>

static const char *const sources[] = {"llama-bench", "qwen2.5-vllm", "qwen3-sglang", "rocm-vllm",
                                      "trtllm-max"};

/* The mean over the sources, so that one with many runs counts once. */
static score score_sources(bool each_left_out)
{
    const size_t count = sizeof sources / sizeof sources[0];
    score all = {0};
    EACH(source, sources) {
        char name[64];
        snprintf(name, sizeof name, "serve_speed/%s.tsv", *source);
        if (each_left_out)
            must("mkdir -p .config/fwplan/constants && "
                 "cp \"$SOURCE/tests/data/serve_speed/without-%s.ini\" "
                 ".config/fwplan/constants/latency.ini",
                 *source);
        all.mean += score_file(name, 1).mean / (double)count;
    }
    print_message("mean over the sources: %.2f%%\n", 100 * all.mean);
    return all;
}

TEST(the_bundled_constants_fit_their_sources)
{
    assert_true(score_sources(false).mean < 0.10);
}

TEST(the_report_quotes_the_error_on_sources_left_out_of_the_fit)
{
    const score left_out = score_sources(true);
    assert_true(left_out.mean < 0.15);
    assert_quoted("serve.output_tokens_per_second", left_out);
    assert_quoted("serve.time_to_first_token_seconds", left_out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_bundled_constants_fit_their_sources),
        RUN(the_report_quotes_the_error_on_sources_left_out_of_the_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
