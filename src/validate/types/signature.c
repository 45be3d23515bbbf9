#include "validate/types/signature.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/demangle.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/install.h"
#include "run/line_table.h"
#include "validate/types/debug_types.h"

enum { MOST_TEXT_BYTES = 64 << 20 };

struct search {
    const struct captured_launch *launch;
    struct signature *signature;
    struct arena *arena;
    char *code;
};

// What is wanted of a pointer is its target.
static const struct layout *essence(const struct layout *layout) {
    while (layout && layout->field_count == 1 && !*layout->fields->name &&
           layout->fields->scalar == SCALAR_POINTER)
        layout = layout->fields->target;
    return layout;
}

// Fills in what is still unknown. Only Triton's list may be short: it adds parameters of its own.
static void adopt(struct search *search, declared_list *list, const char *source) {
    const struct captured_launch *launch = search->launch;
    bool fits = list->count == launch->parameter_count ||
                (list->count < launch->parameter_count && strcmp(source, "triton") == 0);
    for (size_t at = 0; fits && at < list->count; at++) {
        struct typed *known = &search->signature->parameters[at];
        const struct declared *found = &list->items[at];
        known->name = known->name ?: found->name;
        if (found->layout && found->layout->size == launch->parameters[at].size &&
            !essence(known->layout) && (!known->layout || essence(found->layout))) {
            known->layout = found->layout;
            known->source = source;
        }
    }
    ARRAY_FREE(list);
}

static void read_object(struct search *search, const char *path, declared_list *list,
                        const struct layout **variables) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes =
        size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0)
             : MAP_FAILED;
    close(descriptor);
    if (bytes == MAP_FAILED) return;
    debug_types_read(bytes, size, search->launch, search->arena, list, variables);
    munmap(bytes, size);
}

static void read_ir(struct search *search, declared_list *list, const struct layout **variables) {
    enum { SECONDS_ALLOWED = 60 };
    const struct captured_launch *launch = search->launch;
    struct error error;
    struct text object = {0}, ignored = {0};
    struct child_result ending;
    char path[64];
    int descriptor = memfd_create("code", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const char *line[] = {install_library_path(search->arena, "kernhone-ir-types", &error), path,
                          launch->texts[TEXT_SYMBOL], NULL};
    struct child_options options = {.arguments = line,
                                    .output = &object,
                                    .errors = &ignored,
                                    .timeout_seconds = SECONDS_ALLOWED};
    if (line[0] && file_write_all(descriptor, search->code, launch->code.size) &&
        child_run(&options, &ending, &error) && !ending.status)
        debug_types_read(object.bytes, object.length, launch, search->arena, list, variables);
    close(descriptor);
    text_free(&object);
    text_free(&ignored);
}

// CUDA describes a kernel on the host too, and HIP does not.
static bool search_dwarf(struct search *search) {
    const struct captured_launch *launch = search->launch;
    struct signature *signature = search->signature;
    const struct layout **variables =
        ARENA_NEW(search->arena, const struct layout *, launch->memory_count + 1);
    char *objects = arena_string(search->arena, launch->texts[TEXT_OBJECTS]);
    signature->variables = ARENA_NEW(search->arena, struct typed, launch->memory_count + 1);
    if (!variables || !objects || !signature->variables) return false;
    declared_list list = {0};
    debug_types_read(search->code, launch->code.size, launch, search->arena, &list, variables);
    bool is_emulated = launch->runner == RUNNER_EMULATOR || launch->runner == RUNNER_EMULATED_HIP;
    if (is_emulated && starts_with(launch->texts[TEXT_ARCH], "gfx"))
        read_ir(search, &list, variables);
    for (const char *path; !list.count && (path = strsep(&objects, "\n"));)
        read_object(search, path, &list, variables);
    adopt(search, &list, "dwarf");
    for (uint32_t at = 0; at < launch->memory_count; at++)
        if (variables[at])
            signature->variables[signature->variable_count++] =
                (struct typed){launch->memories[at].symbol, variables[at], "dwarf"};
    return true;
}

static void search_source(struct search *search) {
    const struct captured_launch *launch = search->launch;
    struct source_line place = {.file = launch->texts[TEXT_SOURCE], .line = launch->source_line};
    struct line_table *lines =
        *place.file ? NULL : line_table_read(search->code, launch->code.size);
    if (lines) line_table_find(lines, launch->texts[TEXT_SYMBOL], 0, &place);
    const char *base = declaration_base_name(search->arena, search->signature->kernel);
    struct text source = {0};
    struct error ignored;
    declared_list list = {0};
    if (base && place.file && file_read(place.file, MOST_TEXT_BYTES, &source, &ignored))
        declaration_read_source(search->arena, text_string(&source), base, place.line, &list);
    adopt(search, &list, "source");
    text_free(&source);
    line_table_free(lines);
}

static bool read_cached(struct search *search, const char *folder, const char *ending,
                        struct text *contents) {
    struct error ignored;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%s", folder, search->launch->texts[TEXT_SYMBOL], ending);
    text_clear(contents);
    return file_read(path, MOST_TEXT_BYTES, contents, &ignored);
}

// Each entry of Triton's cache is a folder with one kernel, in all its stages.
static void search_triton(struct search *search) {
    const struct captured_launch *launch = search->launch;
    const char *cache = launch->texts[TEXT_TRITON_CACHE];
    DIR *entries = opendir(cache);
    struct text contents = {0};
    declared_list list = {0};
    for (const struct dirent *entry; entries && !list.count && (entry = readdir(entries));) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/%s", cache, entry->d_name);
        if (read_cached(search, folder, launch->runner == RUNNER_CUDA ? "cubin" : "hsaco",
                        &contents) &&
            contents.length == launch->code.size &&
            memcmp(text_string(&contents), search->code, contents.length) == 0 &&
            read_cached(search, folder, "ttir", &contents))
            declaration_read_triton(search->arena, text_string(&contents),
                                    launch->texts[TEXT_SYMBOL], &list);
    }
    if (list.count) adopt(search, &list, "triton");
    if (entries) closedir(entries);
    text_free(&contents);
}

// The mangled name comes first, since it cannot be another overload's. It has no names, though, and
// says nothing of a struct.
static bool search_everywhere(struct search *search, struct error *error) {
    const struct captured_launch *launch = search->launch;
    struct signature *signature = search->signature;
    signature->parameter_count = launch->parameter_count;
    signature->parameters = ARENA_NEW(search->arena, struct typed, launch->parameter_count + 1);
    if (!signature->parameters || !(search->code = malloc(launch->code.size + 1)))
        return FAIL_NO_MEMORY(error);
    if (!blob_read(&launch->code, 0, search->code, launch->code.size, error)) return false;
    declared_list list = {0};
    declaration_read_demangled(search->arena, signature->kernel, &list);
    adopt(search, &list, "mangled-name");
    search_triton(search);
    if (!search_dwarf(search)) return FAIL_NO_MEMORY(error);
    search_source(search);
    return true;
}

// The emulator captures a variable only once it is used, so the variables belong to the key.
static uint64_t key_of(const struct captured_launch *launch) {
    uint64_t key = hash_bytes((uintptr_t)launch->code.file, launch->code.chunks,
                              blob_chunk_count(launch->code.size) * sizeof *launch->code.chunks);
    key = hash_bytes(key, launch->parameters, launch->parameter_count * sizeof *launch->parameters);
    for (uint32_t at = 0; at < launch->memory_count; at++)
        if (memory_is_variable(&launch->memories[at]))
            key = hash_string(key, launch->memories[at].symbol);
    return hash_string(key, launch->texts[TEXT_SYMBOL]);
}

const struct signature *signature_find(struct signatures *signatures,
                                       const struct captured_launch *launch, struct error *error) {
    uint64_t key = key_of(launch);
    struct signature *signature = map_get(&signatures->known, key);
    if (signature) return signature;
    struct arena *arena = &signatures->arena;
    struct search search = {launch, signature = ARENA_NEW(arena, struct signature, 1), arena, NULL};
    const char *stored = launch->texts[TEXT_SIGNATURE];
    bool found = (signature && (signature->kernel = demangle(arena, launch->texts[TEXT_SYMBOL]))) ||
                 FAIL_NO_MEMORY(error);
    if (found && *stored)
        found = (signature_read(signature, stored, arena) &&
                 signature->parameter_count == launch->parameter_count) ||
                FAIL(error, "%s is damaged: its types make no sense", launch->code.file->name);
    else if (found)
        found = search_everywhere(&search, error);
    free(search.code);
    return found && (map_put(&signatures->known, key, signature) || FAIL_NO_MEMORY(error))
               ? signature
               : NULL;
}

void signatures_free(struct signatures *signatures) {
    map_free(&signatures->known);
    arena_release(&signatures->arena);
}

const struct typed *signature_variable(const struct signature *signature, const char *symbol) {
    for (size_t at = 0; at < signature->variable_count; at++)
        if (strcmp(signature->variables[at].name, symbol) == 0) return &signature->variables[at];
    return NULL;
}
