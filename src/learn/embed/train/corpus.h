// The triplets of IR that a vocabulary is trained on. The head is an instruction's opcode, or one
// of its traits, such as its predicate.
#ifndef KERNHONE_LEARN_EMBED_TRAIN_CORPUS_H
#define KERNHONE_LEARN_EMBED_TRAIN_CORPUS_H

#include "base/text.h"
#include "learn/embed/entities.h"
#include "learn/embed/train/transe.h"

enum relation {
    RELATION_TYPE,
    RELATION_NEXT,       // the opcode that follows it in the function
    RELATION_TRAIT,      // its predicate, atomic operation, ordering or address spaces
    RELATION_DEFINITION, // the opcode of an instruction that it uses
    RELATION_ARGUMENT,   // the kind of its first operand; then of the second, and so on
    RELATION_COUNT = RELATION_ARGUMENT + 6, // the last is for all further operands
};

// How often each triplet occurs. It is large: allocate it, zeroed.
struct corpus {
    uint64_t counts[ENTITY_COUNT][RELATION_COUNT][ENTITY_COUNT];
};

// Counts the triplets of a file of IR or bitcode. `name` is for messages.
bool corpus_add(struct corpus *corpus, const char *name, const struct text *contents,
                struct error *error);

// Gives the triplets that occur, in a fixed order, for the caller to free.
struct triplet *corpus_list(const struct corpus *corpus, size_t *count, struct error *error);

// Trains, and appends a vocabulary file that has every entity. `summary` gets a few lines on the
// corpus, the settings and the score, which the file has as comments too.
//
// TransE puts the entities near a few directions, so their sums lose which entity was which. With
// `own_axes`, each vector also gets a value for every entity, which is zero but for its own.
bool corpus_train(const struct corpus *corpus, const struct transe_settings *settings,
                  bool own_axes, struct text *file, struct text *summary, struct error *error);

// Parts of that, for other kinds of corpus: the summary's lines on the settings and the score, and
// the file's lines before its entries.
void corpus_describe_training(const struct transe_settings *settings,
                              const struct transe_score *score, struct text *summary);
void corpus_write_head(const char *summary, struct text *file);

#endif
