// Types as sources, demangled names, Triton's IR and stored signatures have them.
#include "fuzz/fuzz.h"
#include "validate/types/declaration.h"
#include "validate/types/signature.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *words = string_of(bytes, size);
    struct arena arena = {0};
    declared_list list = {0};
    touch(declaration_parse(&arena, (const char *)bytes, size).name);
    touch(declaration_base_name(&arena, words));
    declaration_read_demangled(&arena, words, &list);
    declaration_read_source(&arena, words, "kernel", 3, &list);
    declaration_read_triton(&arena, words, "kernel", &list);
    ARRAY_EACH (declared, &list) touch(declared->name);
    struct signature signature;
    if (signature_read(&signature, words, &arena)) touch(signature_write(&signature, &arena));
    ARRAY_FREE(&list);
    arena_release(&arena);
    free(words);
    return 0;
}
