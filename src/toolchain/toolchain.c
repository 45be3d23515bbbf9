// A request becomes one command line, which is both what the run file keeps and, with the
// compiler's identity, the cache's key. nvcc and hipcc are given that line as it is. For clang it
// goes through the same driver as `kernhone cc`, so --cflags takes the vendors' flags there too.
#include "toolchain/toolchain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/install.h"
#include "base/path.h"
#include "toolchain/cache.h"
#include "toolchain/depfile.h"
#include "toolchain/driver.h"
#include "toolchain/tools.h"

enum { CACHE_SIZE_LIMIT = 512 << 20 };

struct build {
    const struct build_request *request;
    struct arena *arena;
    enum vendor vendor;
    struct compiler compiler;
    struct words options;   // all but the sources and --cflags
    struct words cflags;    // these follow the sources, where the linker wants libraries
    struct words arguments; // options, sources and cflags
    struct words files_read;
    struct job job;
};

bool toolchain_is_source(const char *path) {
    return language_from_ending(path) >= LANGUAGE_C;
}

static enum language widest_language(const char *const *sources) {
    enum language widest = LANGUAGE_NONE;
    for (; *sources; sources++)
        if (language_from_ending(*sources) > widest) widest = language_from_ending(*sources);
    return widest;
}

bool toolchain_is_host_code(const char *const *sources) {
    return widest_language(sources) <= LANGUAGE_CXX;
}

bool toolchain_vendor(const char *const *sources, enum vendor *vendor, struct error *error) {
    const char *cuda = NULL, *hip = NULL;
    for (; *sources; sources++) {
        if (access(*sources, R_OK) != 0) return FAIL_ERRNO(error, "cannot read %s", *sources);
        struct arena arena = {0};
        enum language language = language_from_ending(*sources);
        if (language == LANGUAGE_HIP ||
            language_includes_hip(&arena, *sources, &(struct words){.arena = &arena}))
            hip = *sources;
        else if (language == LANGUAGE_CUDA)
            cuda = *sources;
        arena_release(&arena);
    }
    if (cuda && hip)
        return FAIL_USAGE(error, "%s is CUDA and %s is HIP; one program cannot hold both", cuda,
                          hip);
    *vendor = hip ? VENDOR_AMD : VENDOR_NVIDIA;
    return true;
}

static bool split_cflags(const struct build_request *request, struct words *words,
                         struct error *error) {
    return words_split(words, request->cflags ? request->cflags : "", "", error) ||
           FAIL_USAGE(error, "--cflags: %s", error->message);
}

// To nvcc, a comma in -D or -I begins the next one.
static const char *escape_commas(struct arena *arena, const char *flag) {
    char *escaped = arena_allocate(arena, strlen(flag) + 1, 2), *end = escaped;
    for (; escaped && *flag; *end++ = *flag++)
        if (*flag == ',') *end++ = '\\';
    return escaped;
}

// nvcc pastes paths into shell commands, where parts of them would be expanded or run.
static bool check_paths_for_nvcc(const struct build *build, struct error *error) {
    for (const char *const *source = build->request->sources; *source; source++) {
        const char *path = path_absolute(build->arena, *source);
        if (!path) return FAIL_NO_MEMORY(error);
        const char *bad = strpbrk(path, "$`\"") ?: strchr(path_name(path), ',');
        if (bad)
            return FAIL(error,
                        "nvcc cannot build %s, because of the %c in that path. Move it, or give "
                        "--compiler a clang",
                        path, *bad);
    }
    return true;
}

// The nvcc of NVIDIA's wheels looks for its libraries in lib64, though they come in lib.
static void add_wheel_libraries(struct build *build) {
    const char *bin = path_folder(build->arena, build->compiler.path);
    const char *root = bin ? path_folder(build->arena, bin) : NULL;
    const char *runtime = root ? path_join(build->arena, root, "lib/libcudart_static.a") : NULL;
    if (runtime && file_exists(runtime))
        words_add(&build->arguments, arena_format(build->arena, "-L%s/lib", root));
}

static bool write_arguments(struct build *build, struct error *error) {
    const struct build_request *request = build->request;
    bool is_nvcc = build->compiler.kind == COMPILER_NVCC;
    if (request->for_cpu)
        WORDS_ADD(&build->options, "-O3", "-g", "-pthread");
    else
        WORDS_ADD(&build->options, "-O3", is_nvcc ? "-lineinfo" : "-gline-tables-only",
                  arena_format(build->arena, "%s=%s", is_nvcc ? "-arch" : "--offload-arch",
                               request->arch_name));
    if (request->with_types) words_add(&build->options, "-g");
    // Else clang leaves out a struct that is only pointed at. For NVIDIA's chips it lacks the flag.
    if (request->with_types && !is_nvcc) {
        if (build->vendor == VENDOR_NVIDIA) words_add(&build->options, "-Xarch_host");
        words_add(&build->options, "-fstandalone-debug");
    }
    for (const char *const *flag = request->flags; flag && *flag; flag++)
        words_add(&build->options, is_nvcc ? escape_commas(build->arena, *flag) : *flag);
    if (is_nvcc && !check_paths_for_nvcc(build, error)) return false;
    if (!split_cflags(request, &build->cflags, error)) return false;
    words_append(&build->arguments, &build->options);
    words_add_list(&build->arguments, request->sources);
    words_append(&build->arguments, &build->cflags);
    if (request->object_only)
        words_add(&build->arguments, "-c");
    else if (request->device_only)
        words_add(&build->arguments, build->vendor == VENDOR_AMD ? "--genco" : "-cubin");
    else if (request->for_cpu)
        words_add(&build->arguments, "-lm");
    else if (is_nvcc)
        add_wheel_libraries(build);
    return !build->arguments.failed || FAIL_NO_MEMORY(error);
}

static const char *build_line(const struct build *build) {
    struct text line = {0};
    if (build->request->with_probes)
        text_format(&line, "kernhone cc -fkernhone=%sprobes",
                    build->request->for_emulator ? "emulator," : "");
    else if (build->request->for_emulator)
        text_add(&line, "kernhone cc -fkernhone=emulator");
    else
        text_add_command(&line, (const char *[]){build->compiler.path, NULL});
    text_add(&line, " ");
    text_add_command(&line, build->arguments.items);
    const char *copy = line.failed ? NULL : arena_string(build->arena, text_string(&line));
    text_free(&line);
    return copy;
}

// Compilers are too large to read on every run; a new one has another size or time.
static uint64_t hash_program(uint64_t hash, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    int64_t identity[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return hash_bytes(hash, identity, sizeof identity);
}

static bool hash_recipe(const struct build *build, const char *line, uint64_t *recipe,
                        struct error *error) {
    static const char *const variables[] = {"CPATH",
                                            "C_INCLUDE_PATH",
                                            "CPLUS_INCLUDE_PATH",
                                            "LIBRARY_PATH",
                                            "NVCC_CCBIN",
                                            "NVCC_PREPEND_FLAGS",
                                            "NVCC_APPEND_FLAGS",
                                            "HIPCC_COMPILE_FLAGS_APPEND",
                                            "HIP_PLATFORM",
                                            "HIPCC_LINK_FLAGS_APPEND"};
    struct kit kit = {0};
    enum kit_use use = build->request->for_emulator ? KIT_FOR_EMULATOR : KIT_FOR_GPU;
    if (build->compiler.kind == COMPILER_CLANG &&
        !tools_find_kit(build->arena, build->vendor, use, &kit, error))
        return false;
    const char *library = install_library_path(build->arena, "", error);
    if (!library) return false;
    // The current folder is in the line tables, and Kernhone's in the program's search path.
    const char *parts[] = {line, build->compiler.path, kit.root, library,
                           path_absolute(build->arena, ".")};
    *recipe = hash_program(hash_program(0, build->compiler.path), "/proc/self/exe");
    if (build->request->with_probes)
        *recipe =
            hash_program(*recipe, path_join(build->arena, library, "probes/kernhone-probe") ?: "");
    for (size_t at = 0; at < COUNT_OF(parts); at++) *recipe = hash_string(*recipe, parts[at]);
    for (size_t at = 0; at < COUNT_OF(variables); at++)
        *recipe = hash_string(*recipe, getenv(variables[at]));
    return true;
}

static bool prepare_slot(const struct build *build, const char *line, struct cache_slot *slot,
                         struct error *error) {
    struct arena *arena = build->arena;
    const char *name = path_name(build->request->sources[0]), *dot = strrchr(name, '.');
    *slot = (struct cache_slot){
        .arena = arena,
        .name = dot && dot > name ? arena_copy(arena, name, (size_t)(dot - name)) : "program",
        .search_folders = {.arena = arena},
        .size_limit = CACHE_SIZE_LIMIT,
    };
    for (const char *const *source = build->request->sources; *source; source++)
        words_add(&slot->search_folders, path_folder(arena, *source));
    const char *previous = "";
    ARRAY_EACH (word, &build->arguments) {
        if (strcmp(previous, "-I") == 0) words_add(&slot->search_folders, *word);
        if (starts_with(*word, "-I") && (*word)[2]) words_add(&slot->search_folders, *word + 2);
        previous = *word;
    }
    if (!slot->name || slot->search_folders.failed) return FAIL_NO_MEMORY(error);
    return hash_recipe(build, line, &slot->recipe, error) &&
           (slot->folder = install_cache_folder(arena, "builds", error));
}

static bool build_with_clang(struct build *build, const char *program, struct error *error) {
    struct invocation invocation;
    if (!invocation_parse(build->arena, build->arguments.items, build->request->arch_name,
                          &invocation, error))
        return false;
    const struct build_request *request = build->request;
    if (request->device_only && !request->for_emulator)
        return FAIL_USAGE(error,
                          "a module for a GPU is built with nvcc or hipcc. Leave --compiler out");
    enum stage stage = request->object_only   ? STAGE_OBJECT
                       : request->device_only ? STAGE_IMAGE
                                              : STAGE_PROGRAM;
    if (invocation.stage != stage || invocation.output)
        return FAIL_USAGE(error, "--cflags may not choose the output: Kernhone builds a program");
    invocation.output = program;
    return driver_run(&build->job, &invocation, error);
}

// nvcc lists the headers of only one source at a time, so they are asked for afterwards.
static bool list_headers(struct build *build, const char *source, const char *depfile,
                         struct error *error) {
    struct words command = {.arena = build->arena};
    words_add(&command, build->compiler.path);
    words_append(&command, &build->options);
    ARRAY_EACH (flag, &build->cflags)
        if (!toolchain_is_source(*flag) && !ends_with(*flag, ".o") && !ends_with(*flag, ".a"))
            words_add(&command, *flag);
    WORDS_ADD(&command, "-w", "-M", "-MF", depfile, source);
    return job_run(&build->job, &command, "the sources' headers cannot be listed", error) &&
           depfile_read(depfile, &build->files_read, error);
}

static bool run_vendor(struct build *build, const char *program, const char *depfile,
                       struct error *error) {
    struct words command = {.arena = build->arena};
    words_add(&command, build->compiler.path);
    words_append(&command, &build->arguments);
    bool links = !build->request->device_only;
    if (links)
        WORDS_ADD(&command, "-o", program, "-Xlinker",
                  arena_format(build->arena, "--dependency-file=%s", depfile));
    else
        WORDS_ADD(&command, "-o", program, "-MD", "-MF", depfile);
    const char *failure =
        arena_format(build->arena, "%s does not build", build->request->sources[0]);
    if (!job_run(&build->job, &command, failure, error) ||
        !depfile_read(depfile, &build->files_read, error))
        return false;
    ARRAY_EACH (word, &build->arguments)
        if (links && toolchain_is_source(*word) && file_exists(*word) &&
            !list_headers(build, *word, depfile, error))
            return false;
    return true;
}

// nvcc splits the linker's flags at spaces and commas, so the list of files gets a name with none.
static bool build_with_vendor(struct build *build, const char *program, struct error *error) {
    int descriptor = memfd_create("depfile", MFD_CLOEXEC);
    if (descriptor < 0) return FAIL_ERRNO(error, "cannot make a temporary file");
    char depfile[64];
    snprintf(depfile, sizeof depfile, "/proc/%d/fd/%d", getpid(), descriptor);
    bool built = run_vendor(build, program, depfile, error);
    close(descriptor);
    return built;
}

// Leaves out temporary files, which are gone, and shared libraries, which are read at run time.
// Files named in --cflags are added, since linkers do not escape the spaces in those that they
// list.
static struct words lasting_files(const struct build *build) {
    struct words files = {.arena = build->arena, .failed = build->files_read.failed};
    const struct words *lists[] = {&build->files_read, &build->cflags};
    for (size_t at = 0; at < COUNT_OF(lists); at++)
        ARRAY_EACH (word, lists[at]) {
            const char *file = *word + (**word == '@');
            struct stat status;
            bool is_shared = ends_with(file, ".so") || strstr(path_name(file), ".so.");
            if (!is_shared && stat(file, &status) == 0 && S_ISREG(status.st_mode))
                words_add(&files, file);
        }
    return files;
}

static const char *build_afresh(struct build *build, struct cache_slot *slot, struct error *error) {
    const char *program = cache_begin(slot, error);
    bool is_clang = build->compiler.kind == COMPILER_CLANG;
    if (program && (is_clang ? build_with_clang : build_with_vendor)(build, program, error)) {
        struct words files = lasting_files(build);
        return cache_commit(slot, &files, error);
    }
    cache_abandon(slot);
    if (build->job.status && !build->job.has_advice)
        error_set(error, "%s. Mend it, or give what it needs with -I, -D or --cflags",
                  error->message);
    return NULL;
}

static bool build_uncached(struct build *build, struct error *error) {
    const char *output = build->request->output;
    if (build->compiler.kind == COMPILER_CLANG) return build_with_clang(build, output, error);
    struct words command = {.arena = build->arena};
    words_add(&command, build->compiler.path);
    words_append(&command, &build->arguments);
    WORDS_ADD(&command, "-o", output);
    return job_run(&build->job, &command,
                   arena_format(build->arena, "%s does not build", build->request->sources[0]),
                   error);
}

static bool find_compiler_for_probes(struct build *build, struct error *error) {
    const char *wanted = build->request->compiler ?: tools_find_clang(build->arena, error);
    if (!wanted ||
        !tools_find_compiler(build->arena, wanted, build->vendor, false, &build->compiler, error))
        return false;
    return build->compiler.kind == COMPILER_CLANG ||
           FAIL_USAGE(error,
                      "probes are built with clang 22, and %s is not that. Leave --compiler out",
                      wanted);
}

static bool find_compiler(struct build *build, struct error *error) {
    const struct build_request *request = build->request;
    if (!request->for_cpu) {
        build->vendor = arch_find(request->arch_name)->vendor;
        if (request->with_probes) return find_compiler_for_probes(build, error);
        return tools_find_compiler(build->arena, request->compiler, build->vendor,
                                   request->for_emulator, &build->compiler, error);
    }
    const char *name = widest_language(request->sources) == LANGUAGE_C ? "cc" : "c++";
    if (request->compiler) name = request->compiler;
    build->compiler = (struct compiler){path_find_program(build->arena, name), COMPILER_HOST};
    return build->compiler.path ||
           FAIL(error, "the compiler %s is not installed. Name another with --compiler", name);
}

bool toolchain_build(const struct build_request *request, struct arena *arena,
                     struct build_result *result, struct text *diagnostics, struct error *error) {
    const struct words none = {.arena = arena};
    struct build build = {.request = request,
                          .arena = arena,
                          .options = none,
                          .cflags = none,
                          .arguments = none,
                          .files_read = none};
    if (!find_compiler(&build, error) || !write_arguments(&build, error)) return false;
    build.job = (struct job){.arena = arena,
                             .compiler = build.compiler.path,
                             .for_emulator = request->for_emulator,
                             .with_probes = request->with_probes,
                             .diagnostics = diagnostics,
                             .files_read = &build.files_read};
    if (!(result->build_line = build_line(&build))) return FAIL_NO_MEMORY(error);
    if ((result->program = request->output)) return build_uncached(&build, error);
    struct cache_slot slot;
    if (!prepare_slot(&build, result->build_line, &slot, error)) return false;
    result->program = cache_find(&slot);
    if (!result->program) result->program = build_afresh(&build, &slot, error);
    return result->program;
}

const char *const *toolchain_ir_command(const struct build_request *request, const char *source,
                                        const char *output, struct arena *arena,
                                        struct error *error) {
    struct words arguments = {.arena = arena}, command;
    struct compiler compiler;
    struct invocation invocation;
    // An architecture is for device code, and must not turn a C++ source into HIP.
    bool on_device = language_from_ending(source) >= LANGUAGE_CUDA;
    words_add(&arguments, source);
    words_add_list(&arguments, request->flags);
    if (!split_cflags(request, &arguments, error) ||
        !tools_find_compiler(arena, request->compiler, VENDOR_NVIDIA, true, &compiler, error) ||
        !invocation_parse(arena, arguments.items, on_device ? request->arch_name : NULL,
                          &invocation, error))
        return NULL;
    if (!invocation.input_count || invocation.inputs->language == LANGUAGE_NONE) {
        error_set_kind(error, ERROR_USAGE, "%s is not C, C++, CUDA or HIP, by its name", source);
        return NULL;
    }
    invocation.output = output;
    struct job job = {.arena = arena, .compiler = compiler.path};
    return driver_ir_command(&job, &invocation, &command, error) ? command.items : NULL;
}

bool toolchain_check(enum vendor vendor, bool for_emulator, struct text *found,
                     struct error *error) {
    struct arena arena = {0};
    struct compiler compiler;
    struct kit kit;
    bool works = tools_find_compiler(&arena, NULL, vendor, for_emulator, &compiler, error) &&
                 (!for_emulator || tools_find_kit(&arena, vendor, KIT_FOR_EMULATOR, &kit, error));
    if (works) text_add(found, compiler.path);
    if (works && for_emulator)
        text_format(found, ", with %s %d.%d from %s", tools_language_name(vendor), kit.major,
                    kit.minor, kit.root);
    arena_release(&arena);
    return works;
}
