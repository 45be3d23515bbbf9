// It runs `kernhone memory` as a user would. The counts are worked out here from the kernels'
// shapes, not by the cost model, so that the two are checked against each other.
#include "cli/self_test.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/child.h"
#include "base/install.h"
#include "cli/command.h"
#include "collect/gpus.h"
#include "toolchain/tools.h"

// As in self_test.cu.
enum { LANES = 1024, ROUNDS = 40, SECONDS_ALLOWED = 300 };

struct known_count {
    const char *kernel, *space, *access;
    uint64_t requests, transactions, ideal;
};

static bool has_text(const json_t *object, const char *key, const char *wanted) {
    return strcmp(json_string_value(json_object_get(object, key)) ?: "", wanted) == 0;
}

static uint64_t sum_of(const json_t *report, const struct known_count *known, const char *key) {
    uint64_t sum = 0;
    size_t kernel_at, site_at;
    json_t *kernel, *site;
    json_array_foreach (json_object_get(report, "kernels"), kernel_at, kernel) {
        if (!has_text(kernel, "name", known->kernel)) continue;
        json_array_foreach (json_object_get(kernel, "sites"), site_at, site) {
            if (has_text(site, "space", known->space) && has_text(site, "access", known->access))
                sum += (uint64_t)json_integer_value(json_object_get(site, key));
        }
    }
    return sum;
}

static bool check_counts(const json_t *report, struct error *error) {
    const struct arch *arch = arch_find(json_string_value(json_object_get(report, "arch")) ?: "");
    if (!arch) return FAIL(error, "the report names no chip that the cost model knows");
    uint64_t waves = LANES / arch->rules.wave_size, line = 1u << arch->rules.line_shift,
             lines = 4 * LANES / line;
    const struct known_count counts[] = {
        {"coalesced", "global", "store", waves, lines, lines},
        {"strided", "global", "load", waves, LANES, lines},
        {"divergent", "global", "load", waves, LANES / 4,
         waves * ((arch->rules.wave_size + line - 1) / line)},
        {"conflicted", "shared", "store", waves, LANES, LANES / 32},
        {"looping", "global", "load", ROUNDS * waves, ROUNDS * lines, ROUNDS * lines},
        {"atomic", "global", "atomic", waves, lines, lines},
    };
    for (const struct known_count *known = counts; known < counts + COUNT_OF(counts); known++) {
        uint64_t requests = sum_of(report, known, "requests"),
                 transactions = sum_of(report, known, "transactions");
        uint64_t ideal = sum_of(report, known, "ideal_transactions");
        if (requests != known->requests || transactions != known->transactions ||
            ideal != known->ideal)
            return FAIL(
                error,
                "on %s, the requests, transactions and ideal of the kernel '%s' were %" PRIu64
                ", %" PRIu64 " and %" PRIu64 ", and should be %" PRIu64 ", %" PRIu64
                " and %" PRIu64,
                arch->name, known->kernel, requests, transactions, ideal, known->requests,
                known->transactions, known->ideal);
    }
    error_set(error, "%zu kernels gave their known counts and results on %s", COUNT_OF(counts),
              arch->name);
    return true;
}

// The error's message is the detail, in success too.
static bool run_kernels(struct arena *arena, enum vendor vendor, const char *device, bool probes,
                        struct error *error) {
    const char *source =
        install_library_path(arena, vendor == VENDOR_AMD ? "self_test.hip" : "self_test.cu", error);
    if (!source) return false;
    const char *line[] = {"/proc/self/exe",
                          "memory",
                          "--format",
                          "json",
                          "--device",
                          device,
                          "--cflags",
                          vendor == VENDOR_AMD ? "-include hip/hip_runtime.h" : "",
                          source,
                          probes ? "--probes" : NULL,
                          NULL};
    struct text output = {0}, errors = {0};
    struct child_options options = {.arguments = line,
                                    .output = &output,
                                    .errors = &errors,
                                    .timeout_seconds = SECONDS_ALLOWED};
    struct child_result ending;
    bool ran =
        child_run(&options, &ending, error) &&
        (!ending.status ||
         FAIL(error, "kernhone memory %s ended with %d%s\n%s", source, ending.status,
              ending.status == 1 ? ": the kernels' results were wrong" : "", text_string(&errors)));
    json_t *report = ran ? json_loads(text_string(&output), 0, NULL) : NULL;
    bool right = ran && check_counts(report, error);
    json_decref(report);
    text_free(&output);
    text_free(&errors);
    return right;
}

bool self_test(struct arena *arena, json_t *checks) {
    static const struct way {
        const char *name, *purpose;
        enum vendor vendor;
        bool on_gpu, probes;
    } ways[] = {
        {"nvidia-counts", "count machine code on an NVIDIA GPU", VENDOR_NVIDIA, true, false},
        {"nvidia-probes", "count with probes on an NVIDIA GPU", VENDOR_NVIDIA, true, true},
        {"amd-probes", "count with probes on an AMD GPU", VENDOR_AMD, true, true},
        {"emulated-cuda-probes", "count CUDA with probes, with no GPU", VENDOR_NVIDIA, false, true},
        {"emulated-hip-probes", "count HIP with probes, with no GPU", VENDOR_AMD, false, true},
    };
    struct error error;
    bool passed = true, has_gpu = false, has_clang = tools_find_clang(arena, &error);
    for (const struct way *way = ways; way < ways + COUNT_OF(ways) && (way->on_gpu || !has_gpu);
         way++) {
        struct gpus gpus = {0};
        if (way->on_gpu) gpus_find(way->vendor, &gpus);
        has_gpu |= gpus.count > 0;
        // An NVIDIA GPU needs no probes.
        if (way->on_gpu &&
            (!gpus.count || (way->probes && way->vendor == VENDOR_NVIDIA && !has_clang)))
            continue;
        progress(way->purpose);
        bool works =
            run_kernels(arena, way->vendor, way->on_gpu ? "gpu" : "emulator", way->probes, &error);
        json_t *check = document_append(checks, json_object());
        document_put_text(check, "name", way->name);
        document_put_text(check, "purpose", way->purpose);
        document_put(check, "works", json_boolean(works));
        document_put_text(check, "detail", error.message);
        passed &= works;
    }
    progress(NULL);
    return passed;
}
