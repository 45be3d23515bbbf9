// What nvdisasm prints.
#include "fuzz/fuzz.h"

// NOLINTNEXTLINE(bugprone-suspicious-include): its parser is its own
#include "listing/cubin.c"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = string_of(bytes, size);
    struct listing listing = {0};
    require(ARRAY_PUSH(&listing.functions, ((struct listed_function){.symbol = "kernel"})));
    parse(&listing, NULL, text);
    drop_filling(listing.functions.items);
    ARRAY_EACH (instruction, &listing.functions.items->instructions) touch(instruction->text);
    ARRAY_FREE(&listing.functions.items->instructions);
    ARRAY_FREE(&listing.functions);
    free(text);
    return 0;
}
