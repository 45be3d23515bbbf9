// kernhone aot: the command line is checked here, and the work is done in Python.
#include <string.h>

#include "cli/arguments.h"
#include "cli/python.h"

static const struct option options[] = {
    {"--output", "LIBRARY", "the shared library to write, for the runner aot:LIBRARY", false},
    {"--signature", "NAME", "compile only this signature; each is an agent (default: all)", true},
    {"--shape", "INPUT=AxB", "fix an input's free dimensions (default: a batch of 1)", true},
    {0},
};

static bool is_shape(const char *shape) {
    const char *size = strrchr(shape, '=');
    if (!size || size == shape) return false;
    do {
        size_t digits = strspn(++size, "0123456789");
        if (!digits || digits > 9 || *size == '0') return false;
        size += digits;
    } while (*size == 'x');
    return !*size;
}

static bool check(const struct arguments *arguments, struct error *error) {
    if (arguments->word_count != 1) return FAIL_USAGE(error, "name one SavedModel's folder");
    if (!arguments_value(arguments, "--output"))
        return FAIL_USAGE(error, "name the library to write, with --output");
    for (const struct given_option *given = arguments->given; given->name; given++)
        if (strcmp(given->name, "--shape") == 0 && !is_shape(given->value))
            return FAIL_USAGE(error, "--shape is like nodes=64x100, not '%s'", given->value);
    return true;
}

static int run(struct arguments *arguments, struct error *error) {
    if (!check(arguments, error)) return STATUS_ERROR;
    struct arena *arena = &arguments->arena;
    size_t count = 0;
    while (arguments->given[count].name) count++;
    const char **words = ARENA_NEW(arena, const char *, count + 2);
    bool made =
        words && (words[count] = arena_format(arena, "--saved-model=%s", *arguments->words));
    for (size_t at = 0; made && at < count; at++) {
        const struct given_option *given = &arguments->given[at];
        made = (words[at] = arena_format(arena, "%s=%s", given->name, given->value));
    }
    if (made) return python_run(arena, "kernhone.bridge.aot_command", words, error);
    error_set(error, "out of memory");
    return STATUS_ERROR;
}

const struct command command_aot = {
    .name = "aot",
    .summary = "Compile a TensorFlow SavedModel to a library that needs no TensorFlow",
    .usage = "SAVED_MODEL --output LIBRARY [options]",
    .operands = OPERANDS_WORDS,
    .options = {options},
    .run = run,
};
