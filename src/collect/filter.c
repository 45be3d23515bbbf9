#include "collect/filter.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/hash.h"

const char *const filter_variables[FILTER_OPTION_COUNT] = {
    [FILTER_KERNEL] = "KERNHONE_KERNEL",
    [FILTER_LAUNCHES] = "KERNHONE_LAUNCHES",
    [FILTER_RANGE] = "KERNHONE_RANGE",
    [FILTER_START_PAUSED] = "KERNHONE_START_PAUSED",
};

struct filter_words filter_words_from_environment(void) {
    struct filter_words words;
    for (int option = 0; option < FILTER_OPTION_COUNT; option++) {
        const char *value = getenv(filter_variables[option]);
        words.of[option] = value && *value ? value : NULL;
    }
    return words;
}

static bool refuse(const char *option, const char *value, size_t fault, const char *why,
                   struct error *error) {
    return FAIL_USAGE(error, "%s: %s\n    %s\n    %*s^", option, why, value, (int)fault, "");
}

static bool parse_kernel(struct filter *filter, const char *expression, struct error *error) {
    int code;
    PCRE2_SIZE fault;
    filter->kernel =
        pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, 0, &code, &fault, NULL);
    if (filter->kernel) return true;
    PCRE2_UCHAR why[200];
    pcre2_get_error_message(code, why, sizeof why);
    return refuse("--kernel", expression, fault, (const char *)why, error);
}

// Leaves `*next` at the first character that is not part of the number.
static bool take_number(const char **next, uint64_t *number) {
    const char *start = *next;
    for (*number = 0; isdigit((unsigned char)**next) && *next - start < 18; ++*next)
        *number = *number * 10 + (uint64_t)(**next - '0');
    return *next > start;
}

// N is that one alone; N:M leaves out M; either end of N:M may be left open.
static bool parse_interval(const char *option, const char *value, const char *expected,
                           uint64_t *first, uint64_t *end, struct error *error) {
    const char *next = value + strspn(value, " "), *second = NULL;
    bool has_number = take_number(&next, first);
    *end = *first + 1;
    if (*next == ':') {
        second = ++next;
        if (take_number(&next, end))
            has_number = true;
        else
            *end = UINT64_MAX;
    }
    next += strspn(next, " ");
    if (*next || !has_number) return refuse(option, value, (size_t)(next - value), expected, error);
    if (*end <= *first)
        return refuse(option, value, (size_t)(second - value),
                      "N:M leaves out M, so M must be above N", error);
    return true;
}

static bool parse_launches(struct filter *filter, const char *value, struct error *error) {
    if (strcmp(value, "first") == 0)
        filter->end_launch = 1;
    else if (strcmp(value, "random") == 0)
        filter->random_launch = true;
    else if (strcmp(value, "all") != 0)
        return parse_interval("--launches", value, "expected all, first, random, N or N:M",
                              &filter->first_launch, &filter->end_launch, error);
    return true;
}

bool filter_parse(struct filter *filter, const struct filter_words *words, struct error *error) {
    *filter = (struct filter){.end_launch = UINT64_MAX};
    const char *launches = words->of[FILTER_LAUNCHES], *kernel = words->of[FILTER_KERNEL];
    return (!launches || parse_launches(filter, launches, error)) &&
           (!kernel || parse_kernel(filter, kernel, error));
}

void filter_free(struct filter *filter) {
    pcre2_code_free(filter->kernel);
    filter->kernel = NULL;
}

bool filter_wants_kernel(const struct filter *filter, const char *name) {
    if (!filter->kernel) return true;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int found = pcre2_match(filter->kernel, (PCRE2_SPTR)name, strlen(name), 0, 0, match, NULL);
    pcre2_match_data_free(match);
    return found >= 0;
}

bool filter_wants_launch(const struct filter *filter, const char *name, uint64_t number) {
    if (filter->random_launch) return number == 0 || hash_string(number, name) % (number + 1) == 0;
    return number >= filter->first_launch && number < filter->end_launch;
}
