// `kernhone train SUBJECT`. A subject is one row here, and one file that defines
// `const struct command command_train_SUBJECT`, with options of its own.
#include <string.h>

#include "cli/arguments.h"
#include "cli/command.h"

#define SUBJECTS(ROW)                                                                              \
    ROW(vocabulary, "the vectors of opcodes, types and operands, for embed")                       \
    ROW(phases, "the policy that orders passes, for cc and opt")                                   \
    ROW(loops, "the policy that distributes loops")                                                \
    ROW(regalloc, "the policy that allocates registers")                                           \
    ROW(evaluate, "judge a policy that orders passes, beside random search")

#define DECLARE(subject, summary) extern const struct command command_train_##subject;
#define POINT_TO(subject, summary) &command_train_##subject,
#define DESCRIBE(subject, summary) {.name = #subject, .help = (summary)},
SUBJECTS(DECLARE)
static const struct command *const subjects[] = {SUBJECTS(POINT_TO) NULL};
static const struct option descriptions[] = {SUBJECTS(DESCRIBE){0}};

static int run_subject(const struct command *subject, struct arguments *arguments,
                       struct error *error) {
    arguments->command = subject;
    arguments->word_count = 0;
    if (!arguments_parse(arguments, arguments->words + 1, error)) return STATUS_ERROR;
    if (!arguments->wants_help) return subject->run(arguments, error);
    help_command(stdout, subject);
    return 0;
}

static int run(struct arguments *arguments, struct error *error) {
    const char *name = arguments->word_count ? arguments->words[0] : "";
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        help_command(stdout, arguments->command);
        return 0;
    }
    for (size_t at = 0; subjects[at]; at++)
        if (strcmp(name, descriptions[at].name) == 0)
            return run_subject(subjects[at], arguments, error);
    error_set_kind(error, ERROR_USAGE,
                   "train needs a subject%s%s. Choose from:", *name ? ", not " : "", name);
    for (size_t at = 0; subjects[at]; at++)
        error_set_kind(error, ERROR_USAGE, "%s %s", error->message, descriptions[at].name);
    return STATUS_ERROR;
}

const struct command command_train = {
    .name = "train",
    .summary = "Train a vocabulary or a policy on your own code",
    .usage = "SUBJECT [options] ...\nSUBJECT --help",
    .operands = OPERANDS_RAW,
    .options = {descriptions},
    .subjects = subjects,
    .run = run,
};
