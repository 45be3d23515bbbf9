#include "learn/phases/plan.h"

#include <string.h>

#include "learn/phases/job.h"

// A step of the search starts with no analysis at hand. One run of `opt` must forget them at the
// same points to give the same code, and `invalidate<all>` spares this one.
#define FORGET "invalidate<all>"
#define FORGET_AFTER_DEFAULT "invalidate<globals-aa>," FORGET

static size_t count_words(const char *words) {
    size_t count = words != NULL;
    while (words && (words = strchr(words, ' '))) words++, count++;
    return count;
}

static bool add_options(struct llvm_options *options, const char *words, struct arena *arena) {
    for (size_t length; words && *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        size_t name = strcspn(words, "= ");
        size_t at = starts_with(words, FORCE_ATTRIBUTE) ? options->count : 0;
        while (at < options->count && (strcspn(options->items[at], "=") != name ||
                                       strncmp(options->items[at], words, name) != 0))
            at++;
        if (!(options->items[at] = arena_copy(arena, words, length))) return false;
        options->count += at == options->count;
    }
    return true;
}

static bool add_speed_ups(struct llvm_options *options, const char *names, struct arena *arena) {
    for (int length; *names; names += length + 1) {
        length = (int)strcspn(names, " ");
        if (!(options->items[options->count++] =
                  arena_format(arena, "-force-remove-attribute=%.*s:minsize", length, names)))
            return false;
    }
    return true;
}

static bool spell_options(const struct plan *plan, const struct job *job, struct arena *arena,
                          struct recipe *recipe) {
    const struct action_table *table = job->table;
    const char *warm = text_string(&job->traits.warm[recipe->speeds_up]);
    size_t most = count_words(warm);
    for (size_t at = 0; at < plan->count; at++) {
        const struct action *action = &table->items[plan->actions[at]];
        most += count_words(action->options) + count_words(action->codegen);
    }
    bool spelled = (recipe->pass_options.items = ARENA_NEW(arena, const char *, most)) &&
                   (recipe->codegen_options.items = ARENA_NEW(arena, const char *, most));
    for (size_t at = 0; spelled && at < plan->count; at++) {
        const struct action *action = &table->items[plan->actions[at]];
        spelled = add_options(&recipe->pass_options, action->options, arena) &&
                  add_options(&recipe->codegen_options, action->options, arena) &&
                  add_options(&recipe->codegen_options, action->codegen, arena);
    }
    return spelled && add_speed_ups(&recipe->pass_options, warm, arena);
}

bool plan_spell(const struct plan *plan, const struct job *job, struct arena *arena,
                struct recipe *recipe) {
    struct text before = {0}, after = {0}, skipped = {0};
    const char *forget = FORGET_AFTER_DEFAULT;
    *recipe = (struct recipe){.last_step = ""};
    for (size_t at = 0; at < plan->count; at++) {
        const struct action *action = &job->table->items[plan->actions[at]];
        if (action->speeds_up) recipe->speeds_up = action->speeds_up;
        if (action->before) text_format(&before, "%s,", action->before);
        if (action->skipped)
            text_format(&skipped, "%s%s", skipped.length ? "," : "", action->skipped);
        recipe->last_step = action->after ? action->after : "";
        if (!action->after) continue;
        text_format(&after, ",%s,%s", forget, action->after);
        forget = strstr(action->after, "default<") ? FORGET_AFTER_DEFAULT : FORGET;
    }
    recipe->pipeline = arena_format(arena, "%sdefault<%s>%s", text_string(&before), job->level,
                                    text_string(&after));
    recipe->skipped = arena_string(arena, text_string(&skipped));
    bool spelled = recipe->pipeline && recipe->skipped && !before.failed && !after.failed &&
                   !skipped.failed && spell_options(plan, job, arena, recipe);
    text_free(&before);
    text_free(&after);
    text_free(&skipped);
    return spelled;
}

bool action_restarts(const struct action *action) {
    return action->before || action->options || action->skipped || action->speeds_up;
}

static bool has_options(const struct llvm_options *options, const char *words) {
    for (size_t length; words && *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        size_t at = 0;
        while (at < options->count && (strlen(options->items[at]) != length ||
                                       strncmp(options->items[at], words, length) != 0))
            at++;
        if (at == options->count) return false;
    }
    return true;
}

static bool lists(const char *list, const char *names) {
    size_t length = strlen(names);
    for (const char *at = list; (at = strstr(at, names)); at++)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ',')) return true;
    return false;
}

bool action_is_in_effect(const struct action *action, const struct recipe *recipe) {
    return !action->before && !action->after &&
           (!action->speeds_up || action->speeds_up == recipe->speeds_up) &&
           (!action->skipped || lists(recipe->skipped, action->skipped)) &&
           has_options(&recipe->codegen_options, action->options) &&
           has_options(&recipe->codegen_options, action->codegen);
}
