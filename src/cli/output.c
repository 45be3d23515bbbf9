#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"

static bool is_same_file(const struct stat *file, const char *path) {
    struct stat other;
    return path && stat(path, &other) == 0 && S_ISREG(other.st_mode) &&
           other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

bool output_check_target(struct arguments *arguments, const char *option, struct error *error) {
    const char *path = arguments_value(arguments, option);
    if (!path) return true;
    if (!*path) return FAIL_USAGE(error, "%s needs the name of a file", option);
    struct stat file;
    if (stat(path, &file) != 0) {
        const char *folder = errno == ENOENT ? path_folder(&arguments->arena, path) : NULL;
        return (folder && access(folder, W_OK | X_OK) == 0) ||
               FAIL_ERRNO(error, "%s: cannot write %s", option, path);
    }
    if (S_ISDIR(file.st_mode)) return FAIL_USAGE(error, "%s: %s is a folder", option, path);
    bool is_input = arguments->rest && is_same_file(&file, arguments->rest[0]);
    for (const char **word = arguments->words; *word; word++)
        is_input |= is_same_file(&file, *word);
    for (const struct given_option *given = arguments->given; given->name; given++)
        if (strcmp(given->name, "--reference") == 0 || strcmp(given->name, "--candidate") == 0)
            is_input |= is_same_file(&file, given->value);
    if (is_input)
        return FAIL_USAGE(error, "%s would overwrite %s, which is an input", option, path);
    return access(path, W_OK) == 0 || FAIL_ERRNO(error, "%s: cannot write %s", option, path);
}

// A device, a pipe, or a file in a folder that we cannot write to is written in place.
static bool plan_replacement(struct output *output, struct arena *arena) {
    struct stat file;
    char real[PATH_MAX];
    if (stat(output->path, &file) == 0) {
        if (!S_ISREG(file.st_mode) || starts_with(output->path, "/dev/") ||
            !realpath(output->path, real))
            return true;
        if (!(output->path = arena_string(arena, real))) return false;
    }
    const char *folder = path_folder(arena, output->path);
    output->replaces = folder && access(folder, W_OK) == 0;
    return folder;
}

bool output_prepare(struct output *output, struct arguments *arguments, const char *const *formats,
                    struct error *error) {
    const char *path = arguments_value(arguments, "--output");
    *output = (struct output){.path = path && strcmp(path, "-") != 0 ? path : NULL};
    const char *ending = output->path ? strrchr(path_name(path), '.') : NULL;
    int choice = 0;
    for (int at = 0; ending && formats[at]; at++)
        if (strcasecmp(ending + 1, formats[at]) == 0) choice = at;
    if (!arguments_choice(arguments, "--format", formats, &choice, error)) return false;
    output->format = formats[choice];
    if (!output->path) return true;
    return output_check_target(arguments, "--output", error) &&
           (plan_replacement(output, &arguments->arena) || FAIL_NO_MEMORY(error));
}

bool output_is(const struct output *output, const char *format) {
    return strcmp(output->format, format) == 0;
}

static FILE *open_file(struct output *output) {
    if (!output->replaces) return fopen(output->path, "we");
    if (!replacement_begin(&output->replacement, output->path)) return NULL;
    struct stat old;
    if (stat(output->path, &old) == 0) fchmod(output->replacement.descriptor, old.st_mode & 0777);
    FILE *file = fdopen(fcntl(output->replacement.descriptor, F_DUPFD_CLOEXEC, 0), "w");
    if (!file) replacement_end(&output->replacement, false);
    return file;
}

static bool close_file(struct output *output, bool keeps) {
    if (output->path && output->file) {
        keeps = fclose(output->file) == 0 && keeps;
        if (output->replaces) keeps = replacement_end(&output->replacement, keeps);
    }
    output->file = NULL;
    return keeps;
}

bool output_begin(struct output *output, struct error *error) {
    if (document_failed()) return FAIL_NO_MEMORY(error);
    progress(NULL);
    output->file = output->path ? open_file(output) : stdout;
    if (!output->file) return FAIL_ERRNO(error, "cannot write %s", output->path);
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    output->colour = isatty(fileno(output->file)) && !(no_colour && *no_colour) &&
                     !(terminal && strcmp(terminal, "dumb") == 0);
    return true;
}

void output_abandon(struct output *output) {
    close_file(output, false);
}

bool output_end(struct output *output, struct error *error) {
    return close_file(output, fflush(output->file) == 0 && !ferror(output->file)) ||
           FAIL_ERRNO(error, "cannot write %s", output->path ? output->path : "to stdout");
}
