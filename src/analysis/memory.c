#include "analysis/memory.h"

#include <endian.h>
#include <string.h>

#include "analysis/advice.h"
#include "analysis/findings.h"
#include "analysis/overview.h"
#include "analysis/places.h"
#include "run/records.h"
#include "run/sources.h"

struct sums {
    uint64_t requests, transactions, ideal;
};

struct line_sums {
    const struct place *place;
    struct sums sums;
    struct pattern worst;
    bool varies; // not all of its wasteful instructions waste that much, all of the time
};

// What one entry comes to. Launches with one tally share it.
struct outcome {
    json_t *sites, *findings;
    struct sums sums;
};

struct analysis {
    struct run *run;
    struct arena arena;
    struct sources sources;
    struct map places;   // by the id of each site
    struct map outcomes; // by tally, under --per-launch
    ARRAY(struct line_sums) lines;
};

static void add_sums(struct sums *total, const struct sums *part, uint64_t times) {
    total->requests += part->requests * times;
    total->transactions += part->transactions * times;
    total->ideal += part->ideal * times;
}

static void keep_worse(struct run *run, struct pattern *worst, struct rows *count) {
    uint64_t waste = row_count(count, 4), lanes = row_count(count, 5);
    // Of equals, the one with most lanes shows its shape best.
    if (waste < worst->waste ||
        (waste == worst->waste &&
         __builtin_popcountll(lanes) <= __builtin_popcountll(worst->lane_mask)))
        return;
    size_t size;
    const char *next = row_bytes(count, 6, &size);
    if (size != (size_t)__builtin_popcountll(lanes) * sizeof(uint32_t)) {
        run_mark_damaged(run, "a pattern does not match its lanes");
        return;
    }
    *worst = (struct pattern){.lane_mask = lanes, .waste = (uint32_t)waste};
    EACH_LANE (lane, lanes) {
        memcpy(&worst->addresses[lane], next, sizeof(uint32_t));
        worst->addresses[lane] = le32toh(worst->addresses[lane]);
        next += sizeof(uint32_t);
    }
}

static void add_tally(struct analysis *analysis, struct map *positions,
                      const struct tally_use *use) {
    struct rows *count = run_query(analysis->run,
                                   "SELECT site, requests, transactions, ideal, worst_waste,"
                                   " worst_lanes, worst_addresses FROM counts WHERE tally = ?",
                                   "i", use->tally);
    while (rows_next(count)) {
        const struct place *place = map_get(&analysis->places, row_count(count, 0));
        struct sums sums = {row_count(count, 1), row_count(count, 2), row_count(count, 3)};
        if (!place || !sums.ideal || sums.transactions < sums.ideal) {
            run_mark_damaged(analysis->run, "a count is impossible");
            return;
        }
        size_t position = (size_t)map_get(positions, (uintptr_t)place);
        if (!position &&
            (!ARRAY_PUSH(&analysis->lines, (struct line_sums){.place = place}) ||
             !map_put(positions, (uintptr_t)place, (void *)(position = analysis->lines.count)))) {
            run_mark_out_of_memory(analysis->run);
            return;
        }
        struct line_sums *line = &analysis->lines.items[position - 1];
        add_sums(&line->sums, &sums, use->launches);
        uint64_t worst = row_count(count, 4);
        line->varies |= worst && ((line->worst.waste && line->worst.waste != worst) ||
                                  4 * (sums.transactions - sums.ideal) < 3 * sums.requests * worst);
        keep_worse(analysis->run, &line->worst, count);
    }
}

static int in_source_order(const void *left, const void *right) {
    return place_compare(((const struct line_sums *)left)->place,
                         ((const struct line_sums *)right)->place);
}

static void put_sums(json_t *object, const struct sums *sums) {
    document_put_count(object, "requests", sums->requests);
    document_put_count(object, "transactions", sums->transactions);
    document_put_count(object, "ideal_transactions", sums->ideal);
}

// Only the low halves of addresses are kept, so they are spread out again around the first. They
// then start within 256 bytes of 0, which changes no cost.
static void widen_addresses(const struct pattern *pattern, uint64_t *addresses) {
    uint32_t first = pattern->addresses[__builtin_ctzll(pattern->lane_mask)];
    uint64_t lowest = UINT64_MAX;
    EACH_LANE (lane, pattern->lane_mask) {
        addresses[lane] =
            (uint64_t)((1ll << 32) + first + (int32_t)(pattern->addresses[lane] - first));
        if (addresses[lane] < lowest) lowest = addresses[lane];
    }
    EACH_LANE (lane, pattern->lane_mask) addresses[lane] -= lowest / 256 * 256;
}

static json_t *describe_lanes(const struct arch *arch, const struct request *request) {
    json_t *lanes = request->lane_mask ? json_array() : json_null();
    for (uint32_t lane = 0; request->lane_mask && lane < arch->rules.wave_size; lane++)
        document_append(lanes, request->lane_mask >> lane & 1
                                   ? json_integer((json_int_t)request->addresses[lane])
                                   : json_null());
    return lanes;
}

static void word_message(struct text *message, const struct arch *arch,
                         const struct line_sums *line) {
    static const char *const manners[OPERATION_COUNT] = {"", "asynchronous ", "matrix ", "bulk ",
                                                         ""};
    struct site_kind kind = line->place->kind;
    const struct sums *sums = &line->sums;
    double ratio = (double)sums->transactions / (double)sums->ideal;
    text_format(message, "%s %s%s %s, %.*fx the ideal: %s %s where %s would do",
                kind.space == SPACE_SHARED ? "bank conflict in" : "uncoalesced",
                manners[kind.operation], space_name(kind.space), access_name(kind.access),
                ratio < 1.005 ? 4
                : ratio < 1.5 ? 2
                              : 1,
                ratio, GROUPED(sums->transactions),
                transaction_name(arch, kind.space, sums->transactions), GROUPED(sums->ideal));
}

static json_t *describe_finding(struct analysis *analysis, const struct arch *arch,
                                const struct line_sums *line, json_t *site) {
    const struct place *place = line->place;
    uint64_t addresses[MAX_LANES];
    struct request request = {place->kind.space, place->kind.access,    place->kind.operation,
                              place->kind.bytes, line->worst.lane_mask, addresses};
    struct text message = {0}, advice = {0};
    word_message(&message, arch, line);
    if (request.lane_mask && request.bytes) {
        widen_addresses(&line->worst, addresses);
        advise(&advice, arch, &request, line->varies);
    } else {
        request.lane_mask = 0;
        text_add(&advice, "the copy starts inside a sector: align its global address to 32 bytes");
    }
    json_t *finding = finding_describe(&(struct finding){
        .kind = place->kind.space == SPACE_SHARED ? "bank-conflict" : "uncoalesced",
        .file = place->file,
        .line = place->line,
        .cost = json_integer((json_int_t)(line->sums.transactions - line->sums.ideal)),
        .unit = "wasted transactions",
        .message = text_string(&message),
        .advice = text_string(&advice),
    });
    if (message.failed || advice.failed || json_object_update_missing(finding, site) != 0)
        run_mark_out_of_memory(analysis->run);
    document_put_text(finding, "source",
                      sources_line(&analysis->sources, place->file, place->line));
    document_put(finding, "lane_addresses", describe_lanes(arch, &request));
    text_free(&message);
    text_free(&advice);
    return finding;
}

static struct outcome sum_entry(struct analysis *analysis, const struct entry *entry) {
    struct map positions = {0}; // of each place in `lines`, from 1
    analysis->lines.count = 0;
    for (const struct tally_use *use = entry->tallies; use; use = use->next)
        add_tally(analysis, &positions, use);
    map_free(&positions);
    ARRAY_SORT(&analysis->lines, in_source_order);

    struct outcome outcome = {.sites = json_array(), .findings = json_array()};
    ARRAY_EACH (line, &analysis->lines) {
        add_sums(&outcome.sums, &line->sums, 1);
        json_t *site = document_append(outcome.sites, place_describe(line->place));
        put_sums(site, &line->sums);
        if (line->sums.transactions > line->sums.ideal)
            document_append(outcome.findings,
                            describe_finding(analysis, entry->kernel->arch, line, site));
    }
    return outcome;
}

// The caller gets a reference to each array.
static struct outcome outcome_of(struct analysis *analysis, const struct entry *entry) {
    struct outcome *known =
        entry->launches == 1 ? map_get(&analysis->outcomes, entry->tallies->tally) : NULL;
    if (known)
        return (struct outcome){json_incref(known->sites), json_incref(known->findings),
                                known->sums};
    struct outcome outcome = sum_entry(analysis, entry);
    known = entry->launches == 1 ? arena_copy(&analysis->arena, &outcome, sizeof outcome) : NULL;
    if (known && map_put(&analysis->outcomes, entry->tallies->tally, known)) {
        json_incref(outcome.sites);
        json_incref(outcome.findings);
    }
    return outcome;
}

static void finish(struct analysis *analysis) {
    MAP_EACH (entry, &analysis->outcomes) {
        json_decref(((struct outcome *)entry->value)->sites);
        json_decref(((struct outcome *)entry->value)->findings);
    }
    map_free(&analysis->outcomes);
    map_free(&analysis->places);
    ARRAY_FREE(&analysis->lines);
    sources_free(&analysis->sources);
    arena_release(&analysis->arena);
}

json_t *analyse_memory(const struct selection *selection) {
    struct analysis analysis = {.run = selection->run, .sources.run = selection->run};
    json_t *document = overview_document(selection, "memory");
    places_read(&analysis.places, analysis.run, &analysis.arena);

    struct ranking ranking = {0};
    struct sums total = {0};
    uint64_t wasteful = 0;
    ARRAY_EACH (place, &selection->entries) {
        const struct entry *entry = *place;
        struct outcome outcome = outcome_of(&analysis, entry);
        json_t *item = counted_entry_describe(selection, entry);
        put_sums(item, &outcome.sums);
        document_put(item, "sites", outcome.sites);
        uint64_t waste = outcome.sums.transactions - outcome.sums.ideal;
        ranking_add(&ranking, selection, item, outcome.findings, (double)waste);
        add_sums(&total, &outcome.sums, 1);
        wasteful += waste > 0;
    }
    put_sums(document, &total);
    document_put_count(document, "wasteful_kernel_count", wasteful);
    ranking_finish(&ranking, selection, document);
    finish(&analysis);
    return document;
}
