// Vocabularies, and their file format:
//
//     kernhone-vocabulary 1          IR2Vec's files lack this line, and are otherwise the same
//     # a comment
//     add:[0.25, -1.5e-2, 0.75]
#ifndef KERNHONE_LEARN_EMBED_VOCABULARY_H
#define KERNHONE_LEARN_EMBED_VOCABULARY_H

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "kernhone/embed.h"
#include "learn/embed/entities.h"
#include "learn/embed/tile.h"

#define VOCABULARY_MAGIC "kernhone-vocabulary"

enum {
    VOCABULARY_VERSION = 1,
    LARGEST_DIMENSION = 4096,
    LARGEST_VOCABULARY_BYTES = 256 << 20,
};

struct kernhone_vocabulary {
    struct arena arena;
    size_t dimension;
    struct map entries; // by the hash of the name
    // For each tile, all the entities. Those that the file lacks are zero.
    struct tile (*tiles)[ENTITY_COUNT];
    bool knows_ir; // whether the file has any entity at all
};

#endif
