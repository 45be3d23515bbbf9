#include "learn/embed/machine/corpus.h"

#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "learn/embed/machine/lower.h"
#include "learn/embed/reader.h"
#include "learn/embed/train/corpus.h"

struct listing {
    struct text *corpus;
    struct map seen; // lines, by their hashes
    struct machine_words previous;
};

static void list(struct listing *listing, const char *head, int relation, const char *tail) {
    char line[2 * sizeof listing->previous.opcode + 16];
    snprintf(line, sizeof line, "%s %d %s\n", head, LEAST(relation, RELATION_COUNT - 1), tail);
    uint64_t hash = hash_string(0, line);
    if (map_get(&listing->seen, hash)) return;
    listing->corpus->failed |= !map_put(&listing->seen, hash, listing);
    text_add(listing->corpus, line);
}

static void list_instruction(void *context, const struct machine_place *place,
                             const struct machine_words *words) {
    struct listing *listing = context;
    if (place->position) list(listing, listing->previous.opcode, RELATION_NEXT, words->opcode);
    for (int at = 0; words->traits[at]; at++)
        list(listing, words->opcode, RELATION_TRAIT, words->traits[at]);
    for (int at = 0; words->operands[at]; at++)
        list(listing, words->opcode, RELATION_ARGUMENT + at, words->operands[at]);
    listing->previous = *words;
}

bool machine_corpus_list(const char *name, const struct text *contents, struct text *corpus,
                         struct error *error) {
    LLVMModuleRef module = reader_parse(name, contents, error);
    if (!module) return false;
    struct listing listing = {.corpus = corpus};
    bool listed = machine_lower(module, list_instruction, &listing, error) ||
                  FAIL(error, "%s: %s", name, error->message);
    map_free(&listing.seen);
    reader_free(module);
    return listed && (!corpus->failed || FAIL_NO_MEMORY(error));
}

struct tally {
    struct arena arena;
    ARRAY(const char *) words;
    ARRAY(struct triplet) triplets;
    struct map word_places, triplet_places; // each holds an index plus one
};

static bool number_word(struct tally *tally, const char *word, uint32_t *number) {
    uint64_t hash = hash_string(0, word);
    uintptr_t place = (uintptr_t)map_get(&tally->word_places, hash);
    *number = place ? place - 1 : tally->words.count;
    return place || (ARRAY_PUSH(&tally->words, word) &&
                     map_put(&tally->word_places, hash, (void *)tally->words.count));
}

static bool count_line(struct tally *tally, char *line) {
    uint64_t hash = hash_string(0, line);
    uintptr_t place = (uintptr_t)map_get(&tally->triplet_places, hash);
    if (place) return ++tally->triplets.items[place - 1].count;
    const char *head = strsep(&line, " ");
    struct triplet triplet = {.relation = strtoul(line, &line, 10), .count = 1};
    return number_word(tally, head, &triplet.head) && number_word(tally, line + 1, &triplet.tail) &&
           ARRAY_PUSH(&tally->triplets, triplet) &&
           map_put(&tally->triplet_places, hash, (void *)tally->triplets.count);
}

static bool count_lines(struct tally *tally, const struct text *corpus, struct error *error) {
    char *rest = arena_string(&tally->arena, text_string(corpus));
    if (!rest) return FAIL_NO_MEMORY(error);
    while (rest && *rest)
        if (!count_line(tally, strsep(&rest, "\n"))) return FAIL_NO_MEMORY(error);
    return tally->triplets.count || FAIL(error, "the files hold no function to learn from");
}

bool machine_corpus_train(const struct text *corpus, const struct transe_settings *settings,
                          struct text *file, struct text *summary, struct error *error) {
    struct tally tally = {0};
    struct transe_score score;
    double *rows = NULL;
    if (count_lines(&tally, corpus, error)) {
        struct facts facts = {tally.triplets.items, tally.triplets.count, tally.words.count,
                              RELATION_COUNT};
        if (transe_evaluate(&facts, settings, &score, error))
            rows = transe_train(&facts, settings, error);
    }
    bool trained = rows;
    if (trained) {
        text_format(summary, "Corpus: %zu words of machine code, %zu distinct triplets\n",
                    tally.words.count, tally.triplets.count);
        corpus_describe_training(settings, &score, summary);
        corpus_write_head(text_string(summary), file);
    }
    for (size_t word = 0; trained && word < tally.words.count; word++) {
        text_format(file, "%s:", tally.words.items[word]);
        for (size_t at = 0; at < settings->dimension; at++)
            text_format(file, "%c%.4f", at ? ',' : '[', rows[word * settings->dimension + at]);
        text_add(file, "]\n");
    }
    free(rows);
    ARRAY_FREE(&tally.words);
    ARRAY_FREE(&tally.triplets);
    map_free(&tally.word_places);
    map_free(&tally.triplet_places);
    arena_release(&tally.arena);
    return trained && ((!file->failed && !summary->failed) || FAIL_NO_MEMORY(error));
}
