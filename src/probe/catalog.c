#include "probe/catalog.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "device_ir/blocks.h"
#include "device_ir/ir.h"
#include "device_ir/sites.h"
#include "probe/plan.h"

struct writer {
    struct text *bytes, strings;
    size_t strings_at;
    struct map offsets; // of the strings, by their hash
    struct arena arena;
};

static uint32_t add_string(struct writer *writer, const char *string) {
    if (!string || !*string) return 0;
    uint64_t key = hash_string(0, string);
    uintptr_t offset = (uintptr_t)map_get(&writer->offsets, key);
    if (offset) return (uint32_t)offset;
    offset = writer->strings_at + writer->strings.length;
    text_add_bytes(&writer->strings, string, strlen(string) + 1);
    map_put(&writer->offsets, key, (void *)offset);
    return (uint32_t)offset;
}

static uint32_t argument_bytes(LLVMValueRef kernel) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(kernel));
    uint64_t end = 0;
    for (unsigned index = 0; index < LLVMCountParams(kernel); index++) {
        LLVMTypeRef in_memory = ir_type_in_memory(kernel, index);
        LLVMTypeRef type = in_memory ? in_memory : LLVMTypeOf(LLVMGetParam(kernel, index));
        uint64_t alignment = in_memory ? ir_parameter_alignment(kernel, index, type)
                                       : LLVMABIAlignmentOfType(layout, type);
        end = (end + alignment - 1) / alignment * alignment + LLVMABISizeOfType(layout, type);
    }
    return (uint32_t)end;
}

static bool add_blocks(struct writer *writer, const struct plan *plan) {
    uint32_t number = 0;
    ARRAY_EACH (block, &plan->blocks) {
        struct block_description found;
        if (!device_ir_describe_block(*block, &writer->arena, &found)) return false;
        number = LLVMGetPreviousBasicBlock(*block) ? number + 1 : 0;
        struct catalog_block entry = {.number = number,
                                      .first_line = found.first_line,
                                      .last_line = found.last_line,
                                      .flops = found.flops};
        entry.function = add_string(writer, found.function);
        entry.file = add_string(writer, found.file);
        entry.opcodes = add_string(writer, found.opcodes);
        text_add_bytes(writer->bytes, &entry, sizeof entry);
        arena_release(&writer->arena);
    }
    return true;
}

bool plan_write_catalog(const struct plan *plan, struct text *bytes) {
    struct writer writer = {.bytes = bytes};
    struct catalog header = {.version = CATALOG_VERSION,
                             .parameter_count = LLVMCountParams(plan->functions.items[0]),
                             .argument_bytes = argument_bytes(plan->functions.items[0]),
                             .site_count = (uint32_t)plan->sites.count,
                             .meter_count = (uint32_t)plan->meters.count,
                             .block_count = (uint32_t)plan->blocks.count};
    writer.strings_at = catalog_strings_at(&header);
    header.arch = add_string(&writer, plan->arch->name);
    header.uncounted = add_string(&writer, text_string(&plan->uncounted));
    text_add_bytes(bytes, &header, sizeof header);
    ARRAY_EACH (site, &plan->sites) {
        struct source_line line = device_ir_source_line(site->instruction, &writer.arena);
        struct catalog_site entry = {
            add_string(&writer, line.file), line.line, line.column, site->number, site->meter,
            (uint32_t)site->displacement};
        text_add_bytes(bytes, &entry, sizeof entry);
    }
    ARRAY_EACH (meter, &plan->meters) {
        struct catalog_meter entry = {plan->sites.items[meter->site].request.kind,
                                      meter->requests_from};
        text_add_bytes(bytes, &entry, sizeof entry);
    }
    bool done = add_blocks(&writer, plan) && !writer.strings.failed;
    text_add_bytes(bytes, text_string(&writer.strings), writer.strings.length);
    text_free(&writer.strings);
    map_free(&writer.offsets);
    arena_release(&writer.arena);
    return done && !bytes->failed;
}
