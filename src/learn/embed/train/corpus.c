#include "learn/embed/train/corpus.h"

#include <inttypes.h>
#include <string.h>

#include "learn/embed/body.h"
#include "learn/embed/reader.h"
#include "learn/embed/vocabulary.h"

// The two parts of a vector with its own axis. Together they have length 1.
#define LEARNED_LENGTH 0.8
#define OWN_LENGTH 0.6

static void count(struct corpus *corpus, uint8_t head, size_t relation, uint8_t tail) {
    if (head != tail || relation != RELATION_TRAIT) corpus->counts[head][relation][tail] += !!tail;
}

static void add_head(struct corpus *corpus, const struct body *body, uint32_t at, uint8_t head) {
    const struct instruction *instruction = &body->instructions[at];
    count(corpus, head, RELATION_TYPE, instruction->type);
    if (at + 1 < body->instruction_count) count(corpus, head, RELATION_NEXT, instruction[1].opcode);
    count(corpus, head, RELATION_TRAIT, instruction->space);
    for (int trait = 0; trait < MOST_TRAITS; trait++)
        count(corpus, head, RELATION_TRAIT, instruction->traits[trait]);
    for (uint32_t position = 0; position < instruction->operand_count; position++) {
        const struct operand *operand = &body_operands(body, at)[position];
        size_t relation = RELATION_ARGUMENT + (size_t)position;
        count(corpus, head, relation < RELATION_COUNT ? relation : RELATION_COUNT - 1,
              operand->kind);
        count(corpus, head, RELATION_TRAIT, operand->space);
        if (operand->definition != NONE)
            count(corpus, head, RELATION_DEFINITION,
                  body->instructions[operand->definition].opcode);
    }
}

static bool add_module(struct corpus *corpus, LLVMModuleRef module, struct error *error) {
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        if (!LLVMGetFirstBasicBlock(function)) continue;
        struct arena arena = {0};
        struct body body;
        bool was_read = body_read(&body, function, &arena);
        for (uint32_t at = 0; was_read && at < body.instruction_count; at++) {
            const struct instruction *instruction = &body.instructions[at];
            add_head(corpus, &body, at, instruction->opcode);
            for (int trait = 0; trait < MOST_TRAITS; trait++)
                if (instruction->traits[trait])
                    add_head(corpus, &body, at, instruction->traits[trait]);
        }
        body_free(&body);
        arena_release(&arena);
        if (!was_read) return FAIL_NO_MEMORY(error);
    }
    return true;
}

bool corpus_add(struct corpus *corpus, const char *name, const struct text *contents,
                struct error *error) {
    LLVMModuleRef module = reader_parse(name, contents, error);
    if (!module) return false;
    bool added = add_module(corpus, module, error);
    reader_free(module);
    return added;
}

struct triplet *corpus_list(const struct corpus *corpus, size_t *count, struct error *error) {
    ARRAY(struct triplet) list = {0};
    bool listed = ARRAY_RESERVE(&list, 1);
    for (uint32_t head = 0; head < ENTITY_COUNT; head++)
        for (uint32_t relation = 0; relation < RELATION_COUNT; relation++)
            for (uint32_t tail = 0; tail < ENTITY_COUNT; tail++) {
                struct triplet triplet = {head, relation, tail,
                                          corpus->counts[head][relation][tail]};
                if (triplet.count) listed &= ARRAY_PUSH(&list, triplet);
            }
    *count = list.count;
    if (listed) return list.items;
    ARRAY_FREE(&list);
    error_set(error, "out of memory");
    return NULL;
}

void corpus_describe_training(const struct transe_settings *settings,
                              const struct transe_score *score, struct text *summary) {
    text_format(summary,
                "TransE: dimension %zu, %" PRIu64 " epochs, margin %g, learning rate %g, seed "
                "%" PRIu64 "\n",
                settings->dimension, settings->epochs, settings->margin, settings->learning_rate,
                settings->seed);
    if (score->held_out)
        text_format(summary,
                    "Tails of %zu held-out triplets: mean reciprocal rank %.3f (chance %.3f), "
                    "%.1f%% in the first ten\n",
                    score->held_out, score->reciprocal_rank, score->chance_reciprocal_rank,
                    100 * score->in_first_ten);
    else
        text_add(summary, "Not scored: there are too few triplets to hold any out\n");
}

void corpus_write_head(const char *summary, struct text *file) {
    text_format(file, VOCABULARY_MAGIC " %d\n", VOCABULARY_VERSION);
    for (size_t end; (end = strcspn(summary, "\n")) && summary[end]; summary += end + 1)
        text_format(file, "# %.*s\n", (int)end, summary);
}

static void summarise(const struct facts *facts, const struct transe_settings *settings,
                      const struct transe_score *score, struct text *summary) {
    bool occurs[ENTITY_COUNT] = {0};
    uint64_t total = 0, instructions = 0;
    for (const struct triplet *triplet = facts->triplets; triplet < facts->triplets + facts->count;
         triplet++) {
        occurs[triplet->head] = occurs[triplet->tail] = true;
        total += triplet->count;
        if (triplet->relation == RELATION_TYPE && triplet->head <= LAST_OPCODE)
            instructions += triplet->count;
    }
    text_format(summary, "Corpus: %" PRIu64 " instructions, %" PRIu64 " triplets, %zu distinct\n",
                instructions, total, facts->count);
    corpus_describe_training(settings, score, summary);
    text_add(summary, "Not in the corpus, so left random:");
    for (size_t entity = 0; entity < ENTITY_COUNT; entity++)
        if (entity_names[entity] && !occurs[entity])
            text_format(summary, " %s", entity_names[entity]);
    text_add(summary, "\n");
}

static void write_own_axes(size_t entity, struct text *file) {
    for (size_t axis = 0; axis < ENTITY_COUNT; axis++)
        if (entity_names[axis]) text_format(file, ",%g", axis == entity ? OWN_LENGTH : 0);
}

static void write_file(const double *rows, size_t dimension, bool own_axes, const char *summary,
                       struct text *file) {
    double length = own_axes ? LEARNED_LENGTH : 1;
    corpus_write_head(summary, file);
    for (size_t entity = 0; entity < ENTITY_COUNT; entity++) {
        if (!entity_names[entity]) continue;
        text_format(file, "%s:[", entity_names[entity]);
        for (size_t at = 0; at < dimension; at++)
            text_format(file, "%s%.5f", at ? "," : "", length * rows[entity * dimension + at]);
        if (own_axes) write_own_axes(entity, file);
        text_add(file, "]\n");
    }
}

bool corpus_train(const struct corpus *corpus, const struct transe_settings *settings,
                  bool own_axes, struct text *file, struct text *summary, struct error *error) {
    struct facts facts = {.entity_count = ENTITY_COUNT, .relation_count = RELATION_COUNT};
    struct triplet *triplets = corpus_list(corpus, &facts.count, error);
    facts.triplets = triplets;
    struct transe_score score;
    double *rows = NULL;
    if (triplets && (facts.count || FAIL(error, "the files hold no function to learn from")) &&
        transe_evaluate(&facts, settings, &score, error))
        rows = transe_train(&facts, settings, error);
    bool trained = rows;
    if (trained) {
        summarise(&facts, settings, &score, summary);
        if (own_axes)
            text_add(summary, "After the learned values, each entity has an axis of its own\n");
        write_file(rows, settings->dimension, own_axes, text_string(summary), file);
    }
    free(rows);
    free(triplets);
    return trained && ((!file->failed && !summary->failed) || FAIL_NO_MEMORY(error));
}
