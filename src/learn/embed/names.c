#include "learn/embed/names.h"

#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/iberty.h"

const char *name_of(LLVMValueRef value) {
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

// Whether the name ends with `wanted`, from its start or from a scope's.
static bool ends_with_name(const char *name, size_t length, const char *wanted) {
    size_t wanted_length = strlen(wanted);
    if (wanted_length > length) return false;
    const char *start = name + length - wanted_length;
    return memcmp(start, wanted, wanted_length) == 0 && (start == name || start[-1] == ':');
}

// The length without a last bracketed part, or the same length if there is none.
static size_t without_last(const char *name, size_t length, char opening, char closing) {
    if (!length || name[length - 1] != closing) return length;
    int depth = 0;
    for (size_t at = length; at--;) {
        depth += (name[at] == closing) - (name[at] == opening);
        if (depth == 0) return at - (at && name[at - 1] == ' '); // as in "operator<< <char>"
    }
    return length;
}

bool name_matches(const char *symbol, const char *wanted) {
    if (strcmp(symbol, wanted) == 0) return true;
    struct arena arena = {0};
    const char *whole = demangle(&arena, symbol);
    bool matches = whole && strcmp(whole, wanted) == 0;
    arena_release(&arena);

    char *name = matches ? NULL : cplus_demangle_v3(symbol, DMGL_NO_OPTS);
    if (!name) return matches;
    size_t length = strlen(name), bare = without_last(name, length, '<', '>');
    size_t untagged = without_last(name, bare, '[', ']'); // [abi:cxx11]
    matches = ends_with_name(name, length, wanted) || ends_with_name(name, bare, wanted) ||
              ends_with_name(name, untagged, wanted);
    free(name);
    return matches;
}
