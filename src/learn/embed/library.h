// What the `kernhone` program, which links no LLVM, gets from the embedding library with one dlsym.
// It is no public interface: the two are always built together.
#ifndef KERNHONE_LEARN_EMBED_LIBRARY_H
#define KERNHONE_LEARN_EMBED_LIBRARY_H

#include "kernhone/embed.h"
#include "learn/embed/train/corpus.h"

#define EMBED_LIBRARY_FILE "libkernhone-embed.so"
#define EMBED_LIBRARY_SYMBOL "kernhone_private_embed_library"

#define LARGEST_IR_BYTES ((size_t)2 << 30)

struct embed_library {
    // The module and its context are never freed: the process is about to end.
    struct LLVMOpaqueModule *(*parse)(const char *name, const struct text *contents,
                                      struct error *error);
    // Whether `--function` would find anything.
    bool (*has_function)(struct LLVMOpaqueModule *module, const char *name);

    __typeof__(kernhone_vocabulary__open) *open_vocabulary;
    __typeof__(kernhone_vocabulary__dimension) *dimension;
    __typeof__(kernhone_vocabulary__free) *free_vocabulary;
    __typeof__(kernhone_embed__module) *embed;
    __typeof__(kernhone_vectors__count) *count;
    __typeof__(kernhone_vectors__values) *values;
    __typeof__(kernhone_vectors__name) *name;
    __typeof__(kernhone_vectors__symbol) *symbol;

    __typeof__(corpus_add_module) *add_to_corpus;
    __typeof__(corpus_list) *list_corpus;
    __typeof__(corpus_train) *train;
};

#endif
