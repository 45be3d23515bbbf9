#include "cli/complete.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/metrics_table.h"
#include "base/array.h"
#include "base/install.h"
#include "base/text.h"
#include "cli/command.h"
#include "model/arch.h"

// The words that an option takes, or with no option a command's operands. The first row that fits
// counts, and a test holds each row equal to what its command accepts.
static const struct {
    const char *commands, *option, *words; // NULL for any command
} choices[] = {
    {"memory heatmap blocks metrics lines source", "--format", "text json csv html"},
    {"validate capture replay", "--format", "text json csv html"},
    {"addresses", "--format", "text json csv html jsonl"},
    {"trace import", "--format", "text json csv html perfetto"},
    {"hotspots", "--format", "text json csv html folded"},
    {"report", "--format", "text json csv html jsonl perfetto folded"},
    {"embed", "--format", "text json csv npy"},
    {NULL, "--format", "text json"},
    {NULL, "--device", "auto gpu emulator"},
    {NULL, "--launches", "all first random"},
    {NULL, "--replay", "auto never always"},
    {NULL, "--show", "trace lines metrics"},
    {NULL, "--mode", "flow symbolic"},
    {NULL, "--level", "program function block instruction"},
    {NULL, "--dialect", "default ir2vec"},
    {NULL, "--goal", "size balanced speed"},
    {NULL, "--transport", "stdio http"},
    {NULL, "--target", "agents claude codex cursor github"},
    {"skills", "", "install list"},
    {"completion", "", "bash fish zsh"},
};

// The options with such a value take no file.
static const char plain_values[] = "N NAME NAMES NUMBER BYTES SECONDS REGEX TEXT N[:M] ADDRESS";

struct offer {
    const char *kept;  // the start of the word, which is not being completed
    const char *typed; // the rest
    struct text lines;
    bool has_files;
};

static void offer_part(struct offer *offer, const char *word, size_t length, const char *meaning) {
    size_t typed = strlen(offer->typed);
    if (typed <= length && strncmp(word, offer->typed, typed) == 0)
        text_format(&offer->lines, "%s%.*s\t%s\n", offer->kept, (int)length, word, meaning);
}

static void offer_word(struct offer *offer, const char *word, const char *meaning) {
    offer_part(offer, word, strlen(word), meaning);
}

static bool is_listed(const char *list, const char *word) {
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length == strlen(word) && strncmp(list, word, length) == 0) return true;
    }
    return false;
}

static bool offer_choices(struct offer *offer, const struct command *command, const char *option) {
    for (size_t at = 0; at < COUNT_OF(choices); at++) {
        if (strcmp(choices[at].option, option) != 0 ||
            (choices[at].commands && !is_listed(choices[at].commands, command->name)))
            continue;
        for (const char *word = choices[at].words; *word; word += strspn(word, " ")) {
            offer_part(offer, word, strcspn(word, " "), "");
            word += strcspn(word, " ");
        }
        return true;
    }
    return false;
}

// Keeps all up to the last `separator`.
static void keep_through(struct offer *offer, const char *separator, struct arena *arena) {
    if (!separator) return;
    offer->kept = arena_format(arena, "%s%.*s", offer->kept, (int)(separator + 1 - offer->typed),
                               offer->typed)
                      ?: "";
    offer->typed = separator + 1;
}

static void offer_values(struct offer *offer, const struct command *command,
                         const struct option *option, struct arena *arena) {
    if (strcmp(option->name, "--arch") == 0) {
        for (size_t at = 0; at < arch_count; at++)
            offer_word(offer, arch_table[at].name, arch_table[at].chip);
    } else if (is_listed("--metrics --explain", option->name)) {
        keep_through(offer, strrchr(offer->typed, ','), arena);
        for (const struct metric *metric = metrics; metric->name; metric++)
            offer_word(offer, metric->name, metric->label);
    } else if (strcmp(option->name, "--profile") == 0) {
        for (const struct profile *profile = profiles; profile->name; profile++)
            offer_word(offer, profile->name, profile->meaning);
    } else if (!offer_choices(offer, command, option->name)) {
        offer->has_files = !is_listed(plain_values, option->value);
    }
}

static void offer_runs(struct offer *offer, struct arena *arena) {
    struct error ignored;
    const char *path = install_cache_folder(arena, "runs", &ignored);
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder) return;
    for (const struct dirent *member; (member = readdir(folder));)
        if (ends_with(member->d_name, ".run"))
            offer_part(offer, member->d_name, strlen(member->d_name) - strlen(".run"), "");
    closedir(folder);
}

// The one that `word` names, if it takes a value.
static const struct option *option_with_value(const struct command *command, const char *word,
                                              size_t length) {
    for (const struct option *const *table = command->options; *table; table++)
        for (const struct option *option = *table; option->name; option++)
            if (strlen(option->name) == length && strncmp(option->name, word, length) == 0)
                return option->value ? option : NULL;
    return NULL;
}

static void offer_within(struct offer *offer, const struct command *command,
                         const char *const *words, struct arena *arena) {
    const struct option *awaited = NULL;
    for (; words[1] && !offer->has_files; words++) {
        offer->has_files = !awaited && strcmp(*words, "--") == 0;
        awaited = awaited ? NULL : option_with_value(command, *words, strlen(*words));
    }
    if (offer->has_files || command->operands == OPERANDS_RAW) {
        offer->has_files = true;
        return;
    }
    const char *equals = strchr(offer->typed, '=');
    if (!awaited && equals &&
        (awaited = option_with_value(command, offer->typed, (size_t)(equals - offer->typed))))
        keep_through(offer, equals, arena);
    if (awaited) {
        offer_values(offer, command, awaited, arena);
    } else if (*offer->typed == '-' || command->operands == OPERANDS_NONE) {
        for (const struct option *const *table = command->options; *table; table++)
            for (const struct option *option = *table; option->name; option++)
                offer_word(offer, option->name, option->help);
        offer_word(offer, "--help", "list the options");
    } else if (!offer_choices(offer, command, "")) {
        offer->has_files = true;
        if (strcmp(command->name, "report") == 0) offer_runs(offer, arena);
    }
}

// A subject's name starts with its command's.
static const char *last_word(const char *name) {
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

void complete(const char *const *words, struct arena *arena) {
    struct offer offer = {.kept = ""};
    for (const char *const *word = words; *word; word++) offer.typed = *word;
    if (!offer.typed) return;
    if (words[1] && strcmp(*words, "help") == 0) words++;
    const struct command *const *level = commands, *command = NULL;
    for (; level && words[1]; words++) {
        while (*level && strcmp(last_word((*level)->name), *words) != 0) level++;
        command = *level;
        level = command ? command->subjects : NULL;
    }
    if (command && !level) offer_within(&offer, command, words, arena);
    if (level == commands) offer_word(&offer, "help", "List a command's options");
    for (; level && *level; level++)
        offer_word(&offer, last_word((*level)->name), (*level)->summary);
    printf("%s\n%s", offer.has_files ? "files" : "words", text_string(&offer.lines));
    text_free(&offer.lines);
}
