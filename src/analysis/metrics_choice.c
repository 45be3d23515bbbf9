#include "analysis/metrics_choice.h"

#include <string.h>

#include "analysis/metrics_verdict.h"
#include "base/text.h"

bool names_have(const name_list *names, const char *name) {
    ARRAY_EACH (other, names)
        if (strcmp(*other, name) == 0) return true;
    return false;
}

static bool add(name_list *names, const char *name) {
    return name && (names_have(names, name) || ARRAY_PUSH(names, name));
}

bool names_add_words(name_list *names, const char *list, struct arena *arena) {
    static const char between[] = ", \t\r\n";
    while (*(list += strspn(list, between))) {
        size_t length = strcspn(list, between);
        if (!add(names, arena_copy(arena, list, length))) return false;
        list += length;
    }
    return true;
}

bool names_add_profile(name_list *names, enum profile_bit profile) {
    for (const struct metric *metric = metrics; metric->name; metric++)
        if (metric_is_in(metric, profile) && !add(names, metric->name)) return false;
    return true;
}

bool metrics_want_roofline(const name_list *chosen) {
    return names_have(chosen, "compute.hbm_gflops");
}

static void add_clues(struct formulas *formulas, enum clue first, enum clue last) {
    for (enum clue clue = first; clue <= last; clue++) formulas_add(formulas, clue_names[clue]);
}

// On NVIDIA, the first counter inside the multiprocessors is what makes a launch slow.
static bool is_all_quick(const struct formulas *formulas) {
    ARRAY_EACH (input, &formulas->inputs)
        if ((*input)->is_recorded && counter_is_nvidias((*input)->name) &&
            (starts_with((*input)->name, "sm") || starts_with((*input)->name, "l1tex")))
            return false;
    return formulas->family & FAMILIES_NVIDIA;
}

bool names_add_counters(name_list *names, const name_list *chosen, enum family family,
                        struct arena *arena) {
    struct formulas formulas = {.family = family};
    add_clues(&formulas, CLUE_NANOSECONDS, CLUE_MULTIPROCESSORS);
    for (const struct metric *metric = metrics; !chosen->count && metric->name; metric++)
        if (metric_is_in(metric, PROFILE_DEFAULT)) formulas_add(&formulas, metric->name);
    ARRAY_EACH (name, chosen) formulas_add(&formulas, *name);
    if (metrics_want_roofline(chosen)) add_clues(&formulas, CLUE_FLOPS, CLUE_PEAK_BANDWIDTH);
    if (!is_all_quick(&formulas)) add_clues(&formulas, CLUE_L1, CLUE_FP64);
    bool sound = !formulas.failed;
    ARRAY_EACH (place, &formulas.inputs) {
        const struct input *input = *place;

        if (input->is_recorded && is_counter_name(input->name) &&
            (family & (counter_is_nvidias(input->name) ? FAMILIES_NVIDIA : FAMILIES_AMD)))
            sound = sound && add(names, arena_string(arena, input->name));
    }
    formulas_free(&formulas);
    return sound;
}

char *names_join(const name_list *names, struct arena *arena) {
    struct text list = {0};
    ARRAY_EACH (name, names) text_format(&list, "%s%s", list.length ? "," : "", *name);
    char *joined = list.failed ? NULL : arena_string(arena, text_string(&list));
    text_free(&list);
    return joined;
}
