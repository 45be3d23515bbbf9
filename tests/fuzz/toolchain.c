// A compiler's command line, its rules for Make, and its diagnostics.
#include "fuzz/fuzz.h"
#include "toolchain/depfile.h"
#include "toolchain/diagnostics.h"
#include "toolchain/invocation.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = string_of(bytes, size);
    struct arena arena = {0};
    struct words words = {.arena = &arena}, files = {.arena = &arena};
    struct invocation invocation;
    struct error error;
    // A word may name a file of more words, which must be one of this folder's.
    if (!strchr(text, '/') && words_split(&words, text, "", &error) && words.count)
        invocation_parse(&arena, words.items, NULL, &invocation, &error);
    depfile_parse(text, &files);
    json_decref(diagnostics_parse(text));
    arena_release(&arena);
    free(text);
    return 0;
}
