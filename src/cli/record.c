#include "cli/record.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "base/rank.h"
#include "cli/collectors.h"
#include "cli/rank_files.h"
#include "cli/rocprof.h"
#include "collect/gpus.h"
#include "listing/listing.h"
#include "run/ingest.h"

const struct option record_options[] = {
    {"--range", "NAME", "only launches inside this NVTX range", false},
    {"--start-paused", NULL, "record only between cudaProfilerStart and cudaProfilerStop", false},
    {"--library-filter", "FILE", "JSON that says which libraries' kernels to leave out", false},
    SAVE_OPTION,
    TIMEOUT_OPTION,
    {0},
};

struct job {
    struct arguments *arguments;
    struct order order;
    const struct fact *facts;
    const struct watcher *watcher;
    struct showing showing;
    struct target target;
    struct recording recording;
    struct rocprof_run rocprof;
    enum replay replay;
    double timeout;
    time_t started;
    struct child_result ending;
    bool was_silent;
};

static bool read_options(struct job *job, struct error *error) {
    struct arguments *arguments = job->arguments;
    const char *save = arguments_value(arguments, "--save");
    const char *output = arguments_value(arguments, "--output");
    job->order.probes = arguments_value(arguments, "--probes");
    if (!replay_read(arguments, &job->replay, error)) return false;
    // Nothing can empty the caches between the passes of a kernel that is replayed.
    if (job->order.cold_caches && job->replay == REPLAY_ALWAYS)
        return FAIL_USAGE(error, "--cold-caches does not go with --replay always");
    job->order.replay = job->replay == REPLAY_ALWAYS;
    if (save && output && strcmp(save, output) == 0)
        return FAIL_USAGE(error, "--save and --output both name %s", save);
    return filters_read(&job->showing.filters, arguments, error) &&
           arguments_real(arguments, "--timeout", 0.001, 1e9, &job->timeout, error) &&
           output_check_target(arguments, "--save", error);
}

static bool begin(struct job *job, struct error *error) {
    struct arguments *arguments = job->arguments;
    const struct filter_words *filters = &job->showing.filters;
    char host[256] = "", started[32];
    struct rank rank = rank_own();
    struct tm calendar;
    time_t now = job->started = time(NULL);
    gethostname(host, sizeof host - 1);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &calendar));
    const struct fact common[] = {
        {"command", arguments->command->name},
        {"kernhone_version", KERNHONE_VERSION},
        {"started", started},
        {"host", host},
        {"rank", rank.count ? arena_format(&arguments->arena, "%u", rank.number) : NULL},
        {"folder", path_absolute(&arguments->arena, "")},
        {"program", job->target.description},
        {"build_line", job->target.build_line},
    };
    size_t own = 0;
    while (job->facts && job->facts[own].name) own++;
    struct fact *facts =
        ARENA_NEW(&arguments->arena, struct fact, COUNT_OF(common) + FILTER_OPTION_COUNT + own + 1);
    if (!facts) return FAIL_NO_MEMORY(error);
    struct fact *next = mempcpy(facts, common, sizeof common);
    for (int option = 0; option < FILTER_OPTION_COUNT; option++)
        *next++ = (struct fact){filter_names[option].option, filters->of[option]};
    for (size_t at = 0; at < own; at++) *next++ = job->facts[at];
    return recording_begin(&job->recording, facts, arguments_value(arguments, "--save"), error);
}

static bool run_program(struct job *job, struct error *error) {
    const struct output *output = &job->showing.output;
    struct child_options options = {
        .arguments = job->target.line,
        .output_to_stderr = !output->path && !output_is(output, "text"),
        .timeout_seconds = job->timeout,
    };
    const struct watcher *watcher = job->watcher;
    if (!watcher) {
        options.environment =
            collectors_environment(&job->arguments->arena, &job->target, &job->order,
                                   &job->showing.filters, job->recording.spool_folder, error);
        if (options.environment && rocprof_is_needed(job->arguments, &job->target))
            return rocprof_run(&job->rocprof, job->arguments, &job->target,
                               job->recording.spool_folder, options, &job->ending, error);
        return options.environment && child_run(&options, &job->ending, error);
    }
    if (!watcher->start(watcher->context, job->recording.spool_folder, error)) return false;
    bool ran = child_run(&options, &job->ending, error);
    watcher->finish(watcher->context);
    return ran;
}

// Adds how the program ended, and why nothing was recorded if that is so.
static void add_ending(struct run *run, struct job *job) {
    const struct child_result *ending = &job->ending;
    struct text text = {0};
    text_format(&text, "%d", ending->status);
    run_set_fact(run, "program_exit", text_string(&text));
    text_clear(&text);
    if (ending->timed_out)
        text_format(&text, "the program was stopped at the timeout of %g s", job->timeout);
    else if (ending->signal)
        text_format(&text, "the program was ended by signal %d (%s)", ending->signal,
                    strsignal(ending->signal));
    if (text.length) run_add_note(run, NOTE_PARTIAL, 0, text_string(&text));

    job->was_silent = !job->watcher &&
                      !rows_next(run_query(
                          run, "SELECT 1 FROM kernels UNION ALL SELECT 1 FROM notes WHERE kind = ?",
                          "t", NOTE_FAULT));
    if (job->was_silent) {
        struct error why;
        if (job->rocprof.folder)
            rocprof_explain_silence(&job->target, &why);
        else
            collectors_explain_silence(&job->arguments->arena, &job->target, &job->order,
                                       rows_next(run_query(run, "SELECT 1 FROM processes", "")),
                                       &why);
        if (!text.length && ending->status)
            text_format(&text, "the program exited with %d", ending->status);
        if (text.length) error_set(&why, "%s. Note that %s", why.message, text_string(&text));
        run_add_note(run, NOTE_FAULT, 0, why.message);
    }
    text_free(&text);
}

static void run_again(struct job *job, struct run *run, const struct order *order) {
    struct arena *arena = &job->arguments->arena;
    const char *folder = path_join(arena, job->recording.spool_folder, "second");
    struct error error = {.message = "out of memory"};
    struct child_result ending;
    struct child_options options = {
        .arguments = job->target.line, .detached = true, .timeout_seconds = job->timeout};
    progress("running the program a second time...");
    if (folder && folder_make(folder, &error) &&
        (options.environment = collectors_environment(arena, &job->target, order,
                                                      &job->showing.filters, folder, &error)) &&
        child_run(&options, &ending, &error)) {
        run_ingest_second(run, folder);
        listing_add(run, folder);
        if (ending.status == job->ending.status) return;
        error_set(&error,
                  "the second run ended with status %d, so what it measured may be incomplete",
                  ending.status);
    }
    run_add_note(run, NOTE_REMARK, 0, error.message);
}

static void complete(struct run *run, void *context) {
    struct job *job = context;
    struct order second = job->order;
    if (job->rocprof.folder) rocprof_import(&job->rocprof, run);
    // rocprofv3's files do not say.
    struct rank rank = rank_own();
    if (rank.count)
        run_execute(run, "UPDATE processes SET rank = ?, rank_count = ? WHERE rank IS NULL", "ii",
                    (uint64_t)rank.number, (uint64_t)rank.count);
    add_ending(run, job);
    if (second_run_is_needed(run, job->replay, difftime(time(NULL), job->started), &second,
                             &job->arguments->arena))
        run_again(job, run, &second);
    listing_add(run, job->recording.spool_folder);
    if (job->order.subject == SUBJECT_BLOCKS && !job->order.probes) listing_add_blocks(run);
}

static int finish(struct job *job, struct error *error) {
    struct error copy_error = {0};
    progress("reading the results...");
    struct run *run = recording_finish(&job->recording, complete, job, &copy_error, error);
    int status = run ? show_run(&job->showing, run, error) : STATUS_ERROR;
    run_close(run);
    if (*copy_error.message) complain("%s", copy_error.message);
    if (job->ending.timed_out) {
        if (status == STATUS_ERROR) complain("%s", error->message);
        return STATUS_TIMED_OUT;
    }
    if (status == STATUS_ERROR) return status;
    // A program that failed before its first launch has told more than Kernhone can.
    if (*copy_error.message || (status == STATUS_FAILED && !job->was_silent)) return STATUS_FAILED;
    return job->ending.status ? job->ending.status : status;
}

static bool start(struct job *job, struct error *error) {
    struct arguments *arguments = job->arguments;
    job->target.counts = !job->watcher && order_counts(&job->order);
    if (!read_options(job, error) || !target_prepare(&job->target, arguments, job->watcher, error))
        return false;
    if (!job->watcher && !job->order.probes && job->target.device == DEVICE_GPU &&
        gpus_have_driver(VENDOR_NVIDIA) &&
        !collectors_check_nvidia(&arguments->arena, job->order.subject, error))
        return false;
    if (!begin(job, error)) return false;
    if (run_program(job, error)) return true;
    recording_discard(&job->recording);
    return false;
}

static int record(struct job *job, struct error *error) {
    if (!rank_files_rename(job->arguments, error)) return STATUS_ERROR;
    int status = show_prepare(&job->showing, job->arguments, error) && start(job, error)
                     ? finish(job, error)
                     : STATUS_ERROR;
    show_release(&job->showing);
    return status;
}

int record_and_show(struct arguments *arguments, struct order order, const struct fact *facts,
                    struct error *error) {
    return record(&(struct job){.arguments = arguments, .order = order, .facts = facts}, error);
}

int record_watched(struct arguments *arguments, const struct watcher *watcher,
                   struct error *error) {
    return record(&(struct job){.arguments = arguments, .watcher = watcher}, error);
}
