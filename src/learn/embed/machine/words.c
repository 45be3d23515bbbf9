#include "learn/embed/machine/words.h"

#include <stdint.h>

#include "base/error.h"

// The file that shipped.c carries.
extern const char shipped_machine_vocabulary[], shipped_machine_vocabulary_end[];

static void add_word(const struct kernhone_vocabulary *vocabulary, const char *word, double weight,
                     double *sum) {
    const double *vector = kernhone_vocabulary__find(vocabulary, word);
    size_t dimension = vector ? kernhone_vocabulary__dimension(vocabulary) : 0;
    for (size_t at = 0; at < dimension; at++) sum[at] += weight * vector[at];
}

void machine_words_embed(const struct machine_words *words,
                         const struct kernhone_vocabulary *vocabulary,
                         const struct kernhone_embed_weights *weights, double *sum) {
    static const struct kernhone_embed_weights usual = KERNHONE_EMBED_DEFAULT_WEIGHTS;
    if (!weights) weights = &usual;
    add_word(vocabulary, words->opcode, weights->opcode, sum);
    for (const char *const *trait = words->traits; *trait; trait++)
        add_word(vocabulary, *trait, weights->type, sum);
    for (const char *const *operand = words->operands; *operand; operand++)
        add_word(vocabulary, *operand, weights->argument, sum);
}

struct kernhone_vocabulary *machine_vocabulary_open(const char *path,
                                                    struct kernhone_error *public_error) {
    if (!path)
        return kernhone_vocabulary__parse(shipped_machine_vocabulary,
                                          (uintptr_t)shipped_machine_vocabulary_end -
                                              (uintptr_t)shipped_machine_vocabulary,
                                          public_error);
    struct kernhone_vocabulary *vocabulary = kernhone_vocabulary__open(path, public_error);
    if (!vocabulary || kernhone_vocabulary__find(vocabulary, "COPY")) return vocabulary;
    kernhone_vocabulary__free(vocabulary);
    struct error error;
    error_set(&error,
              "%s has no entry for COPY, so it is not for machine instructions. Make one with "
              "`kernhone train vocabulary --machine`",
              path);
    error_publish(&error, public_error);
    return NULL;
}
