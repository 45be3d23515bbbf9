// What llvm-objdump and llvm-symbolizer print.
#include "fuzz/fuzz.h"

// NOLINTNEXTLINE(bugprone-suspicious-include): its parser is its own
#include "listing/amd.c"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *printout = string_of(bytes, size), *frames = string_of(bytes, size);
    struct listed_function function = {.symbol = "kernel"};
    parse_printout(&function, 0x1600, printout);
    drop_filling(&function);
    parse_frames(&function, frames);
    ARRAY_EACH (instruction, &function.instructions) touch(instruction->source.file);
    ARRAY_FREE(&function.instructions);
    free(printout);
    free(frames);
    return 0;
}
