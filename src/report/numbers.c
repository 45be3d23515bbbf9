#include "report/numbers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

const char *format_bytes(char *buffer, uint64_t count) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = count ? (63 - __builtin_clzll(count)) / 10 : 0;
    uint64_t size = 1ull << 10 * unit;
    snprintf(buffer, LONGEST_NUMBER_TEXT, "%.*f %s", count % size && count / size < 100,
             (double)count / (double)size, units[unit]);
    return buffer;
}

static const char *format_figures(char *buffer, double number, const char *unit) {
    double size = fabs(number);
    const char *gap = *unit ? " " : "";
    if (size < 1e18 && (size >= 99.95 || (!*unit && size == floor(size))))
        snprintf(buffer, LONGEST_NUMBER_TEXT, "%s%s%s%s", number < 0 ? "-" : "",
                 GROUPED((uint64_t)llround(size)), gap, unit);
    else if (size >= 0.01 && size < 1e18)
        snprintf(buffer, LONGEST_NUMBER_TEXT, "%.*f%s%s", size >= 9.995 ? 1 : 2, number, gap, unit);
    else
        snprintf(buffer, LONGEST_NUMBER_TEXT, "%.2g%s%s", number, gap, unit);
    return buffer;
}

const char *format_in_unit(char *buffer, double number, const char *unit) {
    // What each unit is called, and then each thousand of it.
    static const struct {
        const char *unit, *names[6];
    } scales[] = {
        {"us", {"us", "ms", "s"}}, {"Bytes", {"bytes", "kB", "MB", "GB", "TB"}},
        {"Count", {""}},           {"FLOPS", {""}},
        {"Cycles", {"cycles"}},    {"Conflicts per Access", {"per access"}},
    };
    if (unit && strcmp(unit, "Percent") == 0) {
        snprintf(buffer, LONGEST_NUMBER_TEXT, "%.1f%%", number);
        return buffer;
    }
    for (size_t at = 0; unit && at < sizeof scales / sizeof *scales; at++) {
        if (strcmp(unit, scales[at].unit) != 0) continue;
        const char *const *name = scales[at].names;
        for (; fabs(number) >= 999.5 && name[1]; name++) number /= 1000;
        return format_figures(buffer, number, *name);
    }
    return format_figures(buffer, number, unit ? unit : "");
}
