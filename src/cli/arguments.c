#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static bool within_edits(const char *typed, const char *known, int edits) {
    for (; *typed && *typed == *known; typed++) known++;
    if (!*typed && !*known) return true;
    if (!edits--) return false;
    return (*typed && within_edits(typed + 1, known, edits)) ||
           (*known && within_edits(typed, known + 1, edits)) ||
           (*typed && *known && within_edits(typed + 1, known + 1, edits));
}

bool looks_like(const char *typed, const char *known) {
    size_t letters = strlen(known) - strspn(known, "-");
    return within_edits(typed, known, letters < 3 ? 0 : letters < 5 ? 1 : 2);
}

// Finds the option that `word` starts with, and the value that is attached to it, if any.
static const struct option *find_option(const struct command *command, const char *word,
                                        const char **attached, struct error *error) {
    const char *similar = NULL;
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    for (const struct option *const *table = command->options; *table; table++) {
        for (const struct option *option = *table; option->name; option++) {
            bool is_short = strlen(option->name) == 2 && option->value;
            if (is_short ? starts_with(word, option->name) : strcmp(name, option->name) == 0) {
                const char *rest = word + strlen(option->name);
                *attached = !*rest ? NULL : is_short ? rest : rest + 1;
                return option;
            }
            if (looks_like(name, option->name)) similar = option->name;
        }
    }
    if (similar)
        error_set_kind(error, ERROR_USAGE, "%s has no option %s. Did you mean %s?", command->name,
                       name, similar);
    else
        error_set_kind(error, ERROR_USAGE, "%s has no option %s.%s See kernhone %s --help",
                       command->name, name,
                       command->operands == OPERANDS_PROGRAM
                           ? " A program and its own options go after --."
                           : "",
                       command->name);
    return NULL;
}

// Moves `*next` past the value too, if that is a word of its own.
static bool take_option(const struct command *command, const char *const **next,
                        struct given_option *given, struct error *error) {
    const char *value;
    const struct option *option = find_option(command, **next, &value, error);
    if (!option) return false;
    if (!option->value && value) return FAIL_USAGE(error, "%s takes no value", option->name);
    if (option->value && !value && (*next)[1] && strcmp((*next)[1], "--") != 0) value = *++*next;
    if (option->value && !value)
        return FAIL_USAGE(error, "%s needs a value: %s %s", option->name, option->name,
                          option->value);
    *given = (struct given_option){option->name, value ? value : ""};
    return true;
}

bool arguments_parse(struct arguments *arguments, const char *const *words, struct error *error) {
    const struct command *command = arguments->command;
    size_t count = 0;
    while (words[count]) count++;
    struct given_option *given = ARENA_NEW(&arguments->arena, struct given_option, count + 1);
    arguments->given = given;
    arguments->words = ARENA_NEW(&arguments->arena, const char *, count + 1);
    if (!given || !arguments->words) return FAIL_NO_MEMORY(error);

    bool options_ended = command->operands == OPERANDS_RAW;
    for (const char *const *next = words; *next && !arguments->rest; next++) {
        const char *word = *next;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (command->operands == OPERANDS_NONE)
                return FAIL_USAGE(error, "%s takes no operand, but got %s", command->name, word);
            arguments->words[arguments->word_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            if (command->operands == OPERANDS_PROGRAM) arguments->rest = next + 1;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            arguments->wants_help = true;
            return true;
        } else if (!take_option(command, &next, given++, error)) {
            return false;
        }
    }
    return true;
}

const char *arguments_value(const struct arguments *arguments, const char *name) {
    const char *value = NULL;
    for (const struct given_option *given = arguments->given; given->name; given++)
        if (strcmp(given->name, name) == 0) value = given->value;
    return value;
}

const char **arguments_values(struct arguments *arguments, const char *name) {
    size_t count = 0;
    while (arguments->given[count].name) count++;
    const char **values = ARENA_NEW(&arguments->arena, const char *, count + 1), **next = values;
    for (const struct given_option *given = arguments->given; values && given->name; given++)
        if (strcmp(given->name, name) == 0) *next++ = given->value;
    return values;
}

static bool is_blank(const char *string) {
    return !string[strspn(string, " \t\r\n")];
}

bool arguments_count(const struct arguments *arguments, const char *name, uint64_t least,
                     uint64_t most, uint64_t *count, struct error *error) {
    const char *value = arguments_value(arguments, name);
    if (!value) return true;
    char *end;
    errno = 0;
    uint64_t number = strtoull(value, &end, 10);
    if (!isdigit((unsigned char)value[strspn(value, " +")]) || errno || !is_blank(end) ||
        number < least || number > most)
        return FAIL_USAGE(error,
                          "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                          least, most, value);
    *count = number;
    return true;
}

bool arguments_real(const struct arguments *arguments, const char *name, double least, double most,
                    double *real, struct error *error) {
    const char *value = arguments_value(arguments, name);
    if (!value) return true;
    char *end;
    double number = strtod(value, &end);
    if (end == value || !is_blank(end) || !(number >= least && number <= most))
        return FAIL_USAGE(error, "%s takes a number from %g to %g, not '%s'", name, least, most,
                          value);
    *real = number;
    return true;
}

bool arguments_choice(const struct arguments *arguments, const char *name,
                      const char *const *choices, int *choice, struct error *error) {
    const char *value = arguments_value(arguments, name);
    if (!value) return true;
    for (int at = 0; choices[at]; at++) {
        if (strcasecmp(value, choices[at]) != 0) continue;
        *choice = at;
        return true;
    }
    struct text list = {0};
    for (int at = 0; choices[at]; at++)
        text_format(&list, "%s%s", !at ? "" : choices[at + 1] ? ", " : " or ", choices[at]);
    error_set_kind(error, ERROR_USAGE, "%s takes %s here, not '%s'", name, text_string(&list),
                   value);
    text_free(&list);
    return false;
}
