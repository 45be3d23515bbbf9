#include "collect/interval.h"

#include <ctype.h>
#include <string.h>

#include "base/unicode.h"

bool phrase_refuse(const struct phrase *phrase, const char *why, struct error *error) {
    enum { CONTEXT = 80 };
    const char *start =
        phrase->next - phrase->words > CONTEXT ? phrase->next - CONTEXT : phrase->words;
    char under[2 * CONTEXT + 1] = "", *end = under;
    for (const char *next = start; next < phrase->next;) {
        uint32_t character = unicode_take(&next);
        for (int width = unicode_width(character); width--;)
            *end++ = character == '\t' ? '\t' : ' ';
    }
    return FAIL_USAGE(error, "%s: %s\n    %.*s\n    %s^", phrase->source, why, 2 * CONTEXT, start,
                      under);
}

static bool take_number(struct phrase *phrase, uint64_t *number) {
    const char *start = phrase->next += strspn(phrase->next, " \t");
    for (*number = 0; isdigit((unsigned char)*phrase->next) && phrase->next - start < 18;
         phrase->next++)
        *number = *number * 10 + (uint64_t)(*phrase->next - '0');
    bool found = phrase->next > start;
    phrase->next += strspn(phrase->next, " \t");
    return found;
}

bool phrase_take_interval(struct phrase *phrase, const char *followers, const char *expected,
                          uint64_t *first, uint64_t *end, struct error *error) {
    bool has_number = take_number(phrase, first);
    struct phrase second = *phrase;
    *end = *first + 1;
    if (*phrase->next == ':') {
        second.next = ++phrase->next;
        if (take_number(phrase, end))
            has_number = true;
        else
            *end = UINT64_MAX;
    }
    if (!has_number || !strchr(followers, *phrase->next))
        return phrase_refuse(phrase, expected, error);
    return *end > *first || phrase_refuse(&second, "N:M leaves out M, so M must be above N", error);
}
