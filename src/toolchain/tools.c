// Each vendor has one row that says where its kit may be, best place first. A place counts if it
// holds all the files that a build will need, so that a stale CUDA_HOME or half a toolkit is passed
// over here and does not end in a puzzling error from the compiler.
#include "toolchain/tools.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/install.h"
#include "base/path.h"
#include "toolchain/words.h"

enum { HEADER_SIZE_LIMIT = 16 << 20 };

static const struct vendor_tools {
    const char *language, *compiler;
    enum compiler_kind compiler_kind;
    const char *variables[2], *folders[4];
    const char *wheels; // within a Python environment's packages
    const char *needed[3];
    const char *version_header, *major_macro, *minor_macro;
    const char *emulator_runtime; // without its major version
    const char *headers_cure, *compiler_cure;
} vendors[] = {
    [VENDOR_NVIDIA] =
        {
            .language = "CUDA",
            .compiler = "nvcc",
            .compiler_kind = COMPILER_NVCC,
            .variables = {"CUDA_HOME", "CUDA_PATH"},
            .folders = {"/usr/local/cuda", "/usr/lib/cuda", BUILT_WITH_CUDA, BUILT_WITH_WHEELS},
            .wheels = "nvidia/cu13",
            .needed = {"bin", "include/curand_mtgp32_kernel.h", "nvvm/libdevice/libdevice.10.bc"},
            .version_header = "include/cuda_runtime_api.h",
            .major_macro = "CUDART_VERSION",
            .emulator_runtime = "emulator/libcudart.so",
            .headers_cure = "Set CUDA_HOME to a toolkit, or run `make build` in Kernhone's "
                            "checkout, which installs NVIDIA's wheels",
            .compiler_cure = "Install the CUDA toolkit and set CUDA_HOME",
        },
    [VENDOR_AMD] =
        {
            .language = "HIP",
            .compiler = "hipcc",
            .compiler_kind = COMPILER_HIPCC,
            .variables = {"ROCM_PATH", "HIP_PATH"},
            .folders = {"/opt/rocm", BUILT_WITH_HIP, "/usr"},
            .needed = {"include/hip/hip_runtime.h"},
            .version_header = "include/hip/hip_version.h",
            .major_macro = "HIP_VERSION_MAJOR",
            .minor_macro = "HIP_VERSION_MINOR",
            .emulator_runtime = "emulator/libamdhip64.so",
            .headers_cure = "Set ROCM_PATH to a ROCm installation, or run `make build` in "
                            "Kernhone's checkout, which installs them",
            .compiler_cure = "Install ROCm and set ROCM_PATH",
        },
};

const char *tools_language_name(enum vendor vendor) {
    return vendors[vendor].language;
}

const char *tools_emulator_runtime(enum vendor vendor) {
    return vendors[vendor].emulator_runtime;
}

// The folder that really holds a program, links followed.
static const char *home_of(struct arena *arena, const char *program) {
    char real[PATH_MAX];
    return program && realpath(program, real) ? path_folder(arena, real) : NULL;
}

static void add_matches(struct words *roots, const char *environment, const char *wheels) {
    const char *libraries = path_join(roots->arena, environment, "lib");
    DIR *folder = libraries ? opendir(libraries) : NULL;
    if (!folder) return;
    for (const struct dirent *member; (member = readdir(folder));)
        if (starts_with(member->d_name, "python3"))
            words_add(roots, arena_format(roots->arena, "%s/%s/site-packages/%s", libraries,
                                          member->d_name, wheels));
    closedir(folder);
}

// Python environments: the one that Kernhone is installed in, its checkout's, and the active one.
static void add_wheels(struct words *roots, const char *wheels) {
    struct arena *arena = roots->arena;
    const char *bin = home_of(arena, "/proc/self/exe"), *active = getenv("VIRTUAL_ENV");
    const char *prefix = bin ? path_folder(arena, bin) : NULL;
    if (prefix) {
        add_matches(roots, prefix, wheels);
        add_matches(roots, path_join(arena, path_folder(arena, prefix), ".venv"), wheels);
    }
    if (active && *active) add_matches(roots, active, wheels);
}

static struct words possible_roots(struct arena *arena, const struct vendor_tools *tools) {
    struct words roots = {.arena = arena};
    for (size_t at = 0; at < COUNT_OF(tools->variables); at++) {
        const char *root = getenv(tools->variables[at]);
        if (root && *root) words_add(&roots, path_absolute(arena, root));
    }
    const char *bin = home_of(arena, path_find_program(arena, tools->compiler));
    if (bin) words_add(&roots, path_folder(arena, bin));
    for (size_t at = 0; at < COUNT_OF(tools->folders); at++)
        if (tools->folders[at] && *tools->folders[at]) words_add(&roots, tools->folders[at]);
    if (tools->wheels) add_wheels(&roots, tools->wheels);
    return roots;
}

const char *tools_find_nvdisasm(struct arena *arena, struct error *error) {
    struct words roots = possible_roots(arena, &vendors[VENDOR_NVIDIA]);
    const char *found = NULL;
    for (size_t at = 0; at < roots.count && !found; at++) {
        const char *path = path_join(arena, roots.items[at], "bin/nvdisasm");
        if (path) found = path_find_program(arena, path);
    }
    if (!found) found = path_find_program(arena, "nvdisasm");
    if (!found)
        error_set(error, "nvdisasm is not installed. It comes with the CUDA toolkit, or with pip "
                         "install nvidia-cuda-nvdisasm");
    return found;
}

static int macro_value(struct arena *arena, const char *header, const char *macro) {
    const char *definition = arena_format(arena, "#define %s ", macro);
    const char *found = definition ? strstr(header, definition) : NULL;
    return found ? (int)strtol(found + strlen(definition), NULL, 10) : 0;
}

static bool examine_kit(struct arena *arena, const struct vendor_tools *tools, const char *root,
                        struct kit *kit) {
    for (size_t at = 0; at < COUNT_OF(tools->needed) && tools->needed[at]; at++) {
        const char *path = path_join(arena, root, tools->needed[at]);
        if (!path || !file_exists(path)) return false;
    }
    const char *path = path_join(arena, root, tools->version_header);
    struct text header = {0};
    struct error unreadable;
    *kit = (struct kit){.root = root};
    if (path && file_read(path, HEADER_SIZE_LIMIT, &header, &unreadable)) {
        int number = macro_value(arena, text_string(&header), tools->major_macro);
        // CUDA has one number for both: 12090 is 12.9.
        kit->major = tools->minor_macro ? number : number / 1000;
        kit->minor = tools->minor_macro
                         ? macro_value(arena, text_string(&header), tools->minor_macro)
                         : number % 1000 / 10;
    }
    text_free(&header);
    return kit->major > 0;
}

// The layout of the API's structs changes with the major version, as the runtime's name does.
static bool emulator_implements(struct arena *arena, const char *runtime, const struct kit *kit) {
    const char *versioned = arena_format(arena, "%s.%d", runtime, kit->major);
    return versioned && file_exists(versioned);
}

bool tools_find_kit(struct arena *arena, enum vendor vendor, enum kit_use use, struct kit *kit,
                    struct error *error) {
    const struct vendor_tools *tools = &vendors[vendor];
    bool for_emulator = use == KIT_FOR_EMULATOR;
    const char *runtime = install_library_path(arena, tools->emulator_runtime, error);
    if (!runtime) return false;
    if (for_emulator && !file_exists(runtime))
        return FAIL(error,
                    "this Kernhone was built without the %s emulator, which needs LLVM %s and "
                    "%s's headers. Run `make build` in its checkout, which installs them",
                    tools->language, LLVM_RELEASE, tools->language);

    struct words roots = possible_roots(arena, tools);
    struct kit other = {0};
    ARRAY_EACH (root, &roots) {
        if (!examine_kit(arena, tools, *root, kit)) continue;
        if (use == KIT_FOR_GPU && strcmp(*root, UNPACKED_HIP) == 0) continue;
        if (!for_emulator || emulator_implements(arena, runtime, kit)) return true;
        if (!other.root) other = *kit;
    }
    if (other.root)
        return FAIL(error,
                    "%s holds %s %d, and the emulator was built for another major version. Build "
                    "Kernhone again, in a new build folder, with %s=%s",
                    other.root, tools->language, other.major, tools->variables[0], other.root);
    return FAIL(error, "%s's headers are not installed. %s", tools->language, tools->headers_cure);
}

const char *tools_find_clang(struct arena *arena, struct error *error) {
    const char *wanted = getenv("KERNHONE_CLANG"), *found;
    if (wanted && *wanted) {
        if ((found = path_find_program(arena, wanted))) return found;
        error_set(error, "KERNHONE_CLANG names %s, which is not a program", wanted);
        return NULL;
    }
    // A plain `clang` is left alone: it is often too old for the vendors' headers.
    if ((found = path_find_program(arena, "clang-" LLVM_RELEASE))) return found;
    if ((found = path_find_program(arena, BUILT_WITH_LLVM "/clang"))) return found;
    error_set(error, "clang %s is not installed. Install clang-%s, or set KERNHONE_CLANG to it",
              LLVM_RELEASE, LLVM_RELEASE);
    return NULL;
}

static const char *find_vendor_compiler(struct arena *arena, const struct vendor_tools *tools,
                                        struct error *error) {
    struct words roots = possible_roots(arena, tools);
    ARRAY_EACH (root, &roots) {
        const char *path = arena_format(arena, "%s/bin/%s", *root, tools->compiler);
        if (path && path_find_program(arena, path)) return path;
    }
    error_set(error,
              "%s, which builds %s for a GPU, is not installed. %s, or name a compiler with "
              "--compiler, or use --device emulator",
              tools->compiler, tools->language, tools->compiler_cure);
    return NULL;
}

static bool recognise(const char *path, enum compiler_kind *kind) {
    static const char *const names[] = {
        [COMPILER_CLANG] = "clang", [COMPILER_NVCC] = "nvcc", [COMPILER_HIPCC] = "hipcc"};
    char real[PATH_MAX];
    const char *spellings[] = {path, realpath(path, real) ? real : path};
    for (size_t spelling = 0; spelling < COUNT_OF(spellings); spelling++)
        for (*kind = 0; *kind < COUNT_OF(names); ++*kind)
            if (strstr(path_name(spellings[spelling]), names[*kind])) return true;
    return false;
}

bool tools_find_compiler(struct arena *arena, const char *wanted, enum vendor vendor,
                         bool for_emulator, struct compiler *compiler, struct error *error) {
    const struct vendor_tools *tools = &vendors[vendor];
    if (!wanted) {
        compiler->kind = for_emulator ? COMPILER_CLANG : tools->compiler_kind;
        compiler->path = for_emulator ? tools_find_clang(arena, error)
                                      : find_vendor_compiler(arena, tools, error);
        return compiler->path;
    }
    if (!(compiler->path = path_find_program(arena, wanted)))
        return FAIL(error, "the compiler %s is not installed. Check --compiler, or leave it out",
                    wanted);
    bool known = recognise(compiler->path, &compiler->kind);
    if (known && compiler->kind == COMPILER_CLANG) return true;
    if (for_emulator)
        return FAIL_USAGE(error,
                          "the emulator runs LLVM IR from clang, and %s is not clang. Leave "
                          "--compiler out, or use --device gpu",
                          wanted);
    if (known && compiler->kind == tools->compiler_kind) return true;
    return FAIL_USAGE(error, "%s does not build %s. Give --compiler %s or a clang", wanted,
                      tools->language, tools->compiler);
}

const char *tools_find_beside(struct arena *arena, const char *clang, const char *name,
                              struct error *error) {
    const char *path = path_join(arena, home_of(arena, clang), name);
    if (path && (path = path_find_program(arena, path))) return path;
    error_set(error, "%s is not installed beside %s. Install llvm-%s", name, clang, LLVM_RELEASE);
    return NULL;
}

bool tools_check_openmp(struct arena *arena, const char *clang, struct error *error) {
    const char *library = path_join(arena, home_of(arena, clang), "../lib/libomp.so");
    return (library && file_exists(library)) ||
           FAIL(error, "-fopenmp needs clang's OpenMP library. Install libomp-%s-dev",
                LLVM_RELEASE);
}
