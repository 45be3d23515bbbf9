#include "analysis/heatmap.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cli/record.h"

enum { DEFAULT_PAGE_SHIFT = 16, MOST_PAGE_SHIFT = 40 };

static const struct option options[] = {
    {"--page-size", "BYTES", "a power of two, such as 256, 4K or 1M; 64K by default", false},
    {0},
};

// Takes 4096, 4K, 4KB and 4 KiB alike, in either case.
static bool read_page_shift(const char *words, uint32_t *shift, struct error *error) {
    static const char units[] = "KMGT";
    char *next;
    uint64_t number = strtoull(words, &next, 10);
    next += strspn(next, " \t");
    const char *unit = *next ? strchr(units, toupper((unsigned char)*next)) : NULL;
    next += unit != NULL;
    next += unit && strncasecmp(next, "ib", 2) == 0 ? 2 : *next == 'b' || *next == 'B';
    if (!next[strspn(next, " \t\r\n")] && __builtin_popcountll(number) == 1 &&
        !strchr(words, '-')) {
        *shift = (uint32_t)(__builtin_ctzll(number) + (unit ? 10 * (unit - units + 1) : 0));
        if (*shift <= MOST_PAGE_SHIFT) return true;
    }
    return FAIL_USAGE(
        error, "--page-size takes a power of two up to 1T, such as 256, 4K or 1M, not '%s'", words);
}

static int heatmap(struct arguments *arguments, struct error *error) {
    struct order order = {.subject = SUBJECT_HEATMAP, .page_shift = DEFAULT_PAGE_SHIFT};
    const char *words = arguments_value(arguments, "--page-size");
    if (words && !read_page_shift(words, &order.page_shift, error)) return STATUS_ERROR;
    char size[32];
    snprintf(size, sizeof size, "%" PRIu64, (uint64_t)1 << order.page_shift);
    return record_and_show(arguments, order, (struct fact[]){{PAGE_SIZE_FACT, size}, {0}}, error);
}

const struct command command_heatmap = {
    .name = "heatmap",
    .summary = "Show which allocations and pages each kernel reads and writes",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {options, RECORD_OPTION_TABLES, counting_options},
    .run = heatmap,
};
