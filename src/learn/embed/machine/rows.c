#include "learn/embed/machine/rows.h"

#include <math.h>

#include "base/demangle.h"
#include "learn/embed/machine/lower.h"
#include "learn/embed/names.h"
#include "learn/embed/reader.h"
#include "learn/embed/vectors.h"

struct table {
    const struct kernhone_vocabulary *vocabulary;
    const struct kernhone_embed_options *options;
    struct kernhone_vectors *vectors;
    const char *symbol, *name; // of the function; NULL while it is not a chosen one
    double *row;               // that instructions are being added to
    bool has_function, lacks_memory;
};

static void start_function(struct table *table, const char *symbol) {
    const char *wanted = table->options->function;
    table->name = NULL;
    if (wanted && !name_matches(symbol, wanted)) return;
    table->has_function = true;
    if ((table->symbol = arena_string(&table->vectors->arena, symbol)))
        table->name = demangle(&table->vectors->arena, table->symbol);
    table->lacks_memory |= !table->name;
}

static double *row_for(struct table *table, const struct machine_place *place) {
    struct arena *arena = &table->vectors->arena;
    enum kernhone_embed_level level = table->options->level;
    const char *name = table->name;
    if (level == KERNHONE_LEVEL_INSTRUCTION)
        name = arena_format(arena, "%s:bb.%d:%zu", name, place->block, place->position);
    else if (level == KERNHONE_LEVEL_BLOCK && !place->position)
        name = arena_format(arena, "%s:bb.%d", name, place->block);
    else if (level != KERNHONE_LEVEL_FUNCTION || !place->starts_function)
        return table->row;
    return vectors_add_zeros(table->vectors, name, table->symbol);
}

static void add_instruction(void *context, const struct machine_place *place,
                            const struct machine_words *words) {
    struct table *table = context;
    if (place->starts_function) start_function(table, place->symbol);
    if (!table->name || table->lacks_memory) return;
    table->row = row_for(table, place);
    table->lacks_memory = !table->row;
    if (table->row)
        machine_words_embed(words, table->vocabulary, table->options->weights, table->row);
}

static bool fill(struct table *table, LLVMModuleRef module, bool may_lack_function,
                 struct error *error) {
    table->vectors = vectors_new(module, kernhone_vocabulary__dimension(table->vocabulary));
    if (!table->vectors ||
        (table->options->level == KERNHONE_LEVEL_PROGRAM &&
         !(table->row = vectors_add_zeros(table->vectors, table->vectors->source, NULL))))
        return FAIL_NO_MEMORY(error);
    if (!machine_lower(module, add_instruction, table, error)) return false;
    if (table->lacks_memory) return FAIL_NO_MEMORY(error);
    if (table->options->function && !table->has_function) {
        table->vectors->rows.count = table->vectors->values.count = 0;
        return may_lack_function ||
               FAIL(error, "no function with a body is called %s", table->options->function);
    }
    ARRAY_EACH (value, &table->vectors->values)
        if (!isfinite(*value)) return FAIL(error, "the vectors overflow. Lower the weights");
    return true;
}

struct kernhone_vectors *machine_embed_contents(const struct kernhone_vocabulary *vocabulary,
                                                const char *name, const struct text *contents,
                                                const struct kernhone_embed_options *options,
                                                bool may_lack_function,
                                                struct kernhone_error *public_error) {
    struct table table = {.vocabulary = vocabulary, .options = options};
    struct error error;
    LLVMModuleRef module = reader_parse(name, contents, &error);
    bool filled = module && (fill(&table, module, may_lack_function, &error) ||
                             FAIL(&error, "%s: %s", name, error.message));
    if (module) reader_free(module);
    if (filled) return table.vectors;
    kernhone_vectors__free(table.vectors);
    error_publish(&error, public_error);
    return NULL;
}
