#include "cli/side.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "base/file.h"
#include "base/install.h"
#include "base/path.h"
#include "cli/collectors.h"
#include "collect/gpus.h"
#include "run/spool.h"
#include "toolchain/toolchain.h"
#include "toolchain/words.h"
#include "validate/turns.h"

enum { MOST_NAMES = 8, MOST_CODE_BYTES = 1 << 30 };

const struct option launch_choice_options[] = {
    {"--range", "NAME", "only launches inside this NVTX range", false},
    {"--start-paused", NULL, "only launches between cudaProfilerStart and cudaProfilerStop", false},
    {"--probes", NULL,
     "in the emulator, capture HIP as on an AMD GPU: from in front of its runtime", false},
    {0},
};

// The first trouble stands.
#define RULE_ON(side, kind, ...)                                                                   \
    ((side)->verdict ? (void)0                                                                     \
                     : ((side)->verdict = (kind), error_set(&(side)->trouble, __VA_ARGS__)))

bool side_read_filters(struct side *side, const struct arguments *arguments, struct error *error) {
    for (int option = FILTER_KERNEL; option <= FILTER_START_PAUSED; option++)
        side->filters.of[option] = arguments_value(arguments, filter_names[option].option);
    if (side->filters.of[FILTER_START_PAUSED]) side->filters.of[FILTER_START_PAUSED] = "1";
    side->order.probes = arguments_value(arguments, "--probes");
    struct filter filter;
    if (!filter_parse(&filter, &side->filters, error)) return false;
    filter_free(&filter);
    return true;
}

// The spool --------------------------------------------------------------------------------------

// A spool is locked while its command lives. One that was killed leaves it for the next to remove.
const char *side_scratch_folder(struct arena *arena, struct error *error) {
    enum { YOUNG_SECONDS = 10 }; // it may not be locked yet
    const char *folder = install_cache_folder(arena, "captures", error);
    DIR *entries = folder ? opendir(folder) : NULL;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        const char *path = *entry->d_name == '.' ? NULL : path_join(arena, folder, entry->d_name);
        int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        struct stat status;
        if (descriptor < 0) continue;
        if (fstat(descriptor, &status) == 0 && time(NULL) - status.st_mtime > YOUNG_SECONDS &&
            flock(descriptor, LOCK_EX | LOCK_NB) == 0)
            folder_remove(path);
        close(descriptor);
    }
    if (entries) closedir(entries);
    return folder;
}

// What the collectors said besides their captures.
struct hearsay {
    bool announced;
    size_t kernel_count;
    struct text kernels;
    struct error fault, obstacle;
};

static void read_spool(const char *path, struct hearsay *hearsay) {
    struct spool_reader reader;
    struct error ignored;
    if (!spool_open(&reader, path, &ignored)) return;
    hearsay->announced = true;
    if (reader.header.write_errno)
        error_set(&hearsay->obstacle, "%s", strerror(reader.header.write_errno));
    for (struct spool_record record; spool_read(&reader, &record);) {
        struct kernel_record kernel;
        if (record.type == RECORD_FAULT && !*hearsay->fault.message)
            error_set(&hearsay->fault, "%s", record_take_string(&record) ?: "");
        if (record.type == RECORD_REMARK ||
            (record.type == RECORD_UNPROBED && record_take(&record, &kernel.id, sizeof kernel.id)))
            error_set(&hearsay->obstacle, "%s", record_take_string(&record) ?: "");
        if (record.type == RECORD_KERNEL && hearsay->kernel_count++ < MOST_NAMES &&
            record_take(&record, &kernel, sizeof kernel) && record_take_string(&record))
            text_format(&hearsay->kernels, "\n  %.150s", record_take_string(&record) ?: "");
    }
    spool_finish(&reader);
}

static bool read_folder(struct side *side, const char *folder, struct hearsay *hearsay,
                        struct error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool read = count >= 0 || FAIL_ERRNO(error, "cannot read %s", folder);
    for (int at = 0; at < count; at++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entries[at]->d_name);
        if (ends_with(path, SPOOL_ENDING)) read_spool(path, hearsay);
        if (ends_with(path, CAPTURE_ENDING))
            read = read && capture_add_file(&side->capture, path, true, error);
        free(entries[at]);
    }
    free((void *)entries);
    return read;
}

// Running ----------------------------------------------------------------------------------------

// Of a random choice, the collector kept each launch that was the choice for a while.
static bool select_launches(struct side *side, struct error *error) {
    struct filter filter;
    if (!filter_parse(&filter, &side->filters, error)) return false;
    struct captured_launch *launches = side->capture.launches.items;
    size_t kept = 0;
    ARRAY_EACH (launch, &side->capture.launches) {
        const char *symbol = launch->texts[TEXT_SYMBOL],
                   *name = demangle(&side->capture.arena, symbol) ?: symbol;
        if (!filter_wants_kernel(&filter, name) ||
            !filter_wants_launch(&filter, name, launch->number))
            continue;
        size_t place = filter.random_launch ? 0 : kept;
        while (place < kept && strcmp(launches[place].texts[TEXT_SYMBOL], symbol) != 0) place++;
        launches[place] = *launch;
        kept += place == kept;
    }
    side->capture.launches.count = side->order.most_requests == 1 ? LEAST(kept, 1) : kept;
    filter_free(&filter);
    return true;
}

static void explain_silence(struct side *side, struct arena *arena, const struct hearsay *hearsay) {
    struct error why;
    if (hearsay->kernel_count)
        error_set(&why,
                  "no launch of a kernel that matches '%s' was selected%s. These kernels ran:%s%s",
                  side->filters.of[FILTER_KERNEL] ?: "",
                  side->peer ? "; for a kernel of another name, give --candidate-kernel" : "",
                  text_string(&hearsay->kernels),
                  hearsay->kernel_count > MOST_NAMES ? "\n  and more" : "");
    else
        collectors_explain_silence(arena, &side->target, &side->order, hearsay->announced, &why);
    RULE_ON(side, VERDICT_WRONG, "%s", why.message);
}

static void judge_ending(struct side *side, struct arena *arena, const struct child_result *ending,
                         const struct hearsay *hearsay) {
    side->program_exit = ending->status;
    if (*hearsay->fault.message)
        RULE_ON(side,
                starts_with(hearsay->fault.message, "the Sanitizer API") ? VERDICT_UNDECIDED
                                                                         : VERDICT_CRASHED,
                "%s%s",
                starts_with(hearsay->fault.message, "the Sanitizer API") ? "" : "it crashed: ",
                hearsay->fault.message);
    if (ending->timed_out)
        RULE_ON(side, VERDICT_TIMED_OUT, "it timed out: its program was stopped after %.3g s",
                side->timeout);
    if (ending->signal)
        RULE_ON(side, VERDICT_CRASHED, "it crashed: its program was ended by signal %d (%s)",
                ending->signal, strsignal(ending->signal));
    if (*hearsay->obstacle.message)
        RULE_ON(side, VERDICT_UNDECIDED, "a launch could not be captured: %s",
                hearsay->obstacle.message);
    if (ending->status)
        RULE_ON(side, VERDICT_CRASHED, "its program exited with %d", ending->status);
    if (!side->capture.launches.count) explain_silence(side, arena, hearsay);
}

static bool run_in(struct side *side, struct arena *arena, const char *folder,
                   struct child_result *ending, struct error *error) {
    struct child_options options = {
        .arguments = side->target.line, .output_to_stderr = true, .timeout_seconds = side->timeout};
    if (!(options.environment = collectors_environment(arena, &side->target, &side->order,
                                                       &side->filters, folder, error)))
        return false;
    turn_to_work();
    double started = now_seconds();
    bool ran = child_run(&options, ending, error);
    side->seconds = now_seconds() - started;
    turn_end();
    struct hearsay hearsay = {0};
    ran = ran && read_folder(side, folder, &hearsay, error) && select_launches(side, error);
    if (ran) judge_ending(side, arena, ending, &hearsay);
    text_free(&hearsay.kernels);
    return ran;
}

// The files are gone once they are open, so no later side can find what this one computed.
static bool run(struct side *side, struct arena *arena, struct error *error) {
    if (!side->order.probes && side->target.device == DEVICE_GPU &&
        gpus_have_driver(VENDOR_NVIDIA) &&
        !collectors_check_nvidia(arena, side->order.subject, error))
        return false;
    const char *parent = side_scratch_folder(arena, error);
    char *folder = parent ? path_join(arena, parent, "spool-XXXXXX") : NULL;
    if (!folder || !mkdtemp(folder))
        return parent && FAIL_ERRNO(error, "cannot make a folder in %s", parent);
    int lock = open(folder, O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    struct child_result ending = {0};
    bool ran = run_in(side, arena, folder, &ending, error);
    folder_remove(folder);
    close(lock);
    // It was meant for Kernhone too, which has nothing half done to keep.
    if (ending.interruption) raise(ending.interruption);
    return ran;
}

static void note_build_failure(struct side *side, const struct error *error) {
    const char *all = side->target.diagnostics ?: "", *line = strstr(all, "error");
    while (line && line > all && line[-1] != '\n') line--;
    RULE_ON(side, VERDICT_UNBUILT, "%s%s%.*s", error->message, line ? ":\n" : "",
            line ? (int)strcspn(line, "\n") : 0, line ?: "");
}

// So that a later side, if it is built, is built for the same.
static void adopt_device(struct side *side) {
    const struct captured_launch *launch = side->capture.launches.items;
    if (!side->capture.launches.count) return;
    side->target.device = launch->runner == RUNNER_CUDA || launch->runner == RUNNER_HIP
                              ? DEVICE_GPU
                              : DEVICE_EMULATOR;
    side->target.arch_name = side->target.arch_name ?: launch->texts[TEXT_ARCH];
}

bool side_record(struct side *side, struct arguments *arguments, struct error *error) {
    side->target =
        (struct target){.is_captured = true, .peer = side->peer ? &side->peer->target : NULL};
    if (!target_prepare(&side->target, arguments, false, error)) {
        if (!side->peer || error->kind == ERROR_USAGE) return false;
        note_build_failure(side, error);
        return true;
    }
    if (!run(side, &arguments->arena, error)) return false;
    adopt_device(side);
    return true;
}

bool side_load(struct side *side, const char *path, struct error *error) {
    if (!capture_add_file(&side->capture, path, false, error) || !select_launches(side, error))
        return false;
    if (!side->capture.launches.count)
        RULE_ON(side, VERDICT_WRONG, "--kernel and --launches select no launch in %s", path);
    adopt_device(side);
    return true;
}

bool side_open(struct side *side, struct arguments *arguments, const char *value,
               struct error *error) {
    if ((ends_with(value, CAPTURE_ENDING) && !strchr(value, ' ')) || capture_is_file(value))
        return side_load(side, value, error);
    // A file's name may hold spaces and quotes, and is taken as it is.
    struct words all = {.arena = &arguments->arena}, sources = all, rest = all;
    if (file_exists(value))
        words_add(&all, value);
    else if (!words_split(&all, value, "", error))
        return false;
    if (!all.count)
        return FAIL_USAGE(error, "--reference and --candidate need a source file or a command");
    size_t count = 0;
    while (arguments->given[count].name) count++;
    struct given_option *given =
        ARENA_NEW(&arguments->arena, struct given_option, count + all.count + 1);
    if (!given) return FAIL_NO_MEMORY(error);
    memcpy(given, arguments->given, count * sizeof *given);
    bool is_past_sources = false;
    for (size_t at = 0; at < all.count; at++) {
        const char *word = all.items[at];
        const char *flag = starts_with(word, "-D") ? "-D" : starts_with(word, "-I") ? "-I" : NULL;
        if (is_past_sources)
            words_add(&rest, word);
        else if (toolchain_is_source(word))
            words_add(&sources, word);
        else if (sources.count && flag && (word[2] || at + 1 < all.count))
            given[count++] = (struct given_option){flag, word[2] ? word + 2 : all.items[++at]};
        else if (sources.count && *word == '-' && strcmp(word, "--") != 0)
            return FAIL_USAGE(error,
                              "is %s in '%s' for the compiler or the program? Give it to the "
                              "compiler with --cflags, or put -- before it",
                              word, value);
        else {
            is_past_sources = true;
            if (!sources.count || strcmp(word, "--") != 0) words_add(&rest, word);
        }
    }
    words_add_list(&rest, arguments->rest);
    if (all.failed || sources.failed || rest.failed) return FAIL_NO_MEMORY(error);

    static const char *none[] = {NULL};
    const struct arguments own = *arguments;
    arguments->given = given;
    arguments->words = sources.items ?: none;
    arguments->word_count = sources.count;
    arguments->rest = rest.items;
    bool recorded = side_record(side, arguments, error);
    arguments->given = own.given;
    arguments->words = own.words;
    arguments->word_count = own.word_count;
    arguments->rest = own.rest;
    return recorded;
}

// Changed code -----------------------------------------------------------------------------------

static const char *build_module(struct side *side, struct arguments *arguments, const char *source,
                                struct error *error) {
    const struct captured_launch *launch = side->peer->capture.launches.items;
    struct build_request request = {
        .sources = (const char *[]){source, NULL},
        .cflags = launch->texts[TEXT_BUILD_FLAGS],
        .compiler = arguments_value(arguments, "--compiler"),
        .arch_name = arguments_value(arguments, "--arch") ?: launch->texts[TEXT_ARCH],
        .for_emulator = side->peer->target.device == DEVICE_EMULATOR,
        .device_only = true,
    };
    enum vendor vendor;
    const struct arch *arch = arch_find(request.arch_name);
    if (!toolchain_vendor(request.sources, &vendor, error)) return NULL;
    if (!arch || arch->vendor != vendor) {
        error_set_kind(error, ERROR_USAGE, "%s cannot be built for %s", source, request.arch_name);
        return NULL;
    }
    if (!target_gather_flags(arguments, &request)) return error_set(error, "out of memory"), NULL;
    struct build_result result;
    return target_build(&side->target, &request, &arguments->arena, &result, error) ? result.program
                                                                                    : NULL;
}

bool side_change_code(struct side *side, struct arguments *arguments, const char *path,
                      struct chunk_file *store, struct error *error) {
    const char *module =
        toolchain_is_source(path) ? build_module(side, arguments, path, error) : path;
    struct text bytes = {0};
    struct blob code;
    if (!module || !file_read(module, MOST_CODE_BYTES, &bytes, error)) {
        text_free(&bytes);
        note_build_failure(side, error);
        return error->kind != ERROR_USAGE;
    }
    bool stored = blob_make(&code, store, bytes.length, &side->capture.arena, error) &&
                  blob_write(&code, 0, bytes.bytes, bytes.length, error);
    text_free(&bytes);
    ARRAY_EACH (launch, &side->capture.launches) launch->code = code;
    return stored;
}

void side_close(struct side *side) {
    capture_close(&side->capture);
}
