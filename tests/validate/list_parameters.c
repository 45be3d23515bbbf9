// list_parameters CODE_OBJECT SYMBOL: prints what a capture on an AMD GPU would know of a kernel.
// For a symbol that is not there, it prints those that are.
#include <stdio.h>

#include "base/file.h"
#include "run/amd_metadata.h"
#include "validate/types/debug_types.h"

int main(int count, char **words) {
    struct text code = {0};
    struct error error;
    struct arena arena = {0};
    declared_list declared = {0};
    if (count != 3 || !file_read(words[1], INT32_MAX, &code, &error)) return 2;
    struct captured_launch launch = {.texts[TEXT_SYMBOL] = words[2]};
    bool found = amd_metadata_read_parameters(code.bytes, code.length, &arena, &launch);
    if (found) debug_types_read(code.bytes, code.length, &launch, &arena, &declared, NULL);
    for (size_t at = 0; at < declared.count; at++)
        printf("%u %u %s %s\n", launch.parameters[at].offset, launch.parameters[at].size,
               declared.items[at].name, declared.items[at].layout->name);
    struct text names = {0};
    if (!found) amd_metadata_list_kernels(code.bytes, code.length, &names);
    fputs(text_string(&names), stdout);
    text_free(&names);
    ARRAY_FREE(&declared);
    arena_release(&arena);
    text_free(&code);
    return !found;
}
