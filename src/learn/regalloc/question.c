// The decisions about pieces: whether to split, and where.
#include "learn/regalloc/question.h"

#include <math.h>
#include <string.h>

float count_feature(double count) {
    return (float)log1p(count) / 4;
}

void question_begin(struct question *question, enum decision_kind kind) {
    memset(question->choices, 0, sizeof question->choices);
    memset(question->allowed, 0, sizeof question->allowed);
    for (unsigned at = 0; at < DECISION_KINDS; at++) question->decision[at] = at == kind;
    if (kind != DECIDE_RANGE) question->reward = 0;
}

void question_describe_piece(float row[CHOICE_FEATURES], const struct standing *standing,
                             uint32_t range, const struct piece *piece) {
    const struct accounts *accounts = &standing->accounts;
    size_t attempts = 0;
    ARRAY_EACH (attempt, &standing->attempts)
        attempts += attempt->move.range == range &&
                    memcmp(&attempt->move.region, &piece->region, sizeof piece->region) == 0;
    uint32_t registers = accounts->pressure->registers[class_of(accounts->routine, range)->bank];
    const float facts[] = {
        accounts_scale(accounts, piece->border),
        accounts_scale(accounts, piece->use_cost[true]),
        accounts_scale(accounts, piece->use_cost[false]),
        accounts_scale(accounts, piece->memory_cost[true]),
        accounts_scale(accounts, piece->memory_cost[false]),
        accounts_scale(accounts, piece->copy_cost[true]),
        accounts_scale(accounts, piece->copy_cost[false]),
        accounts_scale(accounts, piece->calls[true]),
        accounts_scale(accounts, piece->calls[false]),
        accounts_scale(accounts, piece->burden),
        accounts_scale(accounts, piece->blocked),
        accounts_scale(accounts, piece->promise),
        (float)piece->held_slots[true] / (float)MOST(piece->slots[true], 1),
        (float)piece->held_slots[false] / (float)MOST(piece->slots[false], 1),
        count_feature(piece->slots[true]) / 2,
        (float)piece->slots[true] / (float)MOST(piece->slots[true] + piece->slots[false], 1),
        log1pf((float)piece->peak_pressure / (float)MOST(registers, 1)),
        piece->is_written,
        log1pf((float)attempts),
    };
    _Static_assert(REGION_SHAPES + COUNT_OF(facts) == CHOICE_FEATURES, "a row is full");
    for (unsigned shape = 0; shape < REGION_SHAPES; shape++)
        row[shape] = (float)(shape == piece->region.shape);
    memcpy(row + REGION_SHAPES, facts, sizeof facts);
}

void pose_task(struct question *question, const struct standing *standing, uint32_t range,
               const struct piece *whole, const struct pieces *pieces) {
    question_begin(question, DECIDE_TASK);
    question_describe_piece(question->piece, standing, range, whole);
    question_describe_piece(question->choices[TASK_COLOUR], standing, range, whole);
    question->allowed[TASK_COLOUR] = true;
    if (!pieces->count) return;
    question_describe_piece(question->choices[TASK_SPLIT], standing, range, &pieces->list[0]);
    question->allowed[TASK_SPLIT] = true;
}

void pose_point(struct question *question, const struct standing *standing, uint32_t range,
                const struct pieces *pieces) {
    _Static_assert(MOST_PIECES <= (int)CHOICE_COUNT, "every piece can be chosen");
    question_begin(question, DECIDE_POINT);
    for (size_t at = 0; at < pieces->count; at++) {
        question_describe_piece(question->choices[at], standing, range, &pieces->list[at]);
        question->allowed[at] = true;
    }
}
