#include "support/support.h"

#include "kit/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

TEST(whole_numbers_are_read_exactly)
{
    static const struct {
        const char *text;
        fwplan_type type;
        uint64_t value;
    } cases[] = {{"7B", FWPLAN_COUNT, 7000000000},
                 {"1.7b", FWPLAN_COUNT, 1700000000},
                 {"15T", FWPLAN_COUNT, 15000000000000},
                 {"1.48e+13", FWPLAN_COUNT, 14800000000000},
                 {"1_000", FWPLAN_COUNT, 1000},
                 {"32k", FWPLAN_COUNT, 32000},
                 {"1,000,000", FWPLAN_COUNT, 1000000},
                 {"32,768", FWPLAN_LENGTH, 32768},
                 {"1.500B", FWPLAN_COUNT, 1500000000},
                 {"4096.000", FWPLAN_LENGTH, 4096},
                 {"80G", FWPLAN_BYTES, 85899345920},
                 {"512Mi", FWPLAN_BYTES, 536870912},
                 {"+8.000000000000000000000000", FWPLAN_COUNT, 8},
                 {"007", FWPLAN_COUNT, 7},
                 {"1050e-1", FWPLAN_COUNT, 105},
                 {"9007199254740993", FWPLAN_COUNT, 9007199254740993},
                 {"32K", FWPLAN_LENGTH, 32768},
                 {"0.5k", FWPLAN_LENGTH, 512},
                 {"1M", FWPLAN_LENGTH, 1048576},
                 {"24GiB", FWPLAN_BYTES, 25769803776},
                 {"80 gb", FWPLAN_BYTES, 80000000000},
                 {"24576MiB", FWPLAN_BYTES, 25769803776},
                 {"23.99GiB", FWPLAN_BYTES, 25759066357},
                 {"1.0000000000000002GiB", FWPLAN_BYTES, 1073741824}};
    EACH(each, cases) {
        uint64_t value = 0;
        assert_null(parse_whole(each->text, each->type, &value));
        assert_int_equal(value, each->value);
    }
}

TEST(bad_whole_numbers_get_their_own_reason)
{
    static const struct {
        const char *text;
        fwplan_type type;
        const char *fault;
    } cases[] = {{"", FWPLAN_COUNT, "not a number"},
                 {"lots", FWPLAN_COUNT, "not a number"},
                 {"nan", FWPLAN_COUNT, "not a number"},
                 {"1_", FWPLAN_COUNT, "not a number"},
                 {"1.2.3", FWPLAN_COUNT, "not a number"},
                 {"1 000", FWPLAN_COUNT, "not a number"},
                 {"0x10", FWPLAN_COUNT, "unknown unit"},
                 {"1,5", FWPLAN_COUNT, "comma"},
                 {"1,500B", FWPLAN_COUNT, "comma"},
                 {"0,500", FWPLAN_COUNT, "comma"},
                 {"10,00,000", FWPLAN_COUNT, "comma"},
                 {"1,0000", FWPLAN_COUNT, "comma"},
                 {"32.000", FWPLAN_LENGTH, "ambiguous"},
                 {"1.000.000", FWPLAN_COUNT, "ambiguous"},
                 {"-4", FWPLAN_COUNT, "negative"},
                 {"2.5", FWPLAN_COUNT, "not a whole"},
                 {"1e-99999999999999999999", FWPLAN_COUNT, "not a whole"},
                 {"0.3k", FWPLAN_LENGTH, "not a whole"},
                 {"7B", FWPLAN_LENGTH, "unknown unit"},
                 {"24Gs", FWPLAN_BYTES, "unknown unit"},
                 {"18446744073709551617", FWPLAN_COUNT, "too large"},
                 {"1e99999999999999999999", FWPLAN_COUNT, "too large"},
                 {"9999999TiB", FWPLAN_BYTES, "too large"}};
    EACH(each, cases) {
        uint64_t value;
        assert_has(parse_whole(each->text, each->type, &value), each->fault);
    }
}

TEST(reals_are_plain_decimals)
{
    static const char *const bad[] = {"inf", "nan", "0x1p3", "0,35", "35%", "-0.1", "1e999", ""};
    double value;
    assert_null(parse_real(".35", &value));
    assert_near(value, 0.35, 0);
    assert_null(parse_real("1_000.5e1", &value));
    assert_near(value, 10005, 0);
    EACH(text, bad)
        assert_non_null(parse_real(*text, &value));
}

TEST(numbers_are_written_for_people)
{
    arena memory = {0};
    assert_string_equal(with_commas(&memory, 1048576), "1,048,576");
    assert_string_equal(in_short(&memory, 8030261248), "8.03 B");
    assert_string_equal(in_short(&memory, 999999999), "1.00 B");
    assert_string_equal(in_gib(&memory, 1), "<0.01");
    assert_string_equal(in_bytes(&memory, 3 * FWPLAN_GIB / 2), "1.5 GiB");
    assert_string_equal(rounded(&memory, 1053.25), "1,053");
    assert_string_equal(exact_real(&memory, 0.1), "0.1");
    assert_string_equal(exact_real(&memory, 0.1 + 0.2), "0.30000000000000004");
    arena_free(&memory);
}

TEST(overflow_is_sticky)
{
    const uint64_t huge = fwplan_mul(UINT64_C(1) << 40, UINT64_C(1) << 40);
    assert_int_equal(huge, FWPLAN_OVERFLOW);
    assert_int_equal(fwplan_add(huge, 1), FWPLAN_OVERFLOW);
    assert_int_equal(fwplan_div_up(huge, 8), FWPLAN_OVERFLOW);
    assert_int_equal(fwplan_whole(1e19), FWPLAN_OVERFLOW);
    assert_int_equal(fwplan_round_up(129, 128), 256);
}

TEST(reals_round_as_strtod_does)
{
    for (uint64_t digits = 1; digits < UINT64_C(1) << 60; digits = digits * 3 / 2 + 1) {
        for (int tens = -25; tens <= 25; tens++) {
            char text[64];
            double value;
            snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, tens);
            assert_null(parse_real(text, &value));
            assert_true(value == strtod(text, NULL));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(whole_numbers_are_read_exactly),
        RUN(bad_whole_numbers_get_their_own_reason),
        RUN(reals_are_plain_decimals),
        RUN(numbers_are_written_for_people),
        RUN(overflow_is_sticky),
        RUN(reals_round_as_strtod_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
