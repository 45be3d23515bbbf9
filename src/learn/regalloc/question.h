// What a model is shown for one decision. docs/regalloc.md says what each value is.
#ifndef KERNHONE_LEARN_REGALLOC_QUESTION_H
#define KERNHONE_LEARN_REGALLOC_QUESTION_H

#include "learn/embed/machine/words.h"
#include "learn/regalloc/pieces.h"

enum decision_kind { DECIDE_RANGE, DECIDE_TASK, DECIDE_POINT, DECIDE_REGISTER, DECISION_KINDS };
enum { TASK_COLOUR, TASK_SPLIT };
enum { CHOICE_MEMORY = MOST_REGISTERS, CHOICE_GREEDYS, CHOICE_COUNT };
enum { NODE_COUNT = 32, NODE_FEATURES = 28, CHOICE_FEATURES = 24, CONTEXT_FEATURES = 12 };

struct question {
    bool decision[DECISION_KINDS];
    float context[CONTEXT_FEATURES];
    // The part of the interference graph where the cost lies.
    float nodes[NODE_COUNT][NODE_FEATURES], embeddings[NODE_COUNT][MACHINE_DIMENSION];
    bool edges[NODE_COUNT][NODE_COUNT];
    // What has been decided in this try.
    bool focus[NODE_COUNT];
    float piece[CHOICE_FEATURES];

    float choices[CHOICE_COUNT][CHOICE_FEATURES];
    bool allowed[CHOICE_COUNT];
    float reward;
};

struct attempt {
    struct range_move move;
    float gain; // in percent; negative for a loss
};

// The state of one function's search.
struct standing {
    struct accounts accounts;
    struct range_moves moves; // that led to those accounts
    double plain_cost;
    ARRAY(struct attempt) attempts;
    size_t settled; // how many of those were made before the moves last changed
};

// Each of these poses the next decision, and leaves what the earlier ones of the try put there.
// The first gives the range of each node, and allows nothing if no range can be moved.
void pose_range(struct question *question, const struct standing *standing,
                uint32_t ranges[NODE_COUNT]);
void pose_task(struct question *question, const struct standing *standing, uint32_t range,
               const struct piece *whole, const struct pieces *pieces);
void pose_point(struct question *question, const struct standing *standing, uint32_t range,
                const struct pieces *pieces);
// False when memory runs out.
bool pose_register(struct question *question, const struct standing *standing, uint32_t range,
                   const struct piece *piece);

// For those: clears the choices.
void question_begin(struct question *question, enum decision_kind kind);
void question_describe_piece(float row[CHOICE_FEATURES], const struct standing *standing,
                             uint32_t range, const struct piece *piece);

// A count as a feature: about 1 for 50.
float count_feature(double count);

#endif
