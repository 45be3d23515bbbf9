#include "cli/ir_batch.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/install.h"
#include "cli/target.h"
#include "toolchain/toolchain.h"

enum {
    MOST_JOBS = 512,
    MOST_WAITING = 64, // finished files that wait for an earlier one, each with a descriptor
    WORKER_FAILED = 3, // its result is a message. LLVM's fatal errors exit with 1
};

const struct option ir_batch_options[] = {
    {.name = "--jobs", .value = "N", .help = "files at once (default: one for each core)"},
    {.name = "--cflags",
     .value = "FLAGS",
     .help = "for clang, such as -O2 (default: none)",
     .repeats = true},
    {.name = "-I", .value = "FOLDER", .help = "search it for headers", .repeats = true},
    {.name = "-D", .value = "NAME[=VALUE]", .help = "define a macro", .repeats = true},
    {.name = "--arch", .value = "NAME", .help = "the GPU that CUDA and HIP are compiled for"},
    {.name = "--compiler", .value = "PATH", .help = "the clang that compiles sources"},
    {0},
};

struct worker {
    pid_t process; // 0 once it has ended
    int result, status;
};

static bool load_library(struct ir_batch *batch, struct arena *arena, struct error *error) {
    const char *path = install_library_path(arena, EMBED_LIBRARY_FILE, error);
    if (!path) return false;
    if (!file_exists(path))
        return FAIL(error, "this Kernhone was built without LLVM, which embeddings need. Install "
                           "LLVM 22 (llvm-22-dev), and build it again");
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    batch->library = handle ? dlsym(handle, EMBED_LIBRARY_SYMBOL) : NULL;
    return batch->library || FAIL(error, "embeddings need LLVM 22 (libllvm22): %s", dlerror());
}

bool ir_batch_prepare(struct ir_batch *batch, struct arguments *arguments, struct error *error) {
    if (!arguments->word_count)
        return FAIL_USAGE(error, "%s needs a file: IR, bitcode, C, C++, CUDA or HIP",
                          arguments->command->name);
    const char *arch = arguments_value(arguments, "--arch");
    if (arch && !arch_find(arch))
        return FAIL_USAGE(error, "--arch takes a GPU such as sm_90 or gfx942, not '%s'", arch);
    cpu_set_t cores;
    batch->jobs = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
    if (batch->jobs > MOST_JOBS) batch->jobs = MOST_JOBS;
    return arguments_count(arguments, "--jobs", 1, MOST_JOBS, &batch->jobs, error) &&
           load_library(batch, &arguments->arena, error);
}

static bool compile(struct arguments *arguments, const char *path, struct text *bitcode,
                    struct error *error) {
    if (access(path, R_OK) != 0) return FAIL_ERRNO(error, "cannot read %s", path);
    struct build_request request = {
        .compiler = arguments_value(arguments, "--compiler"),
        .arch_name = arguments_value(arguments, "--arch"),
    };
    const char *source = path[0] == '-' ? arena_format(&arguments->arena, "./%s", path) : path;
    if (!target_gather_flags(arguments, &request) || !source) return FAIL_NO_MEMORY(error);
    struct text diagnostics = {0};
    struct child_options clang = {
        .arguments = toolchain_ir_command(&request, source, "-", &arguments->arena, error),
        .output = bitcode,
        .errors = &diagnostics,
    };
    struct child_result result;
    bool compiled = clang.arguments && child_run(&clang, &result, error) &&
                    (result.status == 0 ||
                     FAIL(error, "%s does not compile:\n%s", path, text_string(&diagnostics)));
    text_free(&diagnostics);
    return compiled && (!bitcode->failed || FAIL_NO_MEMORY(error));
}

static bool work_on(const struct ir_batch *batch, struct arguments *arguments, const char *path,
                    FILE *result, struct error *error) {
    struct text contents = {0};
    bool has_ir = toolchain_is_source(path) ? compile(arguments, path, &contents, error)
                                            : file_read(strcmp(path, "-") ? path : "/dev/stdin",
                                                        LARGEST_IR_BYTES, &contents, error);
    bool worked = has_ir && batch->work(batch->context, path, &contents, result, error);
    text_free(&contents);
    return worked && ((fflush(result) == 0 && !ferror(result)) ||
                      FAIL_ERRNO(error, "cannot keep the result for %s", path));
}

static bool start_worker(const struct ir_batch *batch, struct arguments *arguments,
                         const char *path, struct worker *worker, struct error *error) {
    worker->result = memfd_create("result", MFD_CLOEXEC);
    if (worker->result < 0) return FAIL_ERRNO(error, "cannot make a temporary file");
    if ((worker->process = fork()) > 0) return true;
    if (worker->process < 0) {
        error_set_errno(error, "cannot start a process for %s", path);
        close(worker->result);
        return false;
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    FILE *result = fdopen(worker->result, "w");
    if (result ? work_on(batch, arguments, path, result, error) : FAIL_NO_MEMORY(error)) _exit(0);
    bool told = ftruncate(worker->result, 0) == 0 &&
                pwrite(worker->result, error->message, strlen(error->message), 0) > 0;
    _exit(told ? WORKER_FAILED : 1);
}

static void report_failure(struct ir_batch *batch, const char *path, const struct worker *worker) {
    struct error reason = {0};
    if (WIFEXITED(worker->status) && WEXITSTATUS(worker->status) == WORKER_FAILED) {
        ssize_t length = pread(worker->result, reason.message, sizeof reason.message - 1, 0);
        while (length > 0 && reason.message[length - 1] == '\n') reason.message[--length] = '\0';
    } else {
        error_set(&reason, "%s: LLVM stopped on this file (%s). Is it damaged, or too large?", path,
                  WIFSIGNALED(worker->status) ? strsignal(WTERMSIG(worker->status))
                                              : "fatal error");
    }
    complain("%s", reason.message);
    batch->failure_count++;
    if (batch->note_failure) batch->note_failure(batch->context, path, reason.message);
}

static bool take_result(struct ir_batch *batch, const char *path, const struct worker *worker,
                        struct error *error) {
    if (worker->status != 0) {
        report_failure(batch, path, worker);
        return true;
    }
    struct stat file;
    if (fstat(worker->result, &file) != 0) return FAIL_ERRNO(error, "lost the result for %s", path);
    size_t size = (size_t)file.st_size;
    if (!size) return true;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, worker->result, 0);
    if (bytes == MAP_FAILED) return FAIL_ERRNO(error, "lost the result for %s", path);
    bool taken = batch->take(batch->context, bytes, size, error);
    munmap(bytes, size);
    return taken;
}

// The workers from `taken` up to `started` exist. Each has the number of its operand.
struct crew {
    struct worker *workers;
    size_t taken, started, running;
};

static bool await_any(struct crew *crew, struct error *error) {
    int status;
    pid_t process = wait(&status);
    if (process < 0) return errno == EINTR || FAIL_ERRNO(error, "cannot wait for a process");
    for (size_t at = crew->taken; at < crew->started; at++) {
        if (crew->workers[at].process != process) continue;
        crew->workers[at].process = 0;
        crew->workers[at].status = status;
        crew->running--;
    }
    return true;
}

static bool step(struct ir_batch *batch, struct arguments *arguments, struct crew *crew,
                 struct error *error) {
    if (crew->started < arguments->word_count && crew->running < batch->jobs &&
        crew->started - crew->taken < batch->jobs + MOST_WAITING) {
        if (!start_worker(batch, arguments, arguments->words[crew->started],
                          &crew->workers[crew->started], error))
            return false;
        crew->started++;
        crew->running++;
        return true;
    }
    struct worker *oldest = &crew->workers[crew->taken];
    if (oldest->process) return await_any(crew, error);
    bool taken = take_result(batch, arguments->words[crew->taken++], oldest, error);
    close(oldest->result);
    char activity[64];
    snprintf(activity, sizeof activity, "%zu of %zu files", crew->taken, arguments->word_count);
    progress(activity);
    return taken;
}

bool ir_batch_run(struct ir_batch *batch, struct arguments *arguments, struct error *error) {
    struct crew crew = {.workers =
                            ARENA_NEW(&arguments->arena, struct worker, arguments->word_count)};
    if (!crew.workers) return FAIL_NO_MEMORY(error);
    signal(SIGCHLD, SIG_DFL); // if it was inherited as ignored, there would be nothing to wait for
    bool going = true;
    while (going && crew.taken < arguments->word_count)
        going = step(batch, arguments, &crew, error);
    for (size_t at = crew.taken; at < crew.started; at++) {
        pid_t process = crew.workers[at].process;
        if (process && kill(process, SIGTERM) == 0) waitpid(process, NULL, 0);
        close(crew.workers[at].result);
    }
    progress(NULL);
    return going;
}
