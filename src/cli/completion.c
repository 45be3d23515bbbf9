// `kernhone completion SHELL` prints a few lines for that shell, which ask `--next` at each tab. So
// the shells hold no list that could go out of date.
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/install.h"
#include "cli/arguments.h"
#include "cli/complete.h"

enum { LARGEST_SCRIPT = 1 << 16 };

// Where the shells look by themselves, from lib/kernhone.
static const char *const scripts[][2] = {
    {"bash", "../../share/bash-completion/completions/kernhone"},
    {"fish", "../../share/fish/vendor_completions.d/kernhone.fish"},
    {"zsh", "../../share/zsh/site-functions/_kernhone"},
};

static int run(struct arguments *arguments, struct error *error) {
    if (arguments_value(arguments, "--next")) {
        complete(arguments->words, &arguments->arena);
        return 0;
    }
    for (size_t at = 0; arguments->word_count == 1 && at < COUNT_OF(scripts); at++) {
        if (strcmp(arguments->words[0], scripts[at][0]) != 0) continue;
        const char *path = install_library_path(&arguments->arena, scripts[at][1], error);
        struct text script = {0};
        bool was_read = path && file_read(path, LARGEST_SCRIPT, &script, error);
        fputs(text_string(&script), stdout);
        text_free(&script);
        return was_read ? 0 : STATUS_ERROR;
    }
    error_set_kind(error, ERROR_USAGE, "name a shell: bash, fish or zsh");
    return STATUS_ERROR;
}

static const struct option options[] = {
    {"--next", NULL, "for those scripts: list the ways to complete the last of the words", false},
    {0},
};

const struct command command_completion = {
    .name = "completion",
    .summary = "Print a shell's script for tab completion: source <(kernhone completion bash)",
    .usage = "bash|fish|zsh\n--next -- WORD ...",
    .operands = OPERANDS_WORDS,
    .options = {options},
    .run = run,
};
