#include "analysis/metrics_catalog.h"
#include "cli/metric_options.h"
#include "cli/record.h"
#include "collect/gpus.h"
#include "report/metrics_catalog.h"

static const struct option own_options[] = {
    {"--cold-caches", NULL, "empty the L2 cache before each launch, and replay none", false},
    {"--list", NULL, "name the metrics and the profiles, and run nothing", false},
    {"--explain", "NAME", "give a metric's formulas, for every chip or for --arch", false},
    {0},
};

static bool choose_explained(name_list *chosen, unsigned *families, struct arguments *arguments,
                             struct error *error) {
    const char *arch = arguments_value(arguments, "--arch");
    if (arch && !arch_find(arch))
        return FAIL_USAGE(error, "--arch: there is no chip %s. kernhone devices lists them", arch);
    *families = arch ? family_of(arch) | FAMILY_COUNTED : FAMILIES_ALL;
    if (!metric_names_read(chosen, "--explain", arguments_value(arguments, "--explain"),
                           &arguments->arena, error))
        return false;
    ARRAY_EACH (name, chosen)
        if (!metric_find(*name))
            return FAIL_USAGE(error, "--explain: %s is not one of the metrics that --list names",
                              *name);
    return true;
}

static bool show_catalog(name_list *chosen, struct arguments *arguments, struct error *error) {
    static const char *const formats[] = {"text", "json", "csv", NULL};
    struct output output;
    unsigned families = 0;
    if (arguments->word_count || arguments->rest)
        return FAIL_USAGE(error, "--list and --explain run nothing, so they take no program");
    if (!output_prepare(&output, arguments, formats, error) ||
        (arguments_value(arguments, "--explain") &&
         !choose_explained(chosen, &families, arguments, error)))
        return false;
    if (!chosen->count && !names_add_profile(chosen, PROFILE_ALL)) return FAIL_NO_MEMORY(error);
    json_t *document = metrics_catalog(chosen, families);
    bool shown = show_document(&output, &metrics_catalog_view, document, true, error);
    json_decref(document);
    return shown;
}

// For every NVIDIA GPU here, since the program picks its own. NULL when memory runs out.
static const char *nvidia_counters(const name_list *chosen, struct arguments *arguments) {
    struct gpus gpus = {0};
    if (gpus_have_driver(VENDOR_NVIDIA)) gpus_find(VENDOR_NVIDIA, &gpus);
    name_list counters = {0};
    bool sound = true;
    for (size_t at = 0; sound && at < (gpus.count ? gpus.count : 1); at++)
        sound = names_add_counters(&counters, chosen,
                                   gpus.count ? family_of(gpus.items[at].arch) : FAMILY_HOPPER,
                                   &arguments->arena);
    const char *list = sound ? names_join(&counters, &arguments->arena) : NULL;

    ARRAY_FREE(&counters);
    return list;
}

static int record(const name_list *chosen, struct arguments *arguments, struct error *error) {
    struct order order = {.subject = SUBJECT_METRICS,
                          .counters = nvidia_counters(chosen, arguments),
                          .cold_caches = arguments_value(arguments, "--cold-caches")};
    struct fact facts[] = {{METRICS_FACT, names_join(chosen, &arguments->arena)}, {0}};
    if (order.counters && facts->value)
        return record_and_show(arguments, order, chosen->count ? facts : NULL, error);
    error_set(error, "out of memory");
    return STATUS_ERROR;
}

static int run_metrics(struct arguments *arguments, struct error *error) {
    name_list chosen = {0};
    int status = STATUS_ERROR;
    if (metric_options_read(&chosen, arguments, error)) {
        if (!arguments_value(arguments, "--list") && !arguments_value(arguments, "--explain"))
            status = record(&chosen, arguments, error);
        else if (show_catalog(&chosen, arguments, error))
            status = 0;
    }
    ARRAY_FREE(&chosen);
    return status;
}

const struct command command_metrics = {
    .name = "metrics",
    .summary = "Say how near each kernel is to the GPU's limits, and what bounds it",
    .usage = TARGET_USAGE "\n--list\n--explain NAME",
    .operands = OPERANDS_PROGRAM,
    .options = {metric_options, own_options, RECORD_OPTION_TABLES, replay_options},
    .run = run_metrics,
};
