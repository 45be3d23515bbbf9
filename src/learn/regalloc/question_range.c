// The first decision of a try: which live range is next.
#include <math.h>
#include <string.h>

#include "learn/regalloc/question.h"

struct record {
    float attempts, recent_attempts, last_gain;
    bool is_moved;
};

static struct record record_of(const struct standing *standing, uint32_t range) {
    struct record record = {0};
    for (size_t at = 0; at < standing->attempts.count; at++) {
        if (standing->attempts.items[at].move.range != range) continue;
        record.attempts++;
        record.recent_attempts += (float)(at >= standing->settled);
        record.last_gain = standing->attempts.items[at].gain;
    }
    ARRAY_EACH (move, &standing->moves.list) record.is_moved |= move->range == range;
    return record;
}

// A range matters if it pays, or if others pay where it has a register that it could cheaply yield.
static float stake_of(const struct range_account *account) {
    float stake = account->idle / 8;
    for (int expense = 0; expense < EXPENSE_SAVE; expense++) stake += account->costs[expense];
    if (account->blocked > 0)
        stake += account->blocked / 8 * account->blocked / (account->blocked + account->use_cost);
    return stake;
}

static size_t choose_nodes(const struct standing *standing, uint32_t ranges[NODE_COUNT]) {
    const struct routine *routine = standing->accounts.routine;
    float stakes[NODE_COUNT];
    size_t count = 0;
    for (uint32_t range = 0; range < routine->ranges.count; range++) {
        if (!routine->ranges.items[range].can_move) continue;
        float stake = stake_of(&standing->accounts.ranges[range]);
        if (count == NODE_COUNT && stake <= stakes[count - 1]) continue;
        stake /= 1 + record_of(standing, range).recent_attempts;
        size_t at = count;
        count = LEAST(count + 1, NODE_COUNT);
        for (; at && stakes[at - 1] < stake; at--)
            if (at < NODE_COUNT) stakes[at] = stakes[at - 1], ranges[at] = ranges[at - 1];
        if (at < NODE_COUNT) stakes[at] = stake, ranges[at] = range;
    }
    return count;
}

struct usage {
    float shortest, longest; // distances from one use to the next, in instructions
    float writes, write_cost, hottest, copies;
};

static struct usage usage_of(const struct routine *routine, const struct live_range *range) {
    struct usage usage = {0};
    ARRAY_EACH (use, &range->uses) {
        float frequency = block_of(routine, use->position)->frequency;
        usage.writes += (float)use->writes;
        usage.write_cost += use->writes ? frequency : 0;
        usage.hottest = fmaxf(usage.hottest, frequency);
        usage.copies += use->partner_range != NOWHERE || use->partner_register ? frequency : 0;
        if (use == range->uses.items) continue;
        float distance = (float)(use->position - use[-1].position);
        usage.shortest = usage.shortest ? fminf(usage.shortest, distance) : distance;
        usage.longest = fmaxf(usage.longest, distance);
    }
    return usage;
}

static void describe_node(float row[NODE_FEATURES], const struct standing *standing,
                          uint32_t range) {
    const struct accounts *accounts = &standing->accounts;
    const struct routine *routine = accounts->routine;
    const struct live_range *facts = &routine->ranges.items[range];
    const struct range_account *account = &accounts->ranges[range];
    const struct register_class *kind = class_of(routine, range);
    struct usage usage = usage_of(routine, facts);
    struct record record = record_of(standing, range);
    float slots = 0, calls = 0, held = 0, changes = 0, saved = 0;
    ARRAY_EACH (span, &facts->spans) {
        slots += (float)(span->end - span->start);
        calls += accounts_calls(accounts, *span);
    }
    ARRAY_EACH (holding, &account->holdings) {
        float length = (float)(holding->span.end - holding->span.start);
        held += length;
        saved += routine->registers.items[holding->physical].is_callee_saved ? length : 0;
        changes +=
            (float)(holding > account->holdings.items && holding->physical != holding[-1].physical);
    }
    // As LLVM has it: the uses' frequency for each instruction, with 25 added to their count.
    float spill_weight =
        account->use_cost / (slots / 2 + 25) / (facts->is_rematerialisable ? 2.0f : 1.0f);
    const float features[] = {
        1,
        accounts_scale(accounts, account->costs[EXPENSE_SPILL]),
        accounts_scale(accounts, account->costs[EXPENSE_RELOAD]),
        accounts_scale(accounts, account->costs[EXPENSE_COPY]),
        accounts_scale(accounts, account->costs[EXPENSE_REMATERIALISATION]),
        accounts_scale(accounts, account->blocked),
        accounts_scale(accounts, account->idle),
        accounts_scale(accounts, account->use_cost),
        accounts_scale(accounts, usage.write_cost),
        accounts_scale(accounts, usage.hottest),
        accounts_scale(accounts, usage.copies),
        accounts_scale(accounts, calls),
        accounts_scale(accounts, 100 * spill_weight),
        count_feature(slots) / 2,
        count_feature((double)facts->uses.count),
        count_feature(usage.writes),
        count_feature(usage.shortest),
        count_feature(usage.longest),
        fminf(held / fmaxf(slots, 1), 1),
        saved / fmaxf(held, 1),
        count_feature(changes),
        facts->is_rematerialisable,
        (float)kind->order.count / MOST_REGISTERS,
        (float)kind->preserved / MOST_REGISTERS,
        log1pf(record.attempts),
        log1pf(record.recent_attempts),
        tanhf(record.last_gain / 4),
        record.is_moved,
    };
    _Static_assert(COUNT_OF(features) == NODE_FEATURES, "a row is full");
    memcpy(row, features, sizeof features);
}

// The mean of its instructions' vectors, by how often they run.
static void embed_node(float row[MACHINE_DIMENSION], const struct routine *routine,
                       uint32_t range) {
    float total = 0;
    ARRAY_EACH (use, &routine->ranges.items[range].uses) {
        float frequency = block_of(routine, use->position)->frequency;
        const float *vector = routine->embeddings.items + (size_t)use->position * MACHINE_DIMENSION;
        for (int at = 0; at < MACHINE_DIMENSION; at++) row[at] += frequency * vector[at];
        total += frequency;
    }
    for (int at = 0; total > 0 && at < MACHINE_DIMENSION; at++) row[at] /= total;
}

static bool interfere(const struct routine *routine, uint32_t one, uint32_t other) {
    if (class_of(routine, one)->bank != class_of(routine, other)->bank) return false;
    const struct live_range *second = &routine->ranges.items[other];
    const struct slot_span *next = second->spans.items, *end = next + second->spans.count;
    ARRAY_EACH (span, &routine->ranges.items[one].spans) {
        while (next < end && next->end <= span->start) next++;
        if (next < end && next->start < span->end) return true;
    }
    return false;
}

static void describe_context(float row[CONTEXT_FEATURES], const struct standing *standing) {
    const struct accounts *accounts = &standing->accounts;
    const float facts[] = {
        count_feature(accounts->total) / 3,
        count_feature((double)accounts->routine->block_at.count) / 2,
        count_feature((double)accounts->routine->blocks.count),
        count_feature((double)accounts->routine->loops.count),
        count_feature((double)standing->attempts.count),
        count_feature((double)(standing->attempts.count - standing->settled)),
        accounts_scale(accounts, (float)standing->plain_cost - accounts->total),
    };
    _Static_assert(EXPENSE_COUNT + COUNT_OF(facts) == CONTEXT_FEATURES, "the row is full");
    for (int at = 0; at < EXPENSE_COUNT; at++)
        row[at] =
            expense_weights[at] * (float)accounts->ledger->expenses.counts[at] / accounts->total;
    memcpy(row + EXPENSE_COUNT, facts, sizeof facts);
}

void pose_range(struct question *question, const struct standing *standing,
                uint32_t ranges[NODE_COUNT]) {
    const struct routine *routine = standing->accounts.routine;
    *question = (struct question){.reward = question->reward};
    question_begin(question, DECIDE_RANGE);
    describe_context(question->context, standing);
    size_t count = choose_nodes(standing, ranges);
    for (size_t node = 0; node < count; node++) {
        describe_node(question->nodes[node], standing, ranges[node]);
        embed_node(question->embeddings[node], routine, ranges[node]);
        for (size_t other = 0; other < node; other++)
            question->edges[node][other] = question->edges[other][node] =
                interfere(routine, ranges[node], ranges[other]);
        question->allowed[node] = true;
    }
}
