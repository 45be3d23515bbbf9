// The triplets of machine code that a vocabulary is trained on. The head is an opcode's word, and
// the tail one of its traits, the kind of an operand, or the next opcode. Which words there are
// depends on the targets, so a corpus is text: a line "HEAD RELATION TAIL".
#ifndef KERNHONE_LEARN_EMBED_MACHINE_CORPUS_H
#define KERNHONE_LEARN_EMBED_MACHINE_CORPUS_H

#include "base/text.h"
#include "learn/embed/train/transe.h"

// Appends the lines for a file of IR or bitcode, each distinct one once. `name` is for messages.
bool machine_corpus_list(const char *name, const struct text *contents, struct text *corpus,
                         struct error *error);

// As corpus_train. A triplet counts once for each line that has it.
bool machine_corpus_train(const struct text *corpus, const struct transe_settings *settings,
                          struct text *file, struct text *summary, struct error *error);

#endif
