#include "analysis/line_match.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

#define LEAST_LIKENESS 0.5
enum { PRINT_WORDS = 16, MOST_PAIRS = 1 << 20, CONTEXT_LINES = 2 };

// What is known of a line's text, without its spaces and its comment.
struct print {
    uint64_t what, place;
    uint64_t text; // 0 if the run lacks the source
    uint64_t around[2 * CONTEXT_LINES];
    uint64_t triples[PRINT_WORDS]; // a bit for each run of three characters
};

struct pair {
    double score;
    size_t before, after;
};

// `triples` may be NULL.
static uint64_t read_text(const struct match_side *side, const char *file, uint64_t line,
                          uint64_t *triples) {
    const char *next = sources_line(side->sources, file, line);
    if (!next) return 0;
    const char *comment = ends_with(file, ".py") ? "#" : "//";
    uint64_t hash = 1;
    for (uint32_t window = 0; *next && !starts_with(next, comment); next++) {
        if (isspace((unsigned char)*next)) continue;
        window = window << 8 | (unsigned char)*next;
        hash = hash_bytes(hash, next, 1);
        uint32_t bit = ((window << 8) * 0x9e3779b1u >> 16) % (64 * PRINT_WORDS);
        if (triples) triples[bit / 64] |= 1ull << bit % 64;
    }
    return hash;
}

static struct print *take_prints(const struct match_side *side) {
    struct print *prints = calloc(side->count + 1, sizeof *prints);
    for (size_t at = 0; prints && at < side->count; at++) {
        struct matched_line *line = &side->lines[at];
        struct print *print = &prints[at];
        line->partner = NO_PARTNER;
        print->what = hash_string(0, line->what);
        print->place = hash_string(line->line, line->file ? path_name(line->file) : NULL);
        print->text = read_text(side, line->file, line->line, print->triples);
        for (uint64_t step = 0; step < CONTEXT_LINES; step++) {
            print->around[2 * step] = read_text(side, line->file, line->line - step - 1, NULL);
            print->around[2 * step + 1] = read_text(side, line->file, line->line + step + 1, NULL);
        }
    }
    return prints;
}

// Below LEAST_LIKENESS for lines that are not to be matched. Equal text beats any other.
static double score(const struct print *a, const struct print *b) {
    if (a->what != b->what) return 0;
    if (!a->text || !b->text) return a->place == b->place;
    double likeness = 2;
    if (a->text != b->text) {
        int both = 0, each = 0;
        for (int at = 0; at < PRINT_WORDS; at++) {
            both += __builtin_popcountll(a->triples[at] & b->triples[at]);
            each += __builtin_popcountll(a->triples[at]) + __builtin_popcountll(b->triples[at]);
        }
        likeness = each ? 2.0 * both / each : 0;
    }
    // Between unchanged neighbours, a line may be changed beyond recognition.
    bool is_framed = a->around[0] == b->around[0] && a->around[1] == b->around[1];
    if (likeness < LEAST_LIKENESS && !is_framed) return 0;
    for (int at = 0; at < 2 * CONTEXT_LINES; at++)
        likeness += 0.02 * (a->around[at] == b->around[at]);
    return likeness < LEAST_LIKENESS ? LEAST_LIKENESS : likeness;
}

// Of equals, the first goes with the first.
static int best_first(const void *left, const void *right) {
    const struct pair *a = left, *b = right;
    if (a->score != b->score) return COMPARE(b->score, a->score);
    return a->before != b->before ? COMPARE(a->before, b->before) : COMPARE(a->after, b->after);
}

static void join(const struct match_side *before, size_t one, const struct match_side *after,
                 size_t other) {
    if (before->lines[one].partner != NO_PARTNER || after->lines[other].partner != NO_PARTNER)
        return;
    before->lines[one].partner = other;
    after->lines[other].partner = one;
}

// The one line of this kind that has no partner; NO_PARTNER if there are none or several.
static size_t last_of_kind(const struct match_side *side, const struct print *prints,
                           uint64_t what) {
    size_t found = NO_PARTNER;
    for (size_t at = 0; at < side->count; at++) {
        if (side->lines[at].partner != NO_PARTNER || prints[at].what != what) continue;
        if (found != NO_PARTNER) return NO_PARTNER;
        found = at;
    }
    return found;
}

bool lines_match(const struct match_side *before, const struct match_side *after,
                 bool is_complete) {
    struct print *old = take_prints(before), *new = take_prints(after);
    ARRAY(struct pair) pairs = {0};
    bool fits = old && new;
    // In a huge kernel, a line is looked for only near its own place in the order.
    size_t reach = MOST_PAIRS / (before->count + 1) + 1;
    for (size_t one = 0; fits && one < before->count; one++) {
        size_t middle = one * after->count / before->count;
        for (size_t other = middle > reach ? middle - reach : 0;
             other < after->count && other < middle + reach; other++) {
            struct pair pair = {score(&old[one], &new[other]), one, other};
            if (pair.score >= LEAST_LIKENESS) fits &= ARRAY_PUSH(&pairs, pair);
        }
    }
    ARRAY_SORT(&pairs, best_first);
    ARRAY_EACH (pair, &pairs) join(before, pair->before, after, pair->after);
    for (size_t one = 0; fits && is_complete && one < before->count; one++) {
        if (before->lines[one].partner != NO_PARTNER ||
            last_of_kind(before, old, old[one].what) != one)
            continue;
        size_t other = last_of_kind(after, new, old[one].what);
        if (other != NO_PARTNER) join(before, one, after, other);
    }
    ARRAY_FREE(&pairs);
    free(old);
    free(new);
    return fits;
}
