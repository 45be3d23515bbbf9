// `kernhone man`: the manual page, from the table of commands. A table of options that several
// commands share is printed once, so the page stays short.
#include <string.h>

#include "base/array.h"
#include "cli/arguments.h"

static const char *const statuses[][2] = {
    {"2", "Wrong usage."},
    {"126, 127", "The program cannot be run, or does not exist."},
    {"124", "--timeout stopped it."},
    {"125", "Kernhone could not do its job."},
    {"the program's own", "128 + N after signal N."},
    {"1", "There is a finding under --fail-on-findings, a candidate is not valid, or the sources "
          "given to build have errors."},
};

static const char *const variables[][2] = {
    {"CUDA_HOME, ROCM_PATH", "Where the vendors' toolkits are."},
    {"KERNHONE_CLANG", "A clang 22 that is not in PATH as clang-22."},
    {"KERNHONE_PYTHON", "The interpreter for the commands that are written in Python."},
    {"KERNHONE_MCP_TOKEN", "The bearer token of mcp over HTTP."},
    {"NO_COLOR", "Turns colour off."},
    {"XDG_CACHE_HOME", "Recent runs and builds are kept in its folder kernhone."},
};

static void put_escaped(const char *text, size_t length) {
    fputs("\\&", stdout); // else a dot or a quote at the start of a line would be a request
    for (size_t at = 0; at < length; at++) {
        if (text[at] == '-')
            fputs("\\-", stdout);
        else if (text[at] == '\\')
            fputs("\\e", stdout);
        else
            putchar(text[at]);
    }
}

static void put_styled(char font, const char *text, const char *after) {
    printf("\\f%c", font);
    put_escaped(text, strlen(text));
    printf("\\fR%s", after);
}

static void put_entry(const char *name, const char *value, const char *meaning) {
    puts(".TP");
    put_styled('B', name, value ? " " : "\n");
    if (value) put_styled('I', value, "\n");
    put_styled('R', meaning, "\n");
}

struct printed {
    const struct option *table;
    const char *command;
};
typedef ARRAY(struct printed) printed_tables;

static void put_table(const struct command *command, const struct option *table,
                      printed_tables *printed) {
    const char *first = NULL;
    ARRAY_EACH (earlier, printed)
        if (earlier->table == table) first = earlier->command;
    if (!first) {
        for (const struct option *option = table; option->name; option++)
            put_entry(option->name, option->value, option->help);
        // If memory runs out, the table is only printed again.
        (void)ARRAY_PUSH(printed, ((struct printed){table, command->name}));
        return;
    }
    puts(".TP");
    for (const struct option *option = table; option->name; option++)
        put_styled('B', option->name, option[1].name ? ", " : "\n");
    fputs("as for ", stdout);
    put_styled('B', first, "\n");
}

static void put_command(const struct command *command, printed_tables *printed) {
    printf(".SS \"%s\"\n", command->name);
    put_styled('R', command->summary, ".\n.PP\n");
    const char *form = command->usage;
    do {
        size_t length = strcspn(form, "\n");
        printf("\\fBkernhone %s\\fR ", command->name);
        put_escaped(form, length);
        form += length + (form[length] == '\n');
        puts(*form ? "\n.br" : "");
    } while (*form);
    for (const struct option *const *table = command->options; *table; table++)
        put_table(command, *table, printed);
}

static int run(struct arguments *arguments, struct error *error) {
    (void)arguments;
    puts(".TH KERNHONE 1 \"\" \"Kernhone " KERNHONE_VERSION "\" \"User Commands\"\n"
         ".nh\n.ad l\n"
         ".SH NAME\n"
         "kernhone \\- say by source line why a kernel is slow, on a GPU or with none\n"
         ".SH SYNOPSIS\n"
         "\\fBkernhone\\fR \\fICOMMAND\\fR [options] \\fIFILE\\fR.cu|\\fIFILE\\fR.hip ... "
         "[\\-\\- \\fIARGS\\fR]\n.br\n"
         "\\fBkernhone\\fR \\fICOMMAND\\fR [options] \\-\\- \\fIPROGRAM\\fR [\\fIARGS\\fR]\n"
         ".SH DESCRIPTION\n"
         "The first form builds the sources and runs them, on a GPU of their vendor if there is "
         "one, and else in an emulator.\nThe second runs a program as it is.\n"
         "Each run is kept, and \\fBreport\\fR shows it again.\n"
         ".SH COMMANDS");
    printed_tables printed = {0};
    for (const struct command *const *command = commands; *command; command++) {
        put_command(*command, &printed);
        for (const struct command *const *subject = (*command)->subjects; subject && *subject;
             subject++)
            put_command(*subject, &printed);
    }
    ARRAY_FREE(&printed);
    puts(".SH \"EXIT STATUS\"\nThe first that applies:");
    for (size_t at = 0; at < COUNT_OF(statuses); at++)
        put_entry(statuses[at][0], NULL, statuses[at][1]);
    puts(".SH ENVIRONMENT");
    for (size_t at = 0; at < COUNT_OF(variables); at++)
        put_entry(variables[at][0], NULL, variables[at][1]);
    puts(".SH \"SEE ALSO\"\nThe full manual is in share/doc/kernhone, beside this page's folder.");
    if (fflush(stdout) == 0) return 0;
    error_set_errno(error, "cannot write the page");
    return STATUS_ERROR;
}

const struct command command_man = {
    .name = "man",
    .summary = "Print the manual page; read it with kernhone man | man -l -",
    .usage = "",
    .run = run,
};
