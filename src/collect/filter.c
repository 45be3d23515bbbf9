#include "collect/filter.h"

#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/hash.h"
#include "collect/interval.h"

const struct filter_name filter_names[FILTER_OPTION_COUNT] = {
    [FILTER_KERNEL] = {"--kernel", "KERNHONE_KERNEL"},
    [FILTER_LAUNCHES] = {"--launches", "KERNHONE_LAUNCHES"},
    [FILTER_RANGE] = {"--range", "KERNHONE_RANGE"},
    [FILTER_START_PAUSED] = {"--start-paused", "KERNHONE_START_PAUSED"},
    [FILTER_X] = {"--filter-x", "KERNHONE_FILTER_X"},
    [FILTER_Y] = {"--filter-y", "KERNHONE_FILTER_Y"},
    [FILTER_Z] = {"--filter-z", "KERNHONE_FILTER_Z"},
    [FILTER_SCOPE] = {"--scope", "KERNHONE_SCOPE"},
    [FILTER_LIBRARIES] = {"--library-filter", "KERNHONE_LIBRARIES"},
};

struct filter_words filter_words_from_environment(void) {
    struct filter_words words;
    for (int option = 0; option < FILTER_OPTION_COUNT; option++) {
        const char *value = getenv(filter_names[option].variable);
        words.of[option] = value && *value ? value : NULL;
    }
    return words;
}

static bool parse_kernel(struct filter *filter, const char *expression, struct error *error) {
    int code;
    PCRE2_SIZE fault;
    filter->kernel =
        pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, 0, &code, &fault, NULL);
    if (filter->kernel) return true;
    PCRE2_UCHAR why[200];
    pcre2_get_error_message(code, why, sizeof why);
    return phrase_refuse(&(struct phrase){"--kernel", expression, expression + fault},
                         (const char *)why, error);
}

static bool parse_launches(struct filter *filter, const char *value, struct error *error) {
    if (strcmp(value, "first") == 0)
        filter->end_launch = 1;
    else if (strcmp(value, "random") == 0)
        filter->random_launch = true;
    else if (strcmp(value, "all") != 0)
        return phrase_take_interval(&(struct phrase){"--launches", value, value}, "",
                                    "expected all, first, random, N or N:M", &filter->first_launch,
                                    &filter->end_launch, error);
    return true;
}

static bool parse_blocks(struct filter *filter, const struct filter_words *words,
                         struct error *error) {
    for (int axis = 0; axis < 3; axis++) {
        const char *value = words->of[FILTER_X + axis];
        struct phrase phrase = {filter_names[FILTER_X + axis].option, value, value};
        uint64_t first = 0, end = UINT64_MAX;
        if (value && !phrase_take_interval(&phrase, "", "expected a block's index N, or N:M",
                                           &first, &end, error))
            return false;
        filter->picks_blocks |= value != NULL;
        filter->blocks.first[axis] = first < UINT32_MAX ? (uint32_t)first : UINT32_MAX;
        filter->blocks.end[axis] = end < UINT32_MAX ? (uint32_t)end : UINT32_MAX;
    }
    return true;
}

bool filter_parse(struct filter *filter, const struct filter_words *words, struct error *error) {
    *filter = (struct filter){.end_launch = UINT64_MAX};
    const char *launches = words->of[FILTER_LAUNCHES], *kernel = words->of[FILTER_KERNEL];
    const char *scope = words->of[FILTER_SCOPE];
    bool parsed = (!launches || parse_launches(filter, launches, error)) &&
                  (!kernel || parse_kernel(filter, kernel, error)) &&
                  parse_blocks(filter, words, error) &&
                  (!scope || scope_parse(&filter->scope, "--scope", scope, error));
    if (!parsed) filter_free(filter);
    return parsed;
}

void filter_free(struct filter *filter) {
    scope_free(&filter->scope);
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
