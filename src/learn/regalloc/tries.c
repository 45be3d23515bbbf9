#include "learn/regalloc/tries.h"

#include <math.h>
#include <unistd.h>

enum { TRIAL_CPU_SECONDS = 60 };
// In percent. Less is not worth a change of code.
#define LEAST_GAIN 0.01

// The reply is empty if the try has failed, which costs nothing else.
static enum tries_status run_trial(struct tries *tries, struct text *reply, struct error *error) {
    if (!isolation_start(&tries->trial, TRIAL_CPU_SECONDS, error)) return TRIES_FAILED;
    tries->trials++;
    if (!tries->trial.child) {
        // The compiler's files have buffers, which only it may write out.
        close_range(STDERR_FILENO + 1, tries->trial.pipe - 1, 0);
        close_range(tries->trial.pipe + 1, ~0u, 0);
        return TRIES_IN_TRIAL;
    }
    struct error reason;
    if (!isolation_finish(&tries->trial, reply, &reason)) text_clear(reply);
    return TRIES_DONE;
}

void tries_report(const struct tries *tries, const struct ledger *ledger) {
    struct text reply = {0};
    if (ledger) ledger_write(ledger, &reply);
    isolation_reply(&tries->trial, &reply, NULL);
}

static enum tries_status adopt(struct tries *tries, const struct text *reply, struct error *error) {
    if (ledger_read(&tries->best, reply) && accounts_draw_up(&tries->standing.accounts))
        return TRIES_DONE;
    (void)FAIL_NO_MEMORY(error);
    return TRIES_FAILED;
}

enum tries_status tries_begin(struct tries *tries, const struct routine *routine,
                              struct error *error) {
    if (!pressure_measure(&tries->pressure, routine, &tries->arena)) {
        (void)FAIL_NO_MEMORY(error);
        return TRIES_FAILED;
    }
    if (!pressure_may_spill(&tries->pressure, routine)) return TRIES_DONE;
    struct text reply = {0};
    enum tries_status status = run_trial(tries, &reply, error);
    if (reply.length) {
        tries->plain = ledger_peek(&reply);
        tries->spills =
            tries->plain.counts[EXPENSE_SPILL] + tries->plain.counts[EXPENSE_RELOAD] > 0;
        tries->standing.plain_cost = expenses_cost(&tries->plain);
        tries->standing.accounts = (struct accounts){
            .routine = routine, .pressure = &tries->pressure, .ledger = &tries->best};
        if (tries->spills) status = adopt(tries, &reply, error);
    }
    text_free(&reply);
    return status;
}

// The four decisions. The move's range is NOWHERE if there is nothing to decide.
static bool decide(const struct standing *standing, struct advisor *advisor,
                   struct question *question, struct range_move *move, struct error *error) {
    uint32_t ranges[NODE_COUNT];
    size_t choice;
    move->range = NOWHERE;
    pose_range(question, standing, ranges);
    if (!question->allowed[0]) return true;
    if (!advisor_choose(advisor, question, &choice, error)) return false;
    uint32_t range = ranges[choice];
    question->focus[choice] = true;

    struct piece piece;
    struct pieces pieces;
    piece_measure(&piece, &standing->accounts, range, (struct code_region){REGION_WHOLE, 0, 0});
    pieces_find(&pieces, &standing->accounts, range);
    pose_task(question, standing, range, &piece, &pieces);
    if (!advisor_choose(advisor, question, &choice, error)) return false;

    if (choice == TASK_SPLIT) {
        pose_point(question, standing, range, &pieces);
        if (!advisor_choose(advisor, question, &choice, error)) return false;
        piece = pieces.list[choice];
    }

    if (!pose_register(question, standing, range, &piece)) return FAIL_NO_MEMORY(error);
    if (!advisor_choose(advisor, question, &choice, error)) return false;
    *move = (struct range_move){range, piece.region, COLOUR_GREEDYS};
    if (choice == CHOICE_MEMORY) move->colour = COLOUR_MEMORY;
    if (choice < MOST_REGISTERS)
        move->colour = class_of(standing->accounts.routine, range)->order.items[choice];
    return true;
}

static bool extend_moves(struct tries *tries, const struct range_move *move) {
    const struct standing *standing = &tries->standing;
    tries->trying.list.count = 0;
    ARRAY_EACH (earlier, &standing->moves.list)
        if (!move_replaces(standing->accounts.routine, move, earlier) &&
            !ARRAY_PUSH(&tries->trying.list, *earlier))
            return false;
    return ARRAY_PUSH(&tries->trying.list, *move);
}

static float gain_of(const struct tries *tries, const struct text *reply) {
    if (!reply->length) return -100;
    struct expenses expenses = ledger_peek(reply);
    return (float)fmax(100 * (1 - expenses_cost(&expenses) / expenses_cost(&tries->best.expenses)),
                       -100);
}

static enum tries_status try_move(struct tries *tries, const struct range_move *move, float *reward,
                                  struct error *error) {
    struct standing *standing = &tries->standing;
    if (!extend_moves(tries, move) || !ARRAY_RESERVE(&standing->attempts, 1)) {
        (void)FAIL_NO_MEMORY(error);
        return TRIES_FAILED;
    }
    struct text reply = {0};
    enum tries_status status = run_trial(tries, &reply, error);
    float gain = gain_of(tries, &reply);
    tries->failures += !reply.length;
    standing->attempts.items[standing->attempts.count++] = (struct attempt){*move, gain};
    *reward = gain >= LEAST_GAIN ? gain : 0;
    if (*reward > 0) {
        struct range_moves beaten = standing->moves;
        standing->moves = tries->trying;
        tries->trying = beaten;
        standing->settled = standing->attempts.count;
        status = adopt(tries, &reply, error);
    }
    text_free(&reply);
    return status;
}

enum tries_status tries_search(struct tries *tries, struct advisor *advisor, unsigned budget,
                               unsigned patience, struct error *error) {
    struct question question = {0};
    enum tries_status status = TRIES_DONE;
    while (status == TRIES_DONE && tries->standing.attempts.count < budget &&
           tries->standing.attempts.count - tries->standing.settled < patience &&
           expenses_cost(&tries->best.expenses) > 0) {
        struct range_move move;
        if (!decide(&tries->standing, advisor, &question, &move, error)) return TRIES_FAILED;
        if (move.range == NOWHERE) break;
        status = try_move(tries, &move, &question.reward, error);
    }
    return status;
}

void tries_free(struct tries *tries) {
    moves_free(&tries->standing.moves);
    moves_free(&tries->trying);
    ARRAY_FREE(&tries->standing.attempts);
    arena_release(&tries->standing.accounts.arena);
    ledger_free(&tries->best);
    arena_release(&tries->arena);
}
