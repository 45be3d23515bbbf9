// The emulator runs IR, so that is first compiled for the chip that was emulated.
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "listing/lister.h"
#include "toolchain/tools.h"

static bool is_bitcode(const struct text *bytes) {
    return starts_with(text_string(bytes), "BC\xc0\xde");
}

static const char *find_ptxas(struct arena *arena, struct error *error) {
    struct kit kit;
    if (!tools_find_kit(arena, VENDOR_NVIDIA, KIT_FOR_EMULATOR, &kit, error)) return NULL;
    const char *own = path_join(arena, kit.root, "bin/ptxas");
    const char *found = own ? path_find_program(arena, own) : NULL;
    if (!found) found = path_find_program(arena, "ptxas");
    if (!found)
        error_set(error, "ptxas is not installed. It comes with the CUDA toolkit, or with pip "
                         "install nvidia-cuda-nvcc");
    return found;
}

// That of CUDA 13.0, the oldest toolkit that the emulator builds with.
#define PTX_VERSION "--cuda-feature=+ptx90"

static bool compile_cuda(struct listing *listing, const char *clang, const char *code,
                         struct error *error) {
    struct arena *arena = &listing->arena;
    const char *ptxas = find_ptxas(arena, error),
               *ptx = arena_format(arena, "%s.ptx", listing->path);
    const char *chip = arena_format(arena, "-march=%s", listing->arch_name);
    if (!ptx || !chip) return FAIL_NO_MEMORY(error);
    return ptxas &&
           lister_run((const char *[]){clang, "--target=nvptx64-nvidia-cuda", chip, PTX_VERSION,
                                       "-O3", "-w", "-S", "-x", "ir", listing->path, "-o", ptx,
                                       NULL},
                      NULL, error) &&
           lister_run((const char *[]){ptxas, "-lineinfo", "-arch", listing->arch_name, ptx, "-o",
                                       code, NULL},
                      NULL, error);
}

// For the emulator, HIP is built without ROCm's device libraries. Left as calls, these few would
// make every kernel's code unlike the real thing.
static const char work_items[] =
    "#define BY_AXIS(name) (axis == 0 ? __builtin_amdgcn_##name##_x() :"
    " axis == 1 ? __builtin_amdgcn_##name##_y() : __builtin_amdgcn_##name##_z())\n"
    "#define DEFINE(name, value) unsigned long __ockl_get_##name(unsigned axis) { return value; }\n"
    "DEFINE(local_id, BY_AXIS(workitem_id))\n"
    "DEFINE(group_id, BY_AXIS(workgroup_id))\n"
    "DEFINE(local_size, BY_AXIS(workgroup_size))\n"
    "DEFINE(global_size, BY_AXIS(grid_size))\n"
    "DEFINE(num_groups, BY_AXIS(grid_size) / BY_AXIS(workgroup_size))\n";

typedef ARRAY(const char *) word_list;

static bool add_library(word_list *words, const char *path) {
    const char *const more[] = {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", path};
    for (size_t at = 0; at < COUNT_OF(more); at++)
        if (!path || !ARRAY_PUSH(words, more[at])) return false;
    return true;
}

// As hipcc links them, as far as this ROCm has them.
static bool add_rocm_libraries(word_list *words, struct arena *arena, const char *arch_name) {
    const struct arch *arch = arch_find(arch_name);
    const char *const names[] = {
        "ocml",
        "ockl",
        "oclc_daz_opt_off",
        "oclc_unsafe_math_off",
        "oclc_finite_only_off",
        "oclc_correctly_rounded_sqrt_on",
        "oclc_abi_version_600",
        arch && arch->rules.wave_size == 32 ? "oclc_wavefrontsize64_off"
                                            : "oclc_wavefrontsize64_on",
        arena_format(arena, "oclc_isa_version_%s", arch ? arch->name + strlen("gfx") : ""),
    };
    struct kit kit;
    struct error ignored;
    if (!tools_find_kit(arena, VENDOR_AMD, KIT_FOR_GPU, &kit, &ignored)) return true;
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        const char *path =
            names[at] ? arena_format(arena, "%s/amdgcn/bitcode/%s.bc", kit.root, names[at]) : NULL;
        if (!path || (file_exists(path) && !add_library(words, path))) return false;
    }
    return true;
}

// Without those libraries, math functions stay calls to nowhere, which the linker must let be.
static bool compile_hip(struct listing *listing, const char *clang, const char *code,
                        struct error *error) {
    struct arena *arena = &listing->arena;
    const char *source = arena_format(arena, "%s.c", listing->path);
    const char *library = arena_format(arena, "%s.bc", listing->path);
    const char *chip = arena_format(arena, "-mcpu=%s", listing->arch_name);
    if (!source || !library || !chip) return FAIL_NO_MEMORY(error);
#define CLANG clang, "--target=amdgcn-amd-amdhsa", chip, "-nogpulib", "-O3", "-w"
    const char *const compile[] = {CLANG, "-Wl,--noinhibit-exec", "-x", "ir", listing->path, "-o",
                                   code};
    word_list words = {0};
    bool sound = true;
    for (size_t at = 0; at < COUNT_OF(compile); at++) sound &= ARRAY_PUSH(&words, compile[at]);
    sound = (sound && add_rocm_libraries(&words, arena, listing->arch_name) &&
             add_library(&words, library) && ARRAY_PUSH(&words, NULL)) ||
            FAIL_NO_MEMORY(error);
    sound = sound && file_replace(source, work_items, strlen(work_items), error) &&
            lister_run((const char *[]){CLANG, "-emit-llvm", "-c", source, "-o", library, NULL},
                       NULL, error) &&
            lister_run(words.items, NULL, error);
    ARRAY_FREE(&words);
    return sound;
}

static bool list_bitcode(struct listing *listing, struct error *error) {
    if (!listing->arch_name) return FAIL(error, "the run does not name its chip");
    const char *clang = tools_find_clang(&listing->arena, error);
    const char *code = arena_format(&listing->arena, "%s.code", listing->path);
    if (!code) return FAIL_NO_MEMORY(error);
    bool is_hip = starts_with(listing->arch_name, "gfx");
    return clang && (is_hip ? compile_hip : compile_cuda)(listing, clang, code, error) &&
           lister_hand_on(listing, code, error);
}

const struct lister ir_lister = {is_bitcode, list_bitcode};
