// What the `kernhone` program, which links no LLVM, gets from the embedding library with one dlsym.
// It is no public interface: the two are always built together.
#ifndef KERNHONE_LEARN_EMBED_LIBRARY_H
#define KERNHONE_LEARN_EMBED_LIBRARY_H

#include "learn/embed/embed.h"
#include "learn/embed/machine/corpus.h"
#include "learn/embed/machine/rows.h"
#include "learn/embed/machine/words.h"
#include "learn/embed/train/corpus.h"

#define EMBED_LIBRARY_FILE "libkernhone-embed.so"
#define EMBED_LIBRARY_SYMBOL "kernhone_private_embed_library"

struct embed_library {
    __typeof__(kernhone_vocabulary__open) *open_vocabulary;
    __typeof__(kernhone_vocabulary__dimension) *dimension;
    __typeof__(kernhone_vocabulary__free) *free_vocabulary;
    __typeof__(embed_contents) *embed;
    __typeof__(kernhone_vectors__count) *count;
    __typeof__(kernhone_vectors__values) *values;
    __typeof__(kernhone_vectors__name) *name;
    __typeof__(kernhone_vectors__symbol) *symbol;
    __typeof__(kernhone_vectors__free) *free_vectors;

    __typeof__(corpus_add) *add_to_corpus;
    __typeof__(corpus_list) *list_corpus;
    __typeof__(corpus_train) *train;

    __typeof__(machine_vocabulary_open) *open_machine_vocabulary;
    __typeof__(machine_embed_contents) *embed_machine;
    __typeof__(machine_corpus_list) *list_machine_corpus;
    __typeof__(machine_corpus_train) *train_machine;
};

#endif
