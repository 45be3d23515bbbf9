#include "run/import/import.h"

#include <time.h>

#include "base/path.h"
#include "cli/metric_options.h"
#include "cli/record.h"

static const struct option import_options[] = {
    {"--show", "WHAT", "trace, lines or metrics; by default the last of these that the files hold",
     false},
    {"--arch", "NAME", "the chip, such as gfx942, if no file names it", false},
    SAVE_OPTION,
    {0},
};

struct job {
    struct arguments *arguments;
    struct import_options options;
    struct readings *readings;
    struct showing showing;
    name_list chosen;
};

static bool read_options(struct job *job, struct error *error) {
    struct arguments *arguments = job->arguments;
    const char *arch = job->options.arch = arguments_value(arguments, "--arch");
    int subject = IMPORT_ANY;
    if (!arguments->word_count)
        return FAIL_USAGE(error, "nothing to import. Name rocprofv3's output folder, or a file");
    if (arch && !starts_with(arch, "gfx"))
        return FAIL_USAGE(error, "--arch: %s is no chip of AMD, such as gfx942", arch);
    if (!arguments_choice(arguments, "--show", import_commands, &subject, error) ||
        !metric_options_read(&job->chosen, arguments, error))
        return false;
    job->options.subject = subject == IMPORT_ANY && job->chosen.count ? IMPORT_METRICS : subject;
    return output_check_target(arguments, "--save", error);
}

static bool read_files(struct job *job, struct error *error) {
    static const char *const lacks[] = {
        [IMPORT_TRACE] = "launches or copies; rocprofv3 --kernel-trace records them",
        [IMPORT_LINES] = "PC samples or thread trace; rocprofv3 --att records one",
        [IMPORT_METRICS] = "counters; rocprofv3 --pmc records them",
        [IMPORT_ANY] = "launches, counters or samples from rocprofv3 or rocprofiler-compute",
    };
    progress("reading...");
    job->readings = import_read(job->arguments->words, error);
    progress(NULL);
    if (!job->readings) return false;
    return import_holds(job->readings, job->options.subject) ||
           FAIL(error, "%s%s no %s", job->arguments->words[0],
                job->arguments->word_count > 1 ? " and the others hold" : " holds",
                lacks[job->options.subject]);
}

static void store(struct run *run, void *context) {
    struct job *job = context;
    import_store(job->readings, &job->options, run);
}

static int keep_and_show(struct job *job, struct error *error) {
    struct arguments *arguments = job->arguments;
    char started[32];
    struct tm calendar;
    time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &calendar));
    const struct fact facts[] = {
        {"command", import_commands[IMPORT_TRACE]},
        {"kernhone_version", KERNHONE_VERSION},
        {"started", started},
        {"folder", path_absolute(&arguments->arena, "")},
        {METRICS_FACT, names_join(&job->chosen, &arguments->arena)},
        {0},
    };
    struct recording recording;
    if (!recording_begin(&recording, facts, arguments_value(arguments, "--save"), error))
        return STATUS_ERROR;
    struct error copy_error = {0};
    struct run *run = recording_finish(&recording, store, job, &copy_error, error);
    int status = run ? show_run(&job->showing, run, error) : STATUS_ERROR;
    run_close(run);
    if (!*copy_error.message) return status;
    complain("%s", copy_error.message);
    return status == STATUS_ERROR ? status : STATUS_FAILED;
}

static int import(struct arguments *arguments, struct error *error) {
    struct job job = {.arguments = arguments};
    int status = show_prepare(&job.showing, arguments, error) && read_options(&job, error) &&
                         read_files(&job, error)
                     ? keep_and_show(&job, error)
                     : STATUS_ERROR;
    import_free(job.readings);
    ARRAY_FREE(&job.chosen);
    show_release(&job.showing);
    return status;
}

const struct command command_import = {
    .name = "import",
    .summary = "Read the output of AMD's rocprofv3 or rocprofiler-compute, and report on it",
    .usage = "[options] PATH ...",
    .operands = OPERANDS_WORDS,
    .options = {import_options, metric_options, selection_options, show_options},
    .run = import,
};
