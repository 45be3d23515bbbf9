// An ELF file: its line table, its types, AMD's metadata, and its sizes and symbols, as for PTX.
#include "fuzz/fuzz.h"
#include "learn/phases/object.h"
#include "run/amd_metadata.h"
#include "run/line_table.h"
#include "validate/types/debug_types.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct text code = {calloc(size + 1, 1), size, size + 1, false}, names = {0};
    require(code.bytes != NULL);
    memcpy(code.bytes, bytes, size);
    struct line_table *table = line_table_read(bytes, size);
    struct source_line line;
    for (uint32_t offset = 0; table && offset < 512; offset += 48)
        if (line_table_find(table, "kernel", offset, &line)) touch(line.file);
    line_table_free(table);

    struct footprint footprint;
    struct error error;
    if (object_measure(&code, &footprint, &error)) object_stands_in(&code, &code, &error);

    struct arena arena = {0};
    struct captured_memory table_memory = {
        .base = 1, .size = 16, .kind = MEMORY_VARIABLE, .symbol = "table"};
    struct parameter_place places[] = {{0, 8}, {8, 8}};
    struct captured_launch launch = {
        .parameters = places, .memories = &table_memory, .memory_count = 1, .parameter_count = 2};
    for (int at = 0; at < TEXT_COUNT; at++) launch.texts[at] = "kernel";
    declared_list parameters = {0};
    const struct layout *variable = NULL;
    debug_types_read(code.bytes, size, &launch, &arena, &parameters, &variable);
    amd_metadata_list_kernels(bytes, size, &names);
    amd_metadata_read_parameters(bytes, size, &arena, &launch);
    ARRAY_FREE(&parameters);
    arena_release(&arena);
    text_free(&names);
    text_free(&code);
    return 0;
}
