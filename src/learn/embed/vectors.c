#include "learn/embed/vectors.h"

#include <string.h>

#include "base/demangle.h"
#include "learn/embed/names.h"

struct kernhone_vectors *vectors_new(LLVMModuleRef module, size_t dimension) {
    struct kernhone_vectors *vectors = calloc(1, sizeof *vectors);
    if (!vectors) return NULL;
    size_t length = 0;
    const char *source = module ? LLVMGetSourceFileName(module, &length) : "";
    vectors->dimension = dimension;
    if ((vectors->source = arena_copy(&vectors->arena, source, length))) return vectors;
    kernhone_vectors__free(vectors);
    return NULL;
}

static bool add_row(struct kernhone_vectors *vectors, const char *name, const char *symbol,
                    LLVMValueRef value) {
    struct row *row = name ? ARENA_NEW(&vectors->arena, struct row, 1) : NULL;
    if (!row) return false;
    *row = (struct row){name, symbol, vectors->rows.count};
    if (!ARRAY_PUSH(&vectors->rows, row)) return false;
    return !value || map_put(&vectors->row_of, (uintptr_t)value, row);
}

// A block without a name is called by its number in the printed IR, which it shares with the
// arguments and results that have none.
static bool add_inner_rows(struct kernhone_vectors *vectors, enum kernhone_embed_level level,
                           LLVMValueRef function, const char *name, const char *symbol) {
    struct arena *arena = &vectors->arena;
    size_t next_number = 0;
    for (LLVMValueRef value = LLVMGetFirstParam(function); value; value = LLVMGetNextParam(value))
        next_number += !*name_of(value);
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        const char *label = name_of(LLVMBasicBlockAsValue(block));
        const char *prefix = *label ? arena_format(arena, "%s:%s", name, label)
                                    : arena_format(arena, "%s:%zu", name, next_number++);
        if (!prefix || (level == KERNHONE_LEVEL_BLOCK &&
                        !add_row(vectors, prefix, symbol, LLVMBasicBlockAsValue(block))))
            return false;
        size_t position = 0;
        for (LLVMValueRef value = LLVMGetFirstInstruction(block); value;
             value = LLVMGetNextInstruction(value), position++) {
            next_number +=
                !*name_of(value) && LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVoidTypeKind;
            if (level == KERNHONE_LEVEL_INSTRUCTION &&
                !add_row(vectors, arena_format(arena, "%s:%zu", prefix, position), symbol, value))
                return false;
        }
    }
    return true;
}

static bool name_rows(struct kernhone_vectors *vectors, enum kernhone_embed_level level,
                      LLVMValueRef function) {
    if (level == KERNHONE_LEVEL_PROGRAM) return add_row(vectors, vectors->source, NULL, NULL);
    const char *symbol = arena_string(&vectors->arena, name_of(function));
    const char *name = symbol ? demangle(&vectors->arena, symbol) : NULL;
    if (level == KERNHONE_LEVEL_FUNCTION) return add_row(vectors, name, symbol, function);
    return name && add_inner_rows(vectors, level, function, name, symbol);
}

double *vectors_add_rows(struct kernhone_vectors *vectors, enum kernhone_embed_level level,
                         LLVMValueRef function) {
    size_t first = vectors->values.count;
    if (!name_rows(vectors, level, function) ||
        !ARRAY_RESERVE(&vectors->values, vectors->rows.count * vectors->dimension - first + 1))
        return NULL;
    vectors->values.count = vectors->rows.count * vectors->dimension;
    return vectors->values.items + first;
}

double *vectors_add_zeros(struct kernhone_vectors *vectors, const char *name, const char *symbol) {
    if (!ARRAY_RESERVE(&vectors->values, vectors->dimension) ||
        !add_row(vectors, name, symbol, NULL))
        return NULL;
    double *row = vectors->values.items + vectors->values.count;
    vectors->values.count += vectors->dimension;
    return memset(row, 0, vectors->dimension * sizeof *row);
}

void kernhone_vectors__free(struct kernhone_vectors *vectors) {
    if (!vectors) return;
    ARRAY_FREE(&vectors->values);
    ARRAY_FREE(&vectors->rows);
    map_free(&vectors->row_of);
    arena_release(&vectors->arena);
    free(vectors);
}

size_t kernhone_vectors__count(const struct kernhone_vectors *vectors) {
    return vectors->rows.count;
}

size_t kernhone_vectors__dimension(const struct kernhone_vectors *vectors) {
    return vectors->dimension;
}

const double *kernhone_vectors__values(const struct kernhone_vectors *vectors) {
    return vectors->values.items;
}

const char *kernhone_vectors__name(const struct kernhone_vectors *vectors, size_t row) {
    return row < vectors->rows.count ? vectors->rows.items[row]->name : NULL;
}

const char *kernhone_vectors__symbol(const struct kernhone_vectors *vectors, size_t row) {
    return row < vectors->rows.count ? vectors->rows.items[row]->symbol : NULL;
}

const char *kernhone_vectors__source(const struct kernhone_vectors *vectors) {
    return vectors->source;
}

const double *kernhone_vectors__find(const struct kernhone_vectors *vectors,
                                     const struct LLVMOpaqueValue *value) {
    const struct row *row = map_get(&vectors->row_of, (uintptr_t)value);
    return row ? vectors->values.items + row->number * vectors->dimension : NULL;
}
