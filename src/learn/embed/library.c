#include "learn/embed/library.h"

KERNHONE_API const struct embed_library kernhone_private_embed_library = {
    .open_vocabulary = kernhone_vocabulary__open,
    .dimension = kernhone_vocabulary__dimension,
    .free_vocabulary = kernhone_vocabulary__free,
    .embed = embed_contents,
    .count = kernhone_vectors__count,
    .values = kernhone_vectors__values,
    .name = kernhone_vectors__name,
    .symbol = kernhone_vectors__symbol,
    .free_vectors = kernhone_vectors__free,
    .add_to_corpus = corpus_add,
    .list_corpus = corpus_list,
    .train = corpus_train,
    .open_machine_vocabulary = machine_vocabulary_open,
    .embed_machine = machine_embed_contents,
    .list_machine_corpus = machine_corpus_list,
    .train_machine = machine_corpus_train,
};
