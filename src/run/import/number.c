#include "run/import/number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MOST_DIGITS = 60, MOST_EXPONENT = 999 };

// The number is `digits` times ten to `power`.
struct figures {
    char digits[MOST_DIGITS + 1];
    int length, power;
};

static int take_digits(const char **text, struct figures *figures) {
    int count = 0;
    for (; isdigit((unsigned char)**text) && figures->length < MOST_DIGITS; count++)
        figures->digits[figures->length++] = *(*text)++;
    return count;
}

static size_t group_mark_length(const char *text, char decimal_mark) {
    static const char *const marks[] = {",", ".", " ", "'", "\u2019", "\u202f", "\u2009", NULL};
    for (const char *const *mark = marks; *mark; mark++)
        if (**mark != decimal_mark && starts_with(text, *mark)) return strlen(*mark);
    return 0;
}

// The last group has three digits. Those before it may have two, as in India.
static bool take_whole_part(const char **text, char decimal_mark, struct figures *figures) {
    int group = take_digits(text, figures);
    size_t mark = group_mark_length(*text, decimal_mark);
    if (!mark) return true;
    if (group < 1 || group > 3 || figures->digits[0] == '0') return false;
    for (; mark; mark = group_mark_length(*text, decimal_mark)) {
        *text += mark;
        group = take_digits(text, figures);
        if (group < 2 || group > 3) return false;
    }
    return group == 3;
}

static bool take_exponent(const char **text, struct figures *figures) {
    if (**text != 'e' && **text != 'E') return true;
    const char *start = *text + 1;
    if (!isdigit((unsigned char)start[*start == '+' || *start == '-'])) return false;
    char *end;
    long exponent = strtol(start, &end, 10);
    *text = end;
    if (exponent < -MOST_EXPONENT || exponent > MOST_EXPONENT) return false;
    figures->power += (int)exponent;
    return true;
}

static bool make_count(const struct figures *figures, struct number *number) {
    int whole = figures->length + figures->power;
    for (int at = 0; at < figures->length || at < whole; at++) {
        int digit = at < figures->length ? figures->digits[at] - '0' : 0;
        if (at >= whole ? digit != 0
                        : __builtin_mul_overflow(number->count, 10, &number->count) ||
                              __builtin_add_overflow(number->count, digit, &number->count))
            return false;
    }
    return true;
}

bool number_parse(const char *text, char decimal_mark, struct number *number) {
    struct figures figures = {0};
    bool is_negative = *text == '-';
    text += is_negative || *text == '+';
    if (!take_whole_part(&text, decimal_mark, &figures)) return false;
    if (*text == decimal_mark) {
        text++;
        figures.power = -take_digits(&text, &figures);
    }
    if (!figures.length || !take_exponent(&text, &figures) || *text) return false;

    *number = (struct number){.step = 1};
    number->is_count = make_count(&figures, number) && (!is_negative || !number->count);
    for (int power = 0; power < figures.power && number->step <= UINT64_MAX / 10; power++)
        number->step *= 10;
    if (number->is_count) {
        number->real = (double)number->count;
        return true;
    }
    char plain[MOST_DIGITS + 16];
    snprintf(plain, sizeof plain, "%s%se%d", is_negative ? "-" : "", figures.digits, figures.power);
    number->real = strtod(plain, NULL);
    return isfinite(number->real);
}
