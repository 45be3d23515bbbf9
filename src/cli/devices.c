#include "cli/show.h"
#include "collect/gpus.h"

static const char *const vendor_keys[] = {[VENDOR_NVIDIA] = "nvidia", [VENDOR_AMD] = "amd"};

static void add_gpus(json_t *devices, json_t *absent, enum vendor vendor) {
    struct gpus gpus;
    gpus_find(vendor, &gpus);
    if (!gpus.count) {
        json_t *item = document_append(absent, json_object());
        document_put_text(item, "vendor", vendor_keys[vendor]);
        document_put_text(item, "reason", gpus.why_none);
    }
    for (const struct gpu *gpu = gpus.items; gpu < gpus.items + gpus.count; gpu++) {
        json_t *item = document_append(devices, json_object());
        document_put_text(item, "vendor", vendor_keys[vendor]);
        document_put_count(item, "index", gpu->index);
        document_put_text(item, "name", gpu->name);
        document_put_text(item, "arch", gpu->arch);
        document_put_position(item, "multiprocessors", gpu->multiprocessors);
        document_put_position(item, "memory_bytes", gpu->memory_bytes);
    }
}

static void add_emulated(json_t *list) {
    for (const struct arch *arch = arch_table; arch < arch_table + arch_count; arch++) {
        json_t *item = document_append(list, json_object());
        document_put_text(item, "vendor", vendor_keys[arch->vendor]);
        document_put_text(item, "arch", arch->name);
        document_put_text(item, "name", arch->chip);
        document_put_count(item, "wave_size", arch->rules.wave_size);
        document_put_count(item, "transaction_bytes", 1u << arch->rules.line_shift);
        document_put_count(item, "banks", rules_bank_count(arch->rules, ACCESS_LOAD));
    }
}

static int devices(struct arguments *arguments, struct error *error) {
    struct output output;
    if (!output_prepare(&output, arguments, text_or_json, error)) return STATUS_ERROR;
    json_t *document = document_new("devices");
    json_t *present = document_put(document, "devices", json_array());
    json_t *absent = document_put(document, "absent", json_array());
    add_gpus(present, absent, VENDOR_NVIDIA);
    add_gpus(present, absent, VENDOR_AMD);
    add_emulated(document_put(document, "emulated", json_array()));
    bool written = show_document(&output, &devices_view, document, true, error);
    json_decref(document);
    return written ? 0 : STATUS_ERROR;
}

const struct command command_devices = {
    .name = "devices",
    .summary = "List the GPUs here, and the chips that the emulator can stand for",
    .usage = "[options]",
    .options = {text_or_json_options},
    .run = devices,
};
