#include "cli/metric_options.h"

#include <string.h>

#include "base/text.h"

const struct option metric_options[] = {
    {"--metrics", "NAMES", "these metrics or vendor's counters, with commas between", true},
    {"--profile", "NAME",
     "a set of metrics, such as memory, compute or all; metrics --list names them", true},
    {0},
};

static bool refuse_metric(const char *option, const char *name, struct error *error) {
    for (const struct metric *metric = metrics; metric->name; metric++) {
        const char *short_name = strchr(metric->name, '.') + 1, *dot = strchr(name, '.');
        if (looks_like(name, metric->name) || strcmp(dot ? dot + 1 : name, short_name) == 0)
            return FAIL_USAGE(error, "%s: there is no metric %s. Did you mean %s?", option, name,
                              metric->name);
    }
    return FAIL_USAGE(error, "%s: there is no metric %s. kernhone metrics --list names them",
                      option, name);
}

bool metric_names_read(name_list *chosen, const char *option, const char *list, struct arena *arena,
                       struct error *error) {
    if (!list[strspn(list, ", ")]) return FAIL_USAGE(error, "%s needs a metric's name", option);
    if (!names_add_words(chosen, list, arena)) return FAIL_NO_MEMORY(error);
    ARRAY_EACH (name, chosen)
        if (!metric_find(*name) && !is_counter_name(*name))
            return refuse_metric(option, *name, error);
    return true;
}

static bool read_profile(name_list *chosen, const char *name, struct error *error) {
    struct text known = {0};
    const struct profile *profile = profiles;
    for (; profile->name && strcmp(profile->name, name) != 0; profile++)
        text_format(&known, "%s%s", known.length ? ", " : "", profile->name);
    bool added = profile->name ? names_add_profile(chosen, profile->bit) || FAIL_NO_MEMORY(error)
                               : FAIL_USAGE(error, "--profile: there is no profile %s, only %s",
                                            name, text_string(&known));
    text_free(&known);
    return added;
}

bool metric_options_read(name_list *chosen, struct arguments *arguments, struct error *error) {
    for (const struct given_option *given = arguments->given; given->name; given++) {
        if (strcmp(given->name, "--profile") == 0 && !read_profile(chosen, given->value, error))
            return false;
        if (strcmp(given->name, "--metrics") == 0 &&
            !metric_names_read(chosen, given->name, given->value, &arguments->arena, error))
            return false;
    }
    return true;
}
