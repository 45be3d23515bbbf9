#include <string.h>

#include "cli/command.h"

enum { HELP_COLUMN = 28, LAST_COLUMN = 100 };

static void write_row(FILE *file, const char *name, const char *value, int start,
                      const char *help) {
    int column = fprintf(file, "  %s%s%s", name, value ? " " : "", value ? value : "");
    if (column + 2 > start) column = LAST_COLUMN;
    while (*help) {
        int length = (int)strcspn(help, " ");
        if (column + 1 + length > LAST_COLUMN) {
            fputc('\n', file);
            column = 0;
        }
        column += fprintf(file, "%*s%.*s", column < start ? start - column : 1, "", length, help);
        help += length + (help[length] == ' ');
    }
    fputc('\n', file);
}

void help_overview(FILE *file) {
    fputs("Kernhone says by source line why a kernel is slow, on a GPU or with none.\n\n"
          "Usage: kernhone COMMAND [options] FILE.cu|FILE.hip ... [-- ARGS]\n"
          "       kernhone COMMAND [options] -- PROGRAM [ARGS]\n\nCommands:\n",
          file);
    for (const struct command *const *command = commands; *command; command++)
        write_row(file, (*command)->name, NULL, 14, (*command)->summary);
    fputs("\nkernhone help COMMAND lists a command's options; kernhone --version gives the "
          "version.\n",
          file);
}

void help_command(FILE *file, const struct command *command) {
    fprintf(file, "%s\n\n", command->summary);
    const char *lead = "Usage:", *form = command->usage;
    do {
        int length = (int)strcspn(form, "\n");
        fprintf(file, "%6s kernhone %s %.*s\n", lead, command->name, length, form);
        form += length + (form[length] == '\n');
        lead = "";
    } while (*form);
    for (const struct option *const *table = command->options; *table; table++) {
        fputc('\n', file);
        for (const struct option *option = *table; option->name; option++)
            write_row(file, option->name, option->value, HELP_COLUMN, option->help);
    }
}
