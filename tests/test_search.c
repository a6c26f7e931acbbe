/* The search itself, on a task whose answers are known; then on the bundled tasks. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#define GRID "qwen3-8b --plugins-dir \"$TEST_PLUGINS/grid\" --task grid "
#define SMALL_CARD "--device h100 --device-memory 21GiB "

static const char *arguments_of(size_t result)
{
    static char line[2048];
    json_object *words = json_at("search.results.%zu.args", result);
    size_t used = 0;
    for (size_t i = 0; i < json_object_array_length(words); i++)
        used += (size_t)snprintf(line + used, sizeof line - used, "%s%s", i ? " " : "",
                                 json_object_get_string(json_object_array_get_idx(words, i)));
    return line;
}

TEST(a_strangers_options_are_varied_and_ranked)
{
    plan("search " GRID SMALL_CARD "--top 3");
    assert_int_equal(length_of("search.results"), 3);
    assert_has(arguments_of(0), "--mode fast --width 1 --depth 21");
    assert_has(arguments_of(1), "--mode fast --width 1 --depth 20");
    assert_has(arguments_of(2), "--mode fast --width 2 --depth 10");
    assert_near(real_of("search.results.0.grid.rate"), 21, 0);

    /* In each sound mode, widths 1, 2, 4 and 8 fit these depths, and one more is tried. */
    assert_int_equal(count_of("search.fitting"), 2 * (21 + 10 + 5 + 2));
    assert_int_equal(count_of("search.evaluated"), count_of("search.fitting") + 8);
    assert_int_equal(count_of("search.evaluated") + count_of("search.pruned"), 800);
    assert_int_equal(count_of("search.refused"), 400);
    plan("search " GRID SMALL_CARD "--objective memory");
    assert_has(arguments_of(0), "--mode fast --width 1 --depth 1");
}

TEST(a_given_option_stays_fixed)
{
    plan("search " GRID SMALL_CARD "--width 3 --mode slow");
    assert_has(arguments_of(0), "--mode slow --width 3 --depth 7");
    plan("search " GRID SMALL_CARD "--width 3 --mode slow --depth 2");
    assert_int_equal(count_of("search.evaluated"), 1);
}

TEST(devices_are_tried_in_numbers_up_to_a_bound)
{
    plan("search " GRID "--devices 4090,h100,H100 --width 8 --depth 10 --top 100");
    assert_string_equal(text_of("search.objective"), "cost");
    assert_int_equal(length_of("search.hardware"), 8);
    assert_has(arguments_of(0), "--device 4090 --gpus 4");
    plan("search " GRID "--devices 4090,h100 --width 8 --depth 10 --max-gpus 2");
    assert_int_equal(length_of("search.hardware"), 1);
    assert_has(arguments_of(0), "--device h100 --gpus 2");
}

TEST(when_nothing_fits_the_closest_is_shown)
{
    assert_int_equal(shell("fwplan search " GRID SMALL_CARD "--depth 22 --json"), 3);
    assert_int_equal(length_of("search.results"), 0);
    assert_int_equal(count_of("search.closest.grid.shortfall_bytes"), FWPLAN_GIB);
    assert_has(ran.err, "the closest plan is 1.0 GiB short");
    assert_int_equal(shell("fwplan search " GRID SMALL_CARD "--depth 22"), 3);
    assert_has(ran.out, "This one came closest");
}

TEST(a_long_search_shows_progress)
{
    must("fwplan search " GRID
         "--devices h100 --max-gpus 64 --exhaustive --threads 1 --pause 1100000 --top 1");
    assert_has(ran.err, "search: 4,096 plans so far");
}

TEST(a_search_that_makes_no_sense_is_refused)
{
    assert_refused("search qwen3-8b --device h100", "a search is for one task");
    assert_refused("search " GRID SMALL_CARD "--mode unsound", "--mode unsound is no way to work");
    assert_refused("search " GRID SMALL_CARD "--devices all", "does not go with --device");
    assert_refused("search " GRID "--devices h100,nonesuch",
                   "--devices nonesuch is not in the catalogue");
    assert_refused("search " GRID "--devices ,", "names none");
    assert_refused("search bert-base-uncased --task serve --device h100 --objective memory",
                   "generates no tokens");
    assert_refused("qwen3-8b --top 3", "it is for fwplan search");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_strangers_options_are_varied_and_ranked),
        RUN(a_given_option_stays_fixed),
        RUN(devices_are_tried_in_numbers_up_to_a_bound),
        RUN(when_nothing_fits_the_closest_is_shown),
        RUN(a_long_search_shows_progress),
        RUN(a_search_that_makes_no_sense_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
