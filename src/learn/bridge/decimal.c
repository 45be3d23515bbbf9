#include "learn/bridge/decimal.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); // static in glibc: it cannot fail
}

static locale_t plain_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return c_locale;
}

char *decimal_write_integer(char *out, int64_t value) {
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (value < 0) *out++ = '-';
    char *end = out + 1;
    for (uint64_t left = rest / 10; left; left /= 10) end++;
    for (char *digit = end; digit > out; rest /= 10) *--digit = (char)('0' + rest % 10);
    return end;
}

char *decimal_write_double(char *out, double value) {
    if (isinf(value)) return stpcpy(out, value < 0 ? "-1e999" : "1e999");
    locale_t before = uselocale(plain_locale());
    char *end = out + snprintf(out, DECIMAL_ROOM, "%.17g", value);
    uselocale(before);
    return strpbrk(out, ".e") ? end : stpcpy(end, ".0");
}

// The eight digits of a number below 10^8, first in the lowest byte: it is halved three times, in
// lanes of 32, 16 and 8 bits.
static uint64_t eight_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return (tens | (twos - tens * 10) << 8) + 0x3030303030303030;
}

// Readers are twice as fast on numbers that have no exponent.
static char *place_point(char *out, char first, uint64_t eight, int exponent) {
    if (exponent < 0 && exponent >= -5) {
        memcpy(out, "0.00000", 8);
        out[1 - exponent] = first;
        memcpy(out + 2 - exponent, &eight, sizeof eight);
        return out + 10 - exponent;
    }
    int before_point = exponent >= 0 && exponent < 8 ? exponent : 0;
    uint64_t after_point = eight >> 8 * before_point;
    out[0] = first;
    memcpy(out + 1, &eight, sizeof eight);
    out[1 + before_point] = '.';
    memcpy(out + 2 + before_point, &after_point, sizeof after_point);
    if (before_point == exponent) return out + 10;
    out[10] = 'e';
    return decimal_write_integer(out + 11, exponent);
}

#define TEN_POWERS(prefix)                                                                         \
    prefix##0, prefix##1, prefix##2, prefix##3, prefix##4, prefix##5, prefix##6, prefix##7,        \
        prefix##8, prefix##9

// Nine digits tell any two floats apart, and a double has precision to spare for finding them.
char *decimal_write_float(char *out, float value) {
    static const double powers[] = {TEN_POWERS(1e0), TEN_POWERS(1e1), TEN_POWERS(1e2),
                                    TEN_POWERS(1e3), TEN_POWERS(1e4), TEN_POWERS(1e5)};
    *out = '-';
    out += signbit(value) != 0;
    double size = fabs((double)value);
    if (size == 0) return stpcpy(out, "0.0");
    if (isinf(size)) return stpcpy(out, "1e999");

    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    int exponent = (((int)(bits >> 52) - 1023) * 78913) >> 18; // right, or one too small
    double scaled = exponent <= 8 ? size * powers[8 - exponent] : size / powers[exponent - 8];
    bool too_long = scaled >= 999999999.5;
    exponent += too_long;
    uint32_t digits = (uint32_t)lrint(scaled * (too_long ? 0.1 : 1.0));

    return place_point(out, (char)('0' + digits / 100000000), eight_digits(digits % 100000000),
                       exponent);
}

// Appends digits to `number`, which may wrap. NULL if there are none.
static const char *take_digits(const char *at, uint64_t *number) {
    const char *start = at;
    uint64_t sum = *number;
    for (; *at >= '0' && *at <= '9'; at++) sum = sum * 10 + (uint64_t)(*at - '0');
    *number = sum;
    return at > start ? at : NULL;
}

// digits / 10^places, which is (digits / 5^places) / 2^places. The quotient is found to 63 bits or
// more, with any remainder kept in the last, so that the one rounding to a double is the right one.
static double shift_point(uint64_t digits, int places) {
    if (!digits) return 0;
    uint64_t fives = 1;
    for (uint64_t square = 5, rest = (uint64_t)places; rest; rest /= 2, square *= square)
        if (rest % 2) fives *= square;
    int shift = __builtin_clzll(digits) + 63 - __builtin_clzll(fives);
    unsigned __int128 dividend = (unsigned __int128)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / fives);
    quotient |= (unsigned __int128)quotient * fives != dividend;
    uint64_t scale_bits = (uint64_t)(1023 - shift - places) << 52;
    double scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    return (double)quotient * scale;
}

static const char *read_word(const char *word, bool negative, double *value) {
    bool is_nan = starts_with(word, "NaN");
    if (!is_nan && !starts_with(word, "Infinity")) return NULL;
    *value = is_nan ? NAN : negative ? -INFINITY : INFINITY;
    return word + strlen(is_nan ? "NaN" : "Infinity");
}

const char *decimal_read(const char *string, double *value) {
    enum { MOST_DIGITS = 19, MOST_PLACES = 27 }; // what 64 bits hold of digits, and of fives
    bool negative = *string == '-';
    uint64_t digits = 0, exponent = 0;
    const char *start = string + negative, *point = take_digits(start, &digits), *end = point;
    if (!point) return read_word(start, negative, value);
    if (*point == '.' && !(end = take_digits(point + 1, &digits))) return NULL;
    ptrdiff_t places = end > point ? end - point - 1 : 0;
    while (*start == '0' || *start == '.') start++;
    bool is_short = end - start - (start < point && end > point) <= MOST_DIGITS;
    if (*end == 'e' || *end == 'E') {
        const char *sign = end + 1;
        if (!(end = take_digits(sign + (*sign == '-' || *sign == '+'), &exponent))) return NULL;
        is_short = is_short && end - sign <= 4;
        if (is_short) places += *sign == '-' ? (ptrdiff_t)exponent : -(ptrdiff_t)exponent;
    }
    if (is_short && places >= 0 && places <= MOST_PLACES)
        *value = copysign(shift_point(digits, (int)places), negative ? -1 : 1);
    else
        *value = strtod_l(string, NULL, plain_locale());
    return end;
}
