// Each check tries the thing itself where that is quick, and says how to get what is missing.
#include <unistd.h>

#include "base/install.h"
#include "cli/collectors.h"
#include "cli/hotspots.h"
#include "cli/self_test.h"
#include "cli/show.h"
#include "collect/gpus.h"
#include "toolchain/toolchain.h"
#include "toolchain/tools.h"

struct visit {
    struct arena *arena;
    enum vendor vendor;
    struct text found; // what makes it work
    struct error error;
};

static bool check_gpu(struct visit *visit) {
    struct gpus gpus;
    gpus_find(visit->vendor, &gpus);
    if (!gpus.count)
        return FAIL(&visit->error, "%s. Sources run in the emulator instead", gpus.why_none);
    text_format(&visit->found, "%zu of %s (%s)", gpus.count, gpus.items[0].name,
                gpus.items[0].arch);
    return true;
}

static bool check_collector(struct visit *visit) {
    text_add(&visit->found, "it loads, with the Sanitizer API");
    return collectors_check_nvidia(visit->arena, SUBJECT_MEMORY, &visit->error);
}

static bool check_cupti(struct visit *visit) {
    text_add(&visit->found, "it loads, with CUPTI");
    return collectors_check_nvidia(visit->arena, SUBJECT_TRACE, &visit->error);
}

static bool check_disassembler(struct visit *visit) {
    const char *path = tools_find_nvdisasm(visit->arena, &visit->error);
    if (path) text_add(&visit->found, path);
    return path;
}

static bool check_compiler(struct visit *visit) {
    return toolchain_check(visit->vendor, false, &visit->found, &visit->error);
}

static bool check_emulator(struct visit *visit) {
    return toolchain_check(visit->vendor, true, &visit->found, &visit->error);
}

static bool check_sampler(struct visit *visit) {
    return hotspots_check(visit->arena, &visit->found, &visit->error);
}

static bool check_cache(struct visit *visit) {
    const char *folder = install_cache_folder(visit->arena, "runs", &visit->error);
    if (!folder) return false;
    text_add(&visit->found, folder);
    return access(folder, W_OK) == 0 ||
           FAIL(&visit->error, "cannot write to %s. Set XDG_CACHE_HOME to another folder", folder);
}

static const struct {
    const char *name, *purpose;
    bool (*works)(struct visit *visit);
    enum vendor vendor;
} checks[] = {
    {"cuda-emulator", "run CUDA with no GPU", check_emulator, VENDOR_NVIDIA},
    {"hip-emulator", "run HIP with no GPU", check_emulator, VENDOR_AMD},
    {"nvidia-gpu", "run on an NVIDIA GPU", check_gpu, VENDOR_NVIDIA},
    {"nvidia-collector", "count on an NVIDIA GPU", check_collector, VENDOR_NVIDIA},
    {"nvidia-profiler", "time on an NVIDIA GPU", check_cupti, VENDOR_NVIDIA},
    {"nvidia-disassembler", "show NVIDIA's assembly", check_disassembler, VENDOR_NVIDIA},
    {"cuda-compiler", "build CUDA for a GPU", check_compiler, VENDOR_NVIDIA},
    {"amd-gpu", "run on an AMD GPU", check_gpu, VENDOR_AMD},
    {"hip-compiler", "build HIP for a GPU", check_compiler, VENDOR_AMD},
    {"cpu-sampler", "sample a program on the CPU", check_sampler, 0},
    {"cache", "keep runs and builds", check_cache, 0},
};

static void add_toolkits(json_t *list, struct arena *arena) {
    static const enum vendor vendors[] = {VENDOR_NVIDIA, VENDOR_AMD};
    for (size_t at = 0; at < COUNT_OF(vendors); at++) {
        struct kit kit;
        struct error absent;
        if (!tools_find_kit(arena, vendors[at], KIT_FOR_IR, &kit, &absent)) continue;
        json_t *item = document_append(list, json_object());
        document_put_text(item, "language", vendors[at] == VENDOR_AMD ? "hip" : "cuda");
        document_put_format(item, "version", "%d.%d", kit.major, kit.minor);
        document_put_text(item, "folder", kit.root);
    }
}

static int doctor(struct arguments *arguments, struct error *error) {
    struct output output;
    if (!output_prepare(&output, arguments, text_or_json, error)) return STATUS_ERROR;
    json_t *document = document_new("doctor");
    document_put_text(document, "version", KERNHONE_VERSION);
    json_t *results = document_put(document, "checks", json_array());
    bool tests_itself = arguments_value(arguments, "--self-test");
    bool passed = !tests_itself || self_test(&arguments->arena, results);
    for (size_t at = 0; !tests_itself && at < COUNT_OF(checks); at++) {
        struct visit visit = {.arena = &arguments->arena, .vendor = checks[at].vendor};
        bool works = checks[at].works(&visit);
        json_t *result = document_append(results, json_object());
        document_put_text(result, "name", checks[at].name);
        document_put_text(result, "purpose", checks[at].purpose);
        document_put(result, "works", json_boolean(works));
        document_put_text(result, "detail",
                          works ? text_string(&visit.found) : visit.error.message);
        text_free(&visit.found);
    }
    add_toolkits(document_put(document, "toolkits", json_array()), &arguments->arena);
    bool written = show_document(&output, &doctor_view, document, true, error);
    json_decref(document);
    return !written ? STATUS_ERROR : passed ? 0 : STATUS_FAILED;
}

static const struct option options[] = {
    {"--self-test", NULL, "run kernels with known counts on each GPU here, or else in the emulator",
     false},
    {0},
};

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Say what works on this machine, and how to get the rest",
    .usage = "[options]",
    .options = {options, text_or_json_options},
    .run = doctor,
};
