#include "learn/regalloc/ledger.h"

#include <string.h>

const float expense_weights[EXPENSE_COUNT] = {1, 1, 0.5f, 0.5f, 1};

struct heading {
    struct expenses expenses;
    size_t charges, holdings;
};

double expenses_cost(const struct expenses *expenses) {
    double cost = 0;
    for (int at = 0; at < EXPENSE_COUNT; at++) cost += expense_weights[at] * expenses->counts[at];
    return cost;
}

void expenses_describe(const struct expenses *expenses, struct text *text) {
    static const char *const names[] = {"spills", "reloads", "copies", "rematerialisations",
                                        "saves and restores"};
    for (int at = 0; at < EXPENSE_COUNT; at++)
        text_format(text, "%s%.6g %s", at ? ", " : "", expenses->counts[at], names[at]);
}

void ledger_write(const struct ledger *ledger, struct text *bytes) {
    struct heading heading = {ledger->expenses, ledger->charges.count, ledger->holdings.count};
    text_add_bytes(bytes, &heading, sizeof heading);
    if (heading.charges)
        text_add_bytes(bytes, ledger->charges.items, heading.charges * sizeof(struct charge));
    if (heading.holdings)
        text_add_bytes(bytes, ledger->holdings.items, heading.holdings * sizeof(struct holding));
}

struct expenses ledger_peek(const struct text *bytes) {
    struct heading heading;
    memcpy(&heading, bytes->bytes, sizeof heading);
    return heading.expenses;
}

static int compare_holdings(const void *left_pointer, const void *right_pointer) {
    const struct holding *left = left_pointer, *right = right_pointer;
    if (left->range != right->range) return COMPARE(left->range, right->range);
    if (left->span.start != right->span.start) return COMPARE(left->span.start, right->span.start);
    if (left->span.end != right->span.end) return COMPARE(left->span.end, right->span.end);
    return COMPARE(left->physical, right->physical);
}

static int compare_charges(const void *left_pointer, const void *right_pointer) {
    const struct charge *left = left_pointer, *right = right_pointer;
    if (left->range != right->range) return COMPARE(left->range, right->range);
    if (left->position != right->position) return COMPARE(left->position, right->position);
    if (left->expense != right->expense) return COMPARE(left->expense, right->expense);
    return COMPARE(left->count, right->count);
}

bool ledger_read(struct ledger *ledger, const struct text *bytes) {
    struct heading heading;
    memcpy(&heading, bytes->bytes, sizeof heading);
    ledger->charges.count = ledger->holdings.count = 0;
    if (!ARRAY_RESERVE(&ledger->charges, heading.charges + 1) ||
        !ARRAY_RESERVE(&ledger->holdings, heading.holdings + 1))
        return false;
    const char *charges = bytes->bytes + sizeof heading;
    const char *holdings = charges + heading.charges * sizeof(struct charge);
    memcpy(ledger->charges.items, charges, (size_t)(holdings - charges));
    memcpy(ledger->holdings.items, holdings, heading.holdings * sizeof(struct holding));
    ledger->expenses = heading.expenses;
    ledger->charges.count = heading.charges;
    ledger->holdings.count = heading.holdings;
    ARRAY_SORT(&ledger->charges, compare_charges);
    ARRAY_SORT(&ledger->holdings, compare_holdings);
    return true;
}

void ledger_free(struct ledger *ledger) {
    ARRAY_FREE(&ledger->charges);
    ARRAY_FREE(&ledger->holdings);
}
