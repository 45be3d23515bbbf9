#include "learn/bridge/decimal.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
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

    uint64_t fraction = eight_digits(digits % 100000000);
    out[0] = (char)('0' + digits / 100000000);
    out[1] = '.';
    memcpy(out + 2, &fraction, sizeof fraction);
    out[10] = 'e';
    out[11] = exponent < 0 ? '-' : '+';
    out[12] = (char)('0' + abs(exponent) / 10);
    out[13] = (char)('0' + abs(exponent) % 10);
    return out + 14;
}

static const char *skip_digits(const char *at) {
    const char *start = at;
    while (*at >= '0' && *at <= '9') at++;
    return at > start ? at : NULL;
}

const char *decimal_read(const char *string, double *value) {
    const char *digits = string + (*string == '-'), *end = skip_digits(digits);
    if (!end) {
        bool is_nan = starts_with(digits, "NaN");
        if (!is_nan && !starts_with(digits, "Infinity")) return NULL;
        *value = is_nan ? NAN : digits == string ? INFINITY : -INFINITY;
        return digits + strlen(is_nan ? "NaN" : "Infinity");
    }
    if (*end == '.') end = skip_digits(end + 1);
    if (end && (*end == 'e' || *end == 'E'))
        end = skip_digits(end + 1 + (end[1] == '-' || end[1] == '+'));
    if (!end) return NULL;
    char *read_to;
    *value = strtod_l(string, &read_to, plain_locale());
    return read_to == end ? end : NULL;
}
