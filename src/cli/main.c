// Finds the command, runs it, and turns its error into a message and an exit status.
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/unicode.h"
#include "cli/arguments.h"
#include "cli/command.h"

void progress(const char *activity) {
    static bool shown;
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) return;
    if (shown || activity) fprintf(stderr, "\r\033[K%s", activity ? activity : "");
    shown = activity;
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message;
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    struct text harmless = {0};
    unicode_add_harmless(&harmless, length < 0 ? format : message, "\n\t");
    progress(NULL);
    fprintf(stderr, "kernhone: %s\n", text_string(&harmless));
    text_free(&harmless);
    if (length >= 0) free(message);
}

static bool is_any(const char *word, const char *first, const char *second) {
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

static int dispatch(struct arguments *arguments, const char *const *words, struct error *error) {
    bool as_compiler = is_any(arguments->program_name, "kernhone-cc", "kernhone-c++");
    const char *name = as_compiler ? "cc" : *words++;
    if (!name) {
        help_overview(stderr);
        return STATUS_USAGE;
    }
    if (is_any(name, "--version", "version")) {
        puts("kernhone " KERNHONE_VERSION);
        return 0;
    }
    bool wants_help = is_any(name, "--help", "-h") || strcmp(name, "help") == 0;
    if (wants_help && !(name = *words)) {
        help_overview(stdout);
        return 0;
    }
    arguments->command = command_find(name, error);
    if (!arguments->command || (!wants_help && !arguments_parse(arguments, words, error)))
        return STATUS_ERROR;
    if (!wants_help && !arguments->wants_help) return arguments->command->run(arguments, error);
    help_command(stdout, arguments->command);
    return 0;
}

int main(int count, char **words) {
    static const int status_of[] = {
        [ERROR_FAILED] = STATUS_FAILED,
        [ERROR_USAGE] = STATUS_USAGE,
        [ERROR_NOT_EXECUTABLE] = STATUS_NOT_EXECUTABLE,
        [ERROR_NOT_FOUND] = STATUS_NOT_FOUND,
    };
    if (count < 1) return STATUS_USAGE;
    struct arguments arguments = {.program_name = path_name(words[0])};
    struct error error = {0};
    int status = dispatch(&arguments, (const char *const *)words + 1, &error);
    if (status == STATUS_ERROR) {
        complain("%s", error.message);
        status = status_of[error.kind];
    }
    arena_release(&arguments.arena);
    return status;
}
