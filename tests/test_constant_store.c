#include "support/support.h"

#include "kit/constant_store.h"

typedef struct rates {
    double low;
} rates;

static const fwplan_constant_group narrow = {
    .size = FWPLAN_CONSTANT_GROUP_SIZE,
    .table = "rates",
    .constants = (const fwplan_constant *const[]){FWPLAN_CONSTANT(rates, low, .maximum = 1), NULL}};

static constant_store open_store(arena *memory)
{
    write_file("mine/constants/rates.ini", "[default]\nmine = 5\n");
    write_file("install/former_constants.ini", "");
    write_file("install/constants/rates.ini", "[default]\nlow = 1\nhigh = 2\nmine = 0\n"
                                              "[fast]\nlow = 3\nmine = 0\n[faster]\nhigh = 4\n");
    list directories = {0};
    list_add(memory, &directories, "mine");
    list_add(memory, &directories, "install");
    constant_store store = {0};
    assert_int_equal(open_constants(memory, &directories, &store, NULL), FWPLAN_OK);
    return store;
}

TEST(an_answer_does_not_depend_on_what_was_asked_before)
{
    static const struct {
        const char *sections, *key;
        double value; /* 0 if there is none */
    } cases[] = {{"", "low", 1},
                 {"", "high", 2},
                 {"", "absent", 0},
                 {"fast", "LOW", 3},
                 {"fast", "high", 2},
                 {"fast", "mine", 5},
                 {"faster,fast", "low", 3},
                 {"faster,fast", "high", 4},
                 {"slow", "low", 1}};
    arena memory = {0};
    const constant_store store = open_store(&memory);
    for (size_t stride = 1; stride < COUNT_OF(cases); stride++) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            const size_t at = i * stride % COUNT_OF(cases);
            double value = 0;
            assert_int_equal(constant_value(&store, NULL, "rates", cases[at].sections,
                                            cases[at].key, &value, NULL),
                             cases[at].value > 0 ? FWPLAN_OK : FWPLAN_NOT_FOUND);
            assert_near(value, cases[at].value, 0);
        }
    }
    arena_free(&memory);
}

TEST(each_plugin_is_held_to_its_own_range)
{
    const fwplan_constant_group *const groups[] = {&narrow, NULL};
    arena memory = {0};
    const constant_store store = open_store(&memory);
    for (int round = 0; round < 2; round++) {
        double value;
        fwplan_error error;
        assert_int_equal(constant_value(&store, NULL, "rates", "fast", "low", &value, &error),
                         FWPLAN_OK);
        assert_int_equal(constant_value(&store, groups, "rates", "fast", "low", &value, &error),
                         FWPLAN_BAD_INPUT);
        assert_has(error.message, "rates.ini:6: low = 3 is not between 0 and 1");
    }
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(an_answer_does_not_depend_on_what_was_asked_before),
        RUN(each_plugin_is_held_to_its_own_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
