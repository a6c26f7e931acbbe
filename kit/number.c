#include "kit/number.h"

#include "kit/names.h"
#include "kit/text.h"

#include <fwplan/checked.h>

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct suffix {
    const char *text;
    int tens;
    int twos;
} suffix;

static const suffix count_suffixes[] = {{"", 0, 0},  {"k", 3, 0},  {"m", 6, 0},
                                        {"b", 9, 0}, {"t", 12, 0}, {NULL, 0, 0}};
static const suffix length_suffixes[] = {{"", 0, 0}, {"k", 0, 10}, {"m", 0, 20}, {NULL, 0, 0}};

/* A bare G is GiB, as in "A100-80G", Slurm's --mem and free -h: memory is built in powers of two.
 */
static const suffix byte_suffixes[] = {
    {"", 0, 0},    {"b", 0, 0},    {"kb", 3, 0},   {"mb", 6, 0},   {"gb", 9, 0},
    {"tb", 12, 0}, {"kib", 0, 10}, {"mib", 0, 20}, {"gib", 0, 30}, {"tib", 0, 40},
    {"k", 0, 10},  {"m", 0, 20},   {"g", 0, 30},   {"t", 0, 40},   {"ki", 0, 10},
    {"mi", 0, 20}, {"gi", 0, 30},  {"ti", 0, 40},  {NULL, 0, 0}};

/* digits x 10^tens */
typedef struct decimal {
    uint64_t digits;
    long tens;
    bool negative;
    const char *rest;
} decimal;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The length of a start such as 1,000,000, whose commas can only group thousands; else 0. */
static size_t grouped_length(const char *text)
{
    const size_t first = strspn(text, ASCII_DIGITS);
    size_t length = first;
    while (text[length] == ',' && strspn(text + length + 1, ASCII_DIGITS) == 3)
        length += 4;
    return first <= 3 && length > first && first && *text != '0' ? length : 0;
}

/* A bare 32.000 is 32 in one country, and 32,000 in the next. */
static bool may_group_by_point(const char *text)
{
    const size_t first = strspn(text, ASCII_DIGITS);
    return first && first <= 3 && *text != '0' && text[first] == '.' &&
           strspn(text + first + 1, ASCII_DIGITS) == 3 &&
           (!text[first + 4] || text[first + 4] == '.');
}

/* Zeros are held back until a later digit needs them, so that 1.000... cannot overflow. Commas
 * are passed over before `commas_end`. */
static bool read_decimal(const char *text, const char *commas_end, decimal *number)
{
    *number = (decimal){.negative = *text == '-'};
    text += *text == '-' || *text == '+';
    bool any = false, in_fraction = false;
    long zeros = 0;
    for (;; text++) {
        if (*text == '.' && !in_fraction) {
            in_fraction = true;
        } else if (is_digit(*text)) {
            any = true;
            number->tens -= in_fraction;
            zeros++;
            for (; *text != '0' && zeros > 0; zeros--)
                number->digits = fwplan_mul(number->digits, 10);
            number->digits = fwplan_add(number->digits, (uint64_t)(*text - '0'));
        } else if (!((*text == '_' || (*text == ',' && text < commas_end)) && any &&
                     is_digit(text[1]))) {
            break;
        }
    }
    number->tens += zeros;
    if ((*text == 'e' || *text == 'E') && is_digit(text[1 + (text[1] == '-' || text[1] == '+')])) {
        char *end;
        const long limit = 9999, exponent = strtol(text + 1, &end, 10);
        number->tens += exponent > limit ? limit : exponent < -limit ? -limit : exponent;
        text = end;
    }
    while (*text == ' ')
        text++;
    number->rest = text;
    return any;
}

static const suffix *find_suffix(fwplan_type type, const char *text)
{
    const suffix *known = type == FWPLAN_BYTES    ? byte_suffixes
                          : type == FWPLAN_LENGTH ? length_suffixes
                                                  : count_suffixes;
    while (known->text && !same_name(known->text, text))
        known++;
    return known->text ? known : NULL;
}

static const char *not_a_number(const char *text)
{
    /* Where a fraction may be meant, 1,024 is a thousand in one country and about one in the next.
     */
    return strchr(text, ',') ? "has a comma, which is ambiguous" : "is not a number";
}

const char *parse_whole(const char *text, fwplan_type type, uint64_t *value)
{
    decimal number;
    if (may_group_by_point(text))
        return "is ambiguous, since a point may group thousands";

    /* Before a unit, one comma may be a decimal comma, as in 1,500B; so only a bare number has it.
     */
    const size_t grouped = grouped_length(text);
    const bool has_one_comma = strchr(text, ',') == strrchr(text, ',');
    if (!read_decimal(text, text + (has_one_comma && text[grouped] ? 0 : grouped), &number))
        return not_a_number(text);
    const suffix *unit = find_suffix(type, number.rest);
    if (!unit)
        return isalpha((unsigned char)*number.rest) ? "has an unknown unit" : not_a_number(text);
    if (number.negative && number.digits)
        return "is negative";
    long tens = number.tens + unit->tens;
    if (number.digits >= FWPLAN_OVERFLOW && tens < 0)
        return "has too many digits";

    /* 23.99GiB is a fair way to write a size, though it is not a whole number of bytes. */
    const bool may_round = type == FWPLAN_BYTES && (unit->tens || unit->twos);
    uint64_t whole = fwplan_mul(number.digits, UINT64_C(1) << unit->twos);
    if (may_round && whole >= FWPLAN_OVERFLOW && tens < 0) {
        whole = fwplan_whole(ldexp((double)number.digits * pow(10, (double)tens), unit->twos));
        tens = 0;
    }
    for (; tens > 0; tens--)
        whole = fwplan_mul(whole, 10);
    if (whole >= FWPLAN_OVERFLOW)
        return "is too large";
    for (; tens < 0; tens++, whole /= 10)
        if (whole % 10 && !may_round)
            return "is not a whole number";
    *value = whole;
    return NULL;
}

/* Where a double holds both the digits and the power of ten, one operation rounds as strtod does.
 */
static bool convert_exactly(const decimal *number, double *value)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const size_t power = (size_t)labs(number->tens);
    if (FLT_EVAL_METHOD != 0 || number->negative || number->digits >> DBL_MANT_DIG ||
        power >= COUNT_OF(powers))
        return false;
    const double digits = (double)number->digits;
    *value = number->tens < 0 ? digits / powers[power] : digits * powers[power];
    return true;
}

const char *parse_real(const char *text, double *value)
{
    /* The grammar is read_decimal's, since strtod also takes "nan", "inf" and hexadecimal. */
    decimal number;
    if (!read_decimal(text, text, &number) || *number.rest)
        return not_a_number(text);
    char plain[64];
    if ((size_t)(number.rest - text) < sizeof plain && convert_exactly(&number, value))
        return NULL;
    size_t length = 0;
    for (; *text; text++) {
        if (length + 1 == sizeof plain)
            return "has too many digits";
        if (*text != '_')
            plain[length++] = *text;
    }
    plain[length] = '\0';
    *value = number.digits ? strtod(plain, NULL) : 0;
    if (*value < 0)
        return "is negative";
    return isfinite(*value) ? NULL : "is too large";
}

const char *parse_switch(const char *text, bool *value)
{
    static const char *const off_then_on[] = {"off", "on", "false", "true", "no",
                                              "yes", "0",  "1",     NULL};
    const int index = name_index(text, off_then_on);
    *value = index % 2 == 1;
    return index < 0 ? "is neither on nor off" : NULL;
}

const char *with_commas(arena *memory, uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    buffer grouped = {.memory = memory};
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            buffer_add(&grouped, ",");
        buffer_append(&grouped, digits + i, 1);
    }
    return buffer_text(&grouped);
}

static const char *three_digits(arena *memory, double real)
{
    return arena_printf(memory, "%.*f", (real < 99.95) + (real < 9.995), real);
}

const char *in_short(arena *memory, uint64_t count)
{
    if (count < 10000000)
        return with_commas(memory, count);
    double scaled = (double)count / 1e6;
    const char *unit = "MBT";
    for (; unit[1] && scaled >= 999.5; unit++)
        scaled /= 1000;
    return arena_printf(memory, "%s %c", three_digits(memory, scaled), *unit);
}

const char *in_gib(arena *memory, uint64_t bytes)
{
    const double gib = (double)bytes / (double)FWPLAN_GIB;
    if (gib >= 9999.95)
        return with_commas(memory, fwplan_whole(gib));
    if (bytes > 0 && gib < 0.095)
        return gib < 0.005 ? "<0.01" : arena_printf(memory, "%.2f", gib);
    return arena_printf(memory, "%.1f", gib);
}

const char *in_bytes(arena *memory, uint64_t bytes)
{
    const double mib = (double)bytes / (double)FWPLAN_MIB;
    if (bytes < 1024)
        return arena_printf(memory, "%" PRIu64 " bytes", bytes);
    if (bytes < FWPLAN_MIB)
        return arena_printf(memory, "%.0f KiB", mib * 1024);
    if (bytes < FWPLAN_GIB)
        return arena_printf(memory, "%.*f MiB", mib < 9.95, mib);
    if (bytes < 1024 * FWPLAN_GIB)
        return arena_printf(memory, "%s GiB", in_gib(memory, bytes));
    return arena_printf(memory, "%s TiB", rounded(memory, mib / 1024 / 1024));
}

const char *rounded(arena *memory, double real)
{
    if (real < 0)
        return arena_printf(memory, "-%s", rounded(memory, -real));
    if (real < 0.1 || real >= 1e12)
        return arena_printf(memory, "%.3g", real);
    return real < 999.5 ? three_digits(memory, real) : with_commas(memory, fwplan_whole(real));
}

const char *exact_real(arena *memory, double real)
{
    /* The same text as below, which takes ten times as long. */
    if (real >= 1 && real < 1e15 && real == floor(real))
        return arena_printf(memory, "%" PRIu64, (uint64_t)real);
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    return arena_copy(memory, text);
}
