// A machine instruction as a few words, each of which has a vector in a vocabulary. Only the word
// for its opcode belongs to a target, so an instruction that the vocabulary lacks has a vector too.
#ifndef KERNHONE_LEARN_EMBED_MACHINE_WORDS_H
#define KERNHONE_LEARN_EMBED_MACHINE_WORDS_H

#include "kernhone/embed.h"

enum {
    MACHINE_DIMENSION = 16, // of the shipped vocabulary
    MOST_MACHINE_WORDS = 10,
};

struct machine_words {
    char opcode[64];
    // Each list ends at the first NULL. The strings are constants.
    const char *traits[MOST_MACHINE_WORDS + 1], *operands[MOST_MACHINE_WORDS + 1];
};

// Adds the instruction's vector to `sum`. With no weights, they are the default ones.
void machine_words_embed(const struct machine_words *words,
                         const struct kernhone_vocabulary *vocabulary,
                         const struct kernhone_embed_weights *weights, double *sum);

// With no path, the shipped one.
struct kernhone_vocabulary *machine_vocabulary_open(const char *path, struct kernhone_error *error);

#endif
