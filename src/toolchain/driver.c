// For a GPU, clang builds a source in one run. For the emulator it takes two: the first stops at
// the device code's optimised IR, and the second compiles the host code with that IR embedded where
// the fat binary would be. Both see the same headers and flags as for a GPU, so the emulator runs
// the IR that the GPU's back end would be given. The program then registers and launches its
// kernels as any other does, and only the runtime library that it is linked with differs.
#include "toolchain/driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/child.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/install.h"
#include "base/path.h"
#include "toolchain/depfile.h"
#include "toolchain/embed.h"
#include "toolchain/tools.h"

// A file's name follows. The first speaks to the compiler proper, since -MD is ignored for HIP's
// device code.
#define LIST_HEADERS                                                                               \
    "-Xclang -sys-header-deps -Xclang -MT -Xclang all -Xclang -dependency-file -Xclang"
#define LIST_LINKED_FILES "-Xlinker --dependency-file -Xlinker"

struct driver {
    struct job *job;
    const struct invocation *invocation;
    struct arena *arena;
    struct error *error;
    const char *scratch; // a folder for what lies between the steps
    const char *library; // lib/kernhone
    struct kit kit;      // its root is NULL if none was needed or found
    bool plain;          // no flag is implied that changes the code
};

bool job_run(struct job *job, const struct words *command, const char *failure,
             struct error *error) {
    if (command->failed || !failure) return FAIL_NO_MEMORY(error);
    struct child_options options = {
        .arguments = command->items, .output = job->diagnostics, .errors = job->diagnostics};
    struct child_result result;
    if (!child_run(&options, &result, error)) return FAIL(error, "%s", error->message);
    job->status = result.status;
    job->has_advice = result.signal != 0;
    if (result.signal)
        return FAIL(error, "%s was ended by a signal: %s", command->items[0],
                    strsignal(result.signal));
    return result.status == 0 || FAIL(error, "%s", failure);
}

static bool has_device_code(enum language language) {
    return language == LANGUAGE_CUDA || language == LANGUAGE_HIP;
}

static bool compiles_device_code(const struct driver *driver) {
    for (size_t at = 0; at < driver->invocation->input_count; at++)
        if (has_device_code(driver->invocation->inputs[at].language)) return true;
    return false;
}

static const char *scratch_file(const struct driver *driver, const char *name) {
    return path_join(driver->arena, driver->scratch, name);
}

static const char *own_file(const struct driver *driver, const char *name) {
    return path_join(driver->arena, driver->library, name);
}

// Runs clang. If the files that it reads are wanted, `depfile_flag` makes it list them.
static bool run(struct driver *driver, struct words *command, const char *depfile_flag,
                const char *failure) {
    struct job *job = driver->job;
    if (!job->files_read) return job_run(job, command, failure, driver->error);
    const char *depfile = scratch_file(driver, "files.d");
    return words_split(command, depfile_flag, "", driver->error) &&
           (words_add(command, depfile), job_run(job, command, failure, driver->error)) &&
           depfile_read(depfile, job->files_read, driver->error);
}

static void add_cuda_flags(const struct driver *driver, struct words *command) {
    struct arena *arena = driver->arena;
    WORDS_ADD(command, arena_format(arena, "--cuda-path=%s", driver->kit.root),
              "-Wno-unknown-cuda-version", "-imacros", own_file(driver, "include/cuda_shield.h"),
              "-include", own_file(driver, "include/cuda_prelude.h"),
              // nvcc lets these pass, so programs have them.
              "-Wno-c++11-narrowing", "-Wno-reserved-user-defined-literal", "-Wno-register");
    if (driver->job->for_emulator || driver->plain) words_add(command, "--no-cuda-version-check");
    // clang knows this chip, but not the toolkit that brought it, and crashes with an older PTX.
    if (starts_with(driver->invocation->arch_name, "sm_110"))
        words_add(command, "--cuda-feature=+ptx90");
}

static void add_hip_flags(const struct driver *driver, struct words *command) {
    struct arena *arena = driver->arena;
    // A folder of headers alone has no file that tells clang the release, without which it leaves
    // out the device's math functions.
    WORDS_ADD(command, arena_format(arena, "--rocm-path=%s", driver->kit.root),
              arena_format(arena, "--hip-version=%d.%d.0", driver->kit.major, driver->kit.minor));
    // Headers before ROCm 7 take warpSize from a macro that clang no longer defines.
    unsigned wave_size = arch_find(driver->invocation->arch_name)->rules.wave_size;
    if (driver->kit.major < 7)
        words_add(command, arena_format(arena, "-D__AMDGCN_WAVEFRONT_SIZE=%u", wave_size));
    // The engine serves the device library's calls itself.
    if (driver->job->for_emulator || driver->plain) words_add(command, "-nogpulib");
}

// Host code may use the runtime's API too.
static void add_kit_headers(const struct driver *driver, struct words *command) {
    const char *root = driver->kit.root;
    if (driver->invocation->vendor == VENDOR_AMD) {
        words_add(command, "-D__HIP_PLATFORM_AMD__=");
        if (driver->kit.major == 5)
            WORDS_ADD(command, "-isystem", own_file(driver, "include/hip5"));
    }
    // Naming /usr/include would put it before the C++ library's headers, which must come first.
    if (!root || strcmp(root, "/usr") == 0) return;
    WORDS_ADD(command, "-isystem", path_join(driver->arena, root, "include"));
    if (driver->invocation->vendor == VENDOR_NVIDIA)
        WORDS_ADD(command, "-isystem", path_join(driver->arena, root, "include/cccl"));
}

// Both runs for a source must give its static kernels and variables the same unique names.
static const char *unit_id_flag(const struct driver *driver, const char *source) {
    uint64_t id = hash_string(0, path_absolute(driver->arena, source));
    ARRAY_EACH (flag, &driver->invocation->flags) id = hash_string(id, *flag);
    return arena_format(driver->arena, "-cuid=%" PRIx64, id);
}

static struct words start_command(const struct driver *driver) {
    struct words command = {.arena = driver->arena};
    WORDS_ADD(&command, driver->job->compiler, "--driver-mode=g++", "-Qunused-arguments",
              "-Wno-unknown-warning-option");
    return command;
}

// One -std serves a whole project; nvcc and hipcc apply it to the language that it names.
static bool applies_to(const char *flag, enum language language) {
    if (!starts_with(flag, "-std=")) return true;
    return strstr(flag, "++") ? language >= LANGUAGE_CXX : language == LANGUAGE_C;
}

// All that every run of clang for this source has in common.
static struct words start_compile(const struct driver *driver, const struct input *source) {
    const struct invocation *invocation = driver->invocation;
    struct words command = start_command(driver);
    // hipcc optimises unasked.
    if (source->language == LANGUAGE_HIP && !driver->plain) words_add(&command, "-O3");
    add_kit_headers(driver, &command);
    if (has_device_code(source->language)) {
        (source->language == LANGUAGE_CUDA ? add_cuda_flags : add_hip_flags)(driver, &command);
        WORDS_ADD(&command, arena_format(driver->arena, "--offload-arch=%s", invocation->arch_name),
                  unit_id_flag(driver, source->word));
        if (driver->job->for_emulator) words_add(&command, "-D__KERNHONE_EMULATOR__");
        if (driver->job->with_probes)
            words_add(&command, arena_format(driver->arena, "-fpass-plugin=%s",
                                             own_file(driver, PROBES_PLUGIN)));
        if (invocation->relocatable) words_add(&command, "-fgpu-rdc");
        // Each of clang's two drivers has its own way to register kernels; see relocatable.h.
        words_add(&command,
                  invocation->relocatable ? "--offload-new-driver" : "--no-offload-new-driver");
    }
    ARRAY_EACH (flag, &invocation->flags)
        if (applies_to(*flag, source->language)) words_add(&command, *flag);
    command.failed |= invocation->flags.failed;
    return command;
}

static struct words device_flags(const struct driver *driver) {
    struct words flags = {.arena = driver->arena};
    // nvcc's -O is for host code alone, and it keeps an endless loop, which clang would drop.
    if (driver->invocation->vendor == VENDOR_NVIDIA) WORDS_ADD(&flags, "-O3", "-fno-finite-loops");
    words_append(&flags, &driver->invocation->device_flags);
    return flags;
}

static bool finish_compile(struct driver *driver, struct words *command, const struct input *source,
                           const char *output) {
    WORDS_ADD(command, "-x", language_name(source->language), source->word);
    if (output) WORDS_ADD(command, "-o", output);
    return run(driver, command, LIST_HEADERS,
               arena_format(driver->arena, "%s does not compile", source->word));
}

// HIP keeps a kernel's types only in its device code, so there -g is not cut down to lines.
static const char *device_debug_flag(const struct driver *driver) {
    const struct invocation *invocation = driver->invocation;
    return invocation->vendor == VENDOR_AMD && words_contain(&invocation->flags, "-g")
               ? "-g"
               : "-gline-tables-only";
}

static bool compile_image(struct driver *driver, const struct input *source, const char *image) {
    struct words command = start_compile(driver, source), flags = device_flags(driver);
    const char *bitcode = scratch_file(driver, "device.bc");
    words_append(&command, &flags);
    WORDS_ADD(&command, "--cuda-device-only", device_debug_flag(driver), "-emit-llvm", "-c");
    if (source->language == LANGUAGE_HIP) words_add(&command, "--no-gpu-bundle-output");
    if (!bitcode || !image) return FAIL_NO_MEMORY(driver->error);
    return finish_compile(driver, &command, source, bitcode) &&
           embed_write_image(bitcode, driver->invocation->arch_name, image, driver->error);
}

// Compiles the device code, and adds the flags with which the host code takes it in.
static bool embed_device_code(struct driver *driver, const struct input *source,
                              struct words *command) {
    const char *image = scratch_file(driver, EMBED_IMAGE_NAME);
    if (!compile_image(driver, source, image)) return false;
    words_add(command, "--cuda-host-only");
    if (!driver->invocation->relocatable) {
        WORDS_ADD(command, "-Xclang", "-fcuda-include-gpubinary", "-Xclang", image);
        return true;
    }
    WORDS_ADD(command, "-I", driver->scratch, "-include",
              own_file(driver, "include/relocatable.h"));
    return embed_write_symbols(driver->arena, driver->job->compiler, driver->scratch,
                               driver->error);
}

static void add_gpu_code_flags(const struct driver *driver, struct words *command) {
    struct words flags = device_flags(driver);
    ARRAY_EACH (flag, &flags) WORDS_ADD(command, "-Xarch_device", *flag);
    command->failed |= flags.failed;
    words_add(command, device_debug_flag(driver));
}

static bool compile_object(struct driver *driver, const struct input *source, const char *object) {
    struct words command = start_compile(driver, source);
    if (has_device_code(source->language)) {
        if (!driver->job->for_emulator)
            add_gpu_code_flags(driver, &command);
        else if (!embed_device_code(driver, source, &command))
            return false;
    }
    words_append(&command, &driver->invocation->host_flags);
    words_add(&command, "-c");
    return finish_compile(driver, &command, source, object);
}

static bool compile_text(struct driver *driver, const struct input *source, const char *output) {
    struct words command = start_compile(driver, source);
    words_append(&command, &driver->invocation->host_flags);
    words_add(&command, "--cuda-host-only");
    return finish_compile(driver, &command, source, output);
}

// The stages that make one file from each source. Without -o, clang names all but an image.
static bool compile_each(struct driver *driver) {
    const struct invocation *invocation = driver->invocation;
    size_t sources = 0;
    for (size_t at = 0; at < invocation->input_count; at++)
        sources += invocation->inputs[at].language != LANGUAGE_NONE;
    if (sources == 0) return FAIL_USAGE(driver->error, "there is no source to compile");
    if (sources > 1 && invocation->output)
        return FAIL_USAGE(driver->error, "-o names one file, and there are %zu sources", sources);

    for (size_t at = 0; at < invocation->input_count; at++) {
        const struct input *source = &invocation->inputs[at];
        const char *output = invocation->output, *name = path_name(source->word);
        if (source->language == LANGUAGE_NONE) continue;
        if (invocation->stage == STAGE_IMAGE && !has_device_code(source->language))
            return FAIL_USAGE(driver->error, "%s has no device code. Give -x cu or -x hip", name);
        if (invocation->stage == STAGE_IMAGE && !output) {
            int stem = (int)(strchr(name, '.') ? strrchr(name, '.') - name : (long)strlen(name));
            output = arena_format(driver->arena, "%.*s%s", stem, name, invocation->image_ending);
        }
        bool compiled = invocation->stage == STAGE_OBJECT  ? compile_object(driver, source, output)
                        : invocation->stage == STAGE_IMAGE ? compile_image(driver, source, output)
                                                           : compile_text(driver, source, output);
        if (!compiled) return false;
    }
    return true;
}

// Adds the inputs in order, each source as the object that is compiled from it.
static bool add_objects(struct driver *driver, struct words *command, bool with_flags) {
    for (size_t at = 0; at < driver->invocation->input_count; at++) {
        const struct input *input = &driver->invocation->inputs[at];
        const char *word = input->word;
        if (input->language != LANGUAGE_NONE) {
            word = arena_format(driver->arena, "%s/%s-%zu.o", driver->scratch, path_name(word), at);
            if (!word) return FAIL_NO_MEMORY(driver->error);
            if (!compile_object(driver, input, word)) return false;
        }
        if (with_flags || word[0] != '-') words_add(command, word);
    }
    return true;
}

// Objects do not tell their vendor, so both runtimes are offered. The one for the sources is linked
// even if it is never called, since it tells Kernhone that the emulator was there.
static void add_emulator_runtimes(const struct driver *driver, struct words *command) {
    for (enum vendor vendor = VENDOR_NVIDIA; vendor <= VENDOR_AMD; vendor++) {
        const char *path = own_file(driver, tools_emulator_runtime(vendor));
        bool certain = vendor == driver->invocation->vendor && compiles_device_code(driver);
        if (!path || file_exists(path))
            WORDS_ADD(command, certain ? "-Wl,--no-as-needed" : "-Wl,--as-needed", path);
    }
    words_add(command, "-Wl,--as-needed");
    // The older kind of search path comes before LD_LIBRARY_PATH, which often leads to the real
    // one.
    words_add(command, "-Wl,--disable-new-dtags");
}

static void add_gpu_runtime(const struct driver *driver, struct words *command) {
    const struct invocation *invocation = driver->invocation;
    bool is_cuda = invocation->vendor == VENDOR_NVIDIA;
    const char *lib64 = path_join(driver->arena, driver->kit.root, "lib64");
    const char *folder =
        lib64 && file_exists(lib64) ? lib64 : path_join(driver->arena, driver->kit.root, "lib");
    WORDS_ADD(command, "-L", folder, "-Xlinker", "-rpath", "-Xlinker", folder);
    words_append(command, &invocation->libraries);
    words_append(command, &invocation->runtimes);
    // The probes' collector stands in front of the runtime, which must then be a shared library.
    if (is_cuda && driver->job->with_probes)
        words_add(command, arena_format(driver->arena, "-l:libcudart.so.%d", driver->kit.major));
    else if (is_cuda)
        WORDS_ADD(command, "-lcudart_static", "-ldl", "-lrt");
    if (!is_cuda) WORDS_ADD(command, "-lamdhip64");
    if (invocation->relocatable)
        WORDS_ADD(command, "--offload-link", "-fgpu-rdc",
                  arena_format(driver->arena, "--offload-arch=%s", invocation->arch_name));
}

static void explain_link_failure(struct driver *driver) {
    const struct invocation *invocation = driver->invocation;
    struct error *error = driver->error, absent;
    if (driver->job->for_emulator && invocation->libraries.count)
        error_set(error,
                  "%s: %s was left out, since the emulator cannot run a library of machine code "
                  "for a GPU",
                  error->message, invocation->libraries.items[0]);
    else if (words_contain(&invocation->flags, "-fopenmp") &&
             !tools_check_openmp(driver->arena, driver->job->compiler, &absent))
        error_set(error, "%s: %s", error->message, absent.message);
    else
        return;
    driver->job->has_advice = true;
}

static bool link_program(struct driver *driver) {
    const struct invocation *invocation = driver->invocation;
    struct job *job = driver->job;
    struct words command = start_command(driver);
    if (job->for_emulator)
        WORDS_ADD(&command, "-Xlinker", "-rpath", "-Xlinker", own_file(driver, "emulator"));
    words_append(&command, &invocation->flags);
    words_append(&command, &invocation->host_flags);
    if (!add_objects(driver, &command, true)) return false;
    (job->for_emulator ? add_emulator_runtimes : add_gpu_runtime)(driver, &command);
    WORDS_ADD(&command, "-pthread", "-o", invocation->output ? invocation->output : "a.out");
    if (run(driver, &command, LIST_LINKED_FILES, "the program does not link")) return true;
    if (job->status) explain_link_failure(driver);
    return false;
}

static bool make_archive(struct driver *driver) {
    const char *output = driver->invocation->output ? driver->invocation->output : "a.a";
    struct words command = {.arena = driver->arena};
    WORDS_ADD(&command, "ar", "rcs", output);
    if (!add_objects(driver, &command, false)) return false;
    remove(output); // or ar would keep its old members
    return job_run(driver->job, &command, "the archive could not be made", driver->error);
}

// Device code is linked when the program starts, so the object that -dlink promises is empty.
static bool link_device_code(struct driver *driver) {
    const char *output = driver->invocation->output ? driver->invocation->output : "a_dlink.o";
    struct words command = start_command(driver);
    WORDS_ADD(&command, "-x", "c", "-c", "/dev/null", "-o", output);
    return job_run(driver->job, &command, "the object could not be made", driver->error);
}

// Questions such as --version have no input.
static bool ask_clang(struct driver *driver) {
    struct words command = start_command(driver);
    words_append(&command, &driver->invocation->flags);
    return job_run(driver->job, &command, "clang failed", driver->error);
}

static bool find_kit(struct driver *driver) {
    const struct invocation *invocation = driver->invocation;
    bool needed = !driver->job->for_emulator || compiles_device_code(driver);
    enum kit_use use = driver->plain               ? KIT_FOR_IR
                       : driver->job->for_emulator ? KIT_FOR_EMULATOR
                                                   : KIT_FOR_GPU;
    if (tools_find_kit(driver->arena, invocation->vendor, use, &driver->kit, driver->error))
        return true;
    driver->kit.root = NULL;
    return !needed;
}

bool driver_run(struct job *job, const struct invocation *invocation, struct error *error) {
    static bool (*const stages[])(struct driver *) = {
        [STAGE_PROGRAM] = link_program, [STAGE_OBJECT] = compile_each,
        [STAGE_ARCHIVE] = make_archive, [STAGE_DEVICE_LINK] = link_device_code,
        [STAGE_IMAGE] = compile_each,   [STAGE_HOST_TEXT] = compile_each,
    };
    struct driver driver = {
        .job = job, .invocation = invocation, .arena = job->arena, .error = error};
    if (invocation->input_count == 0) return ask_clang(&driver);
    driver.library = install_library_path(job->arena, "", error);
    if (!driver.library || !find_kit(&driver)) return false;
    if (job->with_probes && !file_exists(own_file(&driver, PROBES_PLUGIN) ?: ""))
        return FAIL(error, "this Kernhone was built without the probes, which need LLVM 22. Run "
                           "`make build` in its checkout");
    driver.scratch = folder_make_temporary(driver.arena, error);
    if (!driver.scratch) return false;
    bool done = stages[invocation->stage](&driver);
    folder_remove(driver.scratch);
    return done;
}

bool driver_ir_command(struct job *job, const struct invocation *invocation, struct words *command,
                       struct error *error) {
    struct driver driver = {
        .job = job, .invocation = invocation, .arena = job->arena, .error = error, .plain = true};
    const struct input *source = invocation->inputs;
    bool on_device = has_device_code(source->language);
    if (!(driver.library = install_library_path(job->arena, "", error))) return false;
    if (!find_kit(&driver) && on_device) return false;
    *command = start_compile(&driver, source);
    words_append(command, on_device ? &invocation->device_flags : &invocation->host_flags);
    if (on_device) WORDS_ADD(command, "--cuda-device-only", "--no-gpu-bundle-output");
    WORDS_ADD(command, "-emit-llvm", "-c", "-x", language_name(source->language), source->word,
              "-o", invocation->output);
    return !command->failed || FAIL_NO_MEMORY(error);
}
