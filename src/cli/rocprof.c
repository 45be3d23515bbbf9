// docs/amd.md shows the command lines, and says what each flag was checked against.
#include "cli/rocprof.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/metric_options.h"
#include "cli/second_run.h"
#include "collect/gpus.h"

// The hardware wants a power of two. At 2 GHz, each compute unit is sampled every 30 us.
enum { SAMPLE_CYCLES = 65536 };
#define SAMPLE_MICROSECONDS "100"

const struct option thread_trace_options[] = {
    {"--thread-trace", NULL, "on AMD, trace one compute unit's waves in place of sampling", false},
    {0},
};

static enum import_subject subject_of(const struct arguments *arguments) {
    enum import_subject subject = IMPORT_TRACE;
    while (subject < IMPORT_ANY && strcmp(import_commands[subject], arguments->command->name) != 0)
        subject++;
    return arguments_value(arguments, "--probes") ? IMPORT_ANY : subject;
}

static const char *find_rocprof(struct arena *arena) {
    const char *found = path_find_program(arena, "rocprofv3"), *root = getenv("ROCM_PATH");
    if (!found) found = path_join(arena, root && *root ? root : "/opt/rocm", "bin/rocprofv3");
    return found && access(found, X_OK) == 0 ? found : NULL;
}

bool rocprof_can_serve(struct arguments *arguments) {
    return subject_of(arguments) != IMPORT_ANY && find_rocprof(&arguments->arena);
}

bool rocprof_is_needed(struct arguments *arguments, const struct target *target) {
    if (subject_of(arguments) == IMPORT_ANY || target->device == DEVICE_EMULATOR) return false;
    bool may_run = target->device == DEVICE_GPU || gpus_have_driver(VENDOR_AMD);
    return may_run && (target->arch_name ? starts_with(target->arch_name, "gfx")
                                         : !gpus_have_driver(VENDOR_NVIDIA));
}

// A command line under construction.
struct line {
    name_list words;
    bool failed;
};

// `words` ends with NULL.
static void add_all(struct line *line, const char *const *words) {
    for (; *words; words++) line->failed |= !ARRAY_PUSH(&line->words, *words);
}

#define ADD(line, ...) add_all(line, (const char *const[]){__VA_ARGS__, NULL})

struct job {
    struct rocprof_run *run;
    struct arguments *arguments;
    const char *tool;
    enum family family;
    name_list counters; // those that no pass has taken yet
};

// How many counters each block of the chip reads at once. SQC's are read through SQ.
static const struct {
    const char *prefix;
    size_t room;
} blocks[] = {{"SQ", 8},   {"TA_", 2},  {"TD_", 2},  {"TCP_", 4},  {"TCC_", 4},
              {"SPI_", 6}, {"CPC_", 2}, {"CPF_", 2}, {"GRBM_", 2}, {"GL2C_", 4}};

// A derived counter may use any of the blocks, so it gets a pass to itself.
static void add_counter_pass(struct job *job, struct line *line) {
    size_t used[COUNT_OF(blocks)] = {0}, left = 0, taken = 0;
    bool is_full = false;
    ADD(line, "--pmc");
    ARRAY_EACH (name, &job->counters) {
        size_t block = 0;
        while (block < COUNT_OF(blocks) && !starts_with(*name, blocks[block].prefix)) block++;
        bool is_derived = block == COUNT_OF(blocks);
        if (is_full || (is_derived ? taken : used[block]++ >= blocks[block].room)) {
            job->counters.items[left++] = *name;
            continue;
        }
        ADD(line, *name);
        taken++;
        is_full = is_derived;
    }
    job->counters.count = left;
}

static bool traces_threads(const struct job *job) {
    return job->run->options.subject == IMPORT_LINES &&
           (arguments_value(job->arguments, "--thread-trace") ||
            !(job->family & (FAMILY_CDNA2 | FAMILY_CDNA3 | FAMILY_CDNA4)));
}

static void add_sampling(struct job *job, struct line *line) {
    bool is_stochastic = job->family != FAMILY_CDNA2;
    if (traces_threads(job)) {
        ADD(line, "--att");
        job->run->remark = "a thread trace covers one compute unit, in each kernel's first launch";
        return;
    }
    const char *cycles = arena_format(&job->arguments->arena, "%d", SAMPLE_CYCLES);
    line->failed |= !cycles;
    ADD(line, "--kernel-trace", "--pc-sampling-beta-enabled", "--pc-sampling-method",
        is_stochastic ? "stochastic" : "host_trap", "--pc-sampling-unit",
        is_stochastic ? "cycles" : "time", "--pc-sampling-interval",
        is_stochastic ? cycles : SAMPLE_MICROSECONDS);
    job->run->options.cycles_per_sample = is_stochastic ? SAMPLE_CYCLES : 0;
}

// rocprofv3 has another dialect of expressions, so it gets only those that mean the same in both.
static bool is_plain_expression(const char *expression) {
    return expression && *expression && !strpbrk(expression, "\\(){}[]+?-");
}

// Only the JSON has the bytes of copies and the offsets of instructions. The tables are asked for
// too, since a release that writes no such JSON still writes them.
static void add_request(struct job *job, struct line *line) {
    enum import_subject subject = job->run->options.subject;
    const char *kernel = arguments_value(job->arguments, "--kernel");
    if (subject == IMPORT_TRACE) ADD(line, "--kernel-trace", "--memory-copy-trace");
    if (subject == IMPORT_LINES) add_sampling(job, line);
    if (subject == IMPORT_METRICS) add_counter_pass(job, line);
    bool is_paused = arguments_value(job->arguments, "--start-paused");
    if (subject == IMPORT_TRACE || job->run->options.range || is_paused)
        ADD(line, "--marker-trace", "--hip-runtime-trace");
    if (is_paused) ADD(line, "--selected-regions");
    if (subject != IMPORT_TRACE && is_plain_expression(kernel))
        ADD(line, "--kernel-include-regex", kernel);
    ADD(line, "--output-format", "csv");
    if (subject != IMPORT_METRICS) ADD(line, "json");
}

static bool choose_counters(struct job *job, struct error *error) {
    name_list chosen = {0};
    bool sound = metric_options_read(&chosen, job->arguments, error);
    if (job->family == FAMILY_OTHER_AMD) {
        // rocprofv3 may refuse a counter that the chip lacks.
        sound = sound && (names_add_words(&job->counters, "GRBM_GUI_ACTIVE,GRBM_COUNT",
                                          &job->arguments->arena) ||
                          FAIL_NO_MEMORY(error));
        ARRAY_EACH (name, &chosen)
            if (sound && !metric_find(*name) && !names_have(&job->counters, *name))
                sound = ARRAY_PUSH(&job->counters, *name) || FAIL_NO_MEMORY(error);
    } else if (sound) {
        sound = names_add_counters(&job->counters, &chosen, job->family, &job->arguments->arena) ||
                FAIL_NO_MEMORY(error);
    }
    ARRAY_FREE(&chosen);
    return sound;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool run_pass(struct job *job, const char *folder, struct child_options options,
                     struct child_result *ending, struct error *error) {
    struct line line = {0};
    ADD(&line, job->tool);
    add_request(job, &line);
    ADD(&line, "--output-directory", folder, "--");
    add_all(&line, options.arguments);
    bool ran = (!line.failed && ARRAY_PUSH(&line.words, NULL)) || FAIL_NO_MEMORY(error);
    options.arguments = line.words.items;
    ran = ran && child_run(&options, ending, error);
    ARRAY_FREE(&line.words);
    return ran;
}

// The program's output is shown once. A pass that was stopped, or wrote nothing, is the last.
static bool run_passes(struct job *job, struct child_options options, struct child_result *ending,
                       struct error *error) {
    if (arguments_value(job->arguments, "--cold-caches"))
        return FAIL_USAGE(error, "rocprofv3 cannot empty the caches: leave out --cold-caches");
    enum replay replay;
    if (!replay_read(job->arguments, &replay, error)) return false;
    double deadline = seconds_now() + options.timeout_seconds;
    struct text repeated = {0};
    for (int pass = 1;; pass++) {
        const char *folder =
            arena_format(&job->arguments->arena, "%s/pass_%d", job->run->folder, pass);
        bool ran = folder ? run_pass(job, folder, options, ending, error) : FAIL_NO_MEMORY(error);
        text_free(&repeated);
        if (!ran || !job->counters.count || ending->signal || ending->timed_out ||
            !file_exists(folder))
            return ran;
        if (replay == REPLAY_NEVER) {
            job->run->remark = "the counters take several passes, and --replay never allows one";
            return true;
        }
        options.output = &repeated;
        double left = deadline - seconds_now();
        if (options.timeout_seconds) options.timeout_seconds = left > 0.001 ? left : 0.001;
    }
}

static const char *chip_of(const struct target *target, struct arena *arena) {
    if (target->arch_name) return target->arch_name;
    struct gpus gpus = {0};
    gpus_find(VENDOR_AMD, &gpus);
    return gpus.count ? arena_string(arena, gpus.items[0].arch) : arch_default(VENDOR_AMD)->name;
}

bool rocprof_run(struct rocprof_run *run, struct arguments *arguments, const struct target *target,
                 const char *spool_folder, struct child_options options,
                 struct child_result *ending, struct error *error) {
    struct arena *arena = &arguments->arena;
    *run = (struct rocprof_run){
        .folder = path_join(arena, spool_folder, "rocprofv3"),
        .options = {.subject = subject_of(arguments),
                    .arch = chip_of(target, arena),
                    .range = arguments_value(arguments, "--range"),
                    .is_measured = true},
    };
    struct job job = {run, arguments, find_rocprof(arena), family_of(run->options.arch), {0}};
    if (!run->folder) return FAIL_NO_MEMORY(error);
    if (!job.tool)
        return FAIL(error,
                    "on an AMD GPU, %s needs rocprofv3, which is neither in PATH nor under "
                    "ROCM_PATH. Install ROCm's rocprofiler-sdk, or try --device emulator",
                    arguments->command->name);
    if (arguments_value(arguments, "--library-filter"))
        return FAIL_USAGE(error, "--library-filter does not work through rocprofv3; use --kernel");
    if (run->options.range && traces_threads(&job))
        return FAIL_USAGE(error, "--range does not work with a thread trace; use --kernel");
    bool ran = (run->options.subject != IMPORT_METRICS || choose_counters(&job, error)) &&
               run_passes(&job, options, ending, error);
    ARRAY_FREE(&job.counters);
    return ran;
}

void rocprof_import(const struct rocprof_run *rocprof, struct run *run) {
    // A program that was built for the emulator has recorded itself.
    if (rows_next(run_query(run, "SELECT 1 FROM kernels", ""))) return;
    struct error error = {0};
    struct readings *readings = file_exists(rocprof->folder)
                                    ? import_read((const char *[]){rocprof->folder, NULL}, &error)
                                    : NULL;
    if (readings && import_holds(readings, IMPORT_ANY)) {
        import_store(readings, &rocprof->options, run);
        if (rocprof->remark) run_add_note(run, NOTE_REMARK, 0, rocprof->remark);
        if (!import_holds(readings, rocprof->options.subject))
            run_add_note(
                run, NOTE_REMARK, 0,
                "rocprofv3 recorded the launches and no more; they may have been too short "
                "to be sampled. rocprofv3 --list-avail tells what this GPU can give");
    } else if (*error.message) {
        run_add_note(run, NOTE_FAULT, 0, error.message);
    }
    import_free(readings);
}

void rocprof_explain_silence(const struct target *target, struct error *error) {
    error_set(error,
              "rocprofv3 recorded no launch of %s. Either it launched no such kernel, or rocprofv3 "
              "has said above what went wrong",
              target->name);
}
