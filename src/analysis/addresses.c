#include "analysis/addresses.h"

#include <string.h>

#include "analysis/findings.h"
#include "analysis/handlers.h"
#include "analysis/memory.h"
#include "analysis/overview.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/cost.h"

// The last request that a wave made at an instruction. A fixed table keeps memory bounded; where
// two share a slot a repeat may be missed, but none is invented.
enum { RECENT_SLOTS = 1 << 20 };

struct site_sums {
    const struct place *place;
    uint64_t requests, logged, lanes, lowest, highest;
    uint64_t repeats, repeated_transactions;
};

struct entry_sums {
    ARRAY(struct site_sums) sites;
    json_t *findings;
    uint64_t requests, logged, left_out;
};

struct analysis {
    const struct selection *selection;
    struct run *run;
    struct log log;
    struct sources sources;
    struct entry_sums *entries;
    struct map positions; // of each place in its entry's sites, from 1
    uint64_t *recent;
};

static struct site_sums *sums_of(struct analysis *analysis, const struct place *place) {
    size_t index = analysis->log.launch.entry->index;
    struct entry_sums *entry = &analysis->entries[index];
    uint64_t key = hash_bytes((uintptr_t)place, &index, sizeof index);
    size_t position = (size_t)map_get(&analysis->positions, key);
    if (position) return &entry->sites.items[position - 1];
    if (ARRAY_PUSH(&entry->sites, (struct site_sums){.place = place, .lowest = UINT64_MAX}) &&
        map_put(&analysis->positions, key, (void *)entry->sites.count))
        return &entry->sites.items[entry->sites.count - 1];
    run_mark_out_of_memory(analysis->run);
    return NULL;
}

// Gives how many requests the launch made.
static uint64_t add_counts(struct analysis *analysis) {
    uint64_t requests = 0;
    struct rows *rows =
        run_query(analysis->run, "SELECT site, requests FROM counts WHERE tally = ?", "i",
                  analysis->log.launch.tally);
    while (rows_next(rows)) {
        const struct place *place = map_get(&analysis->log.places, row_count(rows, 0));
        struct site_sums *site = place ? sums_of(analysis, place) : NULL;
        if (!place) run_mark_damaged(analysis->run, "a count has no site");
        if (site) site->requests += row_count(rows, 1);
        requests += row_count(rows, 1);
    }
    return requests;
}

// `addresses` is a hash of the request's.
static bool is_repeat(struct analysis *analysis, uint64_t addresses) {
    const struct log *log = &analysis->log;
    const struct logged_request *request = &log->request;
    const uint64_t who[] = {log->launch.process, log->launch.number, request->site,
                            request->wave,       request->block[0],  request->block[1],
                            request->block[2]};
    uint64_t wave = hash_bytes(0, who, sizeof who), *slot = &analysis->recent[wave % RECENT_SLOTS];
    bool repeats = *slot == (wave ^ addresses);
    *slot = wave ^ addresses;
    return repeats;
}

static void add_request(struct analysis *analysis) {
    const struct logged_request *request = &analysis->log.request;
    struct site_kind kind = analysis->log.place->kind;
    struct site_sums *site = sums_of(analysis, analysis->log.place);
    if (!site) return;
    uint64_t active[MAX_LANES], count = 0;
    EACH_LANE (lane, request->lane_mask) {
        uint64_t address = active[count++] = request->addresses[lane];
        if (address < site->lowest) site->lowest = address;
        if (address > site->highest) site->highest = address;
    }
    site->logged++;
    site->lanes += count;
    if (kind.space != SPACE_GLOBAL || kind.access == ACCESS_ATOMIC || !kind.bytes ||
        !is_repeat(analysis, hash_bytes(request->lane_mask, active, count * sizeof *active)))
        return;
    struct request costed = {kind.space, kind.access,        kind.operation,
                             kind.bytes, request->lane_mask, request->addresses};
    site->repeats++;
    site->repeated_transactions +=
        request_cost(analysis->log.launch.entry->kernel->arch, &costed).transactions;
}

static void add_launch(struct analysis *analysis, struct handlers *handlers) {
    struct log *log = &analysis->log;
    struct entry_sums *entry = &analysis->entries[log->launch.entry->index];
    struct rows *sum = run_query(
        analysis->run, "SELECT total(requests) FROM request_log WHERE process = ? AND launch = ?",
        "ii", log->launch.process, log->launch.number);
    uint64_t logged = rows_next(sum) ? row_count(sum, 0) : 0, requests = add_counts(analysis);
    uint64_t left_out = requests > logged ? requests - logged : 0;
    entry->requests += requests;
    entry->logged += logged;
    entry->left_out += left_out;
    handlers_begin_launch(handlers, log, left_out, entry->findings);
    while (log_next_request(log)) {
        add_request(analysis);
        handlers_request(handlers, log);
    }
    handlers_end_launch(handlers, log, left_out);
}

static uint64_t identify(const json_t *kernel) {
    const uint64_t numbers[] = {document_get_count(kernel, "process"),
                                document_get_count(kernel, "launch"),
                                document_get_count(kernel, "launches")};
    uint64_t hash = hash_string(0, document_get_text(kernel, "name"));
    return hash_bytes(hash_string(hash, document_get_text(kernel, "arch")), numbers,
                      sizeof numbers);
}

// The sites were counted as for `memory`, so its findings hold here too. Gives its document, and
// maps what `identify` gives for each kernel to the array of that kernel's findings.
static json_t *find_waste(const struct selection *selection, struct map *findings) {
    struct question question = *selection->question;
    struct selection uncut = *selection;
    question.top = 0;
    uncut.question = &question;
    json_t *document = analyse_memory(&uncut), *kernels = json_object_get(document, "kernels");
    DOCUMENT_EACH (finding, document, "findings") {
        json_t *kernel = json_array_get(kernels, document_get_count(finding, "kernel_index"));
        json_t *own = json_object_get(kernel, "findings");
        if (!own && (!(own = document_put(kernel, "findings", json_array())) ||
                     !map_put(findings, identify(kernel), own)))
            run_mark_out_of_memory(selection->run);
        document_append(own, json_incref((json_t *)finding));
    }
    return document;
}

static json_t *describe_repeats(struct analysis *analysis, const struct site_sums *site) {
    const struct place *place = site->place;
    bool loads = place->kind.access == ACCESS_LOAD;
    json_t *finding = finding_format(
        &(struct finding){
            .kind = "repeated-access",
            .file = place->file,
            .line = place->line,
            .cost = json_integer((json_int_t)site->repeated_transactions),
            .unit = "wasted transactions",
            .advice = loads ? "unless it waits for another thread, load the value once before the "
                              "loop, or mark the pointers __restrict__ so that the compiler may"
                            : "keep the value in a variable and store it once after the loop, or "
                              "mark the pointers __restrict__ so that the compiler may",
        },
        "repeated global %s: %s of %s logged requests have the same addresses as that wave's last "
        "one here",
        access_name(place->kind.access), GROUPED(site->repeats), GROUPED(site->logged));
    json_object_update_missing_new(finding, place_describe(place));
    document_put_text(finding, "source",
                      sources_line(&analysis->sources, place->file, place->line));
    return finding;
}

static json_t *describe_site(const struct site_sums *site) {
    json_t *item = place_describe(site->place);
    document_put_count(item, "requests", site->requests);
    document_put_count(item, "logged", site->logged);
    document_put_count(item, "logged_lanes", site->lanes);
    document_put(item, "lowest_address",
                 site->logged ? json_integer((json_int_t)site->lowest) : json_null());
    document_put(item, "highest_address",
                 site->logged ? json_integer((json_int_t)site->highest) : json_null());
    return item;
}

static void put_sums(json_t *item, const struct entry_sums *sums) {
    document_put_count(item, "requests", sums->requests);
    document_put_count(item, "logged", sums->logged);
    document_put_count(item, "left_out", sums->left_out);
}

static int in_source_order(const void *left, const void *right) {
    return place_compare(((const struct site_sums *)left)->place,
                         ((const struct site_sums *)right)->place);
}

static void put_entries(json_t *document, struct analysis *analysis) {
    const struct selection *selection = analysis->selection;
    struct map waste = {0};
    json_t *memory = find_waste(selection, &waste);
    struct ranking ranking = {0};
    struct entry_sums total = {0};
    ARRAY_EACH (entry, &selection->entries) {
        struct entry_sums *sums = &analysis->entries[(*entry)->index];
        json_t *item = counted_entry_describe(selection, *entry);
        json_array_extend(sums->findings, map_get(&waste, identify(item)));
        put_sums(item, sums);
        json_t *sites = document_put(item, "sites", json_array());
        ARRAY_SORT(&sums->sites, in_source_order);
        ARRAY_EACH (site, &sums->sites) {
            document_append(sites, describe_site(site));
            if (site->repeats && 2 * site->repeats >= site->logged)
                document_append(sums->findings, describe_repeats(analysis, site));
        }
        ranking_add(&ranking, selection, item, sums->findings, (double)sums->requests);
        ARRAY_FREE(&sums->sites);
        total.requests += sums->requests;
        total.logged += sums->logged;
        total.left_out += sums->left_out;
    }
    put_sums(document, &total);
    ranking_finish(&ranking, selection, document);
    map_free(&waste);
    json_decref(memory);
}

static void put_losses(json_t *document, struct run *run) {
    const char *fact = run_fact(run, MOST_REQUESTS_FACT);
    uint64_t limit = fact ? strtoull(fact, NULL, 10) : 0;
    uint64_t left_out = document_get_count(document, "left_out");
    document_put(document, "max_requests", fact ? json_integer((json_int_t)limit) : json_null());
    struct text reason = {0};
    struct rows *rows = run_query(
        run, "SELECT max(n) FROM (SELECT total(requests) AS n FROM request_log GROUP BY process)",
        "");
    if (left_out) {
        text_format(&reason, "the log leaves out %s of %s requests", GROUPED(left_out),
                    GROUPED(document_get_count(document, "requests")));
        if (fact && rows_next(rows) && row_count(rows, 0) >= limit)
            text_format(&reason,
                        ", since a process may log %s. Raise --max-requests, or give a filter",
                        GROUPED(limit));
        overview_add_loss(document, text_string(&reason));
    }
    // Under `--launches random`, such requests are from launches that were not drawn in the end.
    const char *launches = run_fact(run, filter_names[FILTER_LAUNCHES].option);
    rows =
        run_query(run,
                  "SELECT total(requests) FROM request_log WHERE NOT EXISTS (SELECT 1 FROM launches"
                  " WHERE launches.process = request_log.process AND number = launch)",
                  "");
    if (!(launches && strcmp(launches, "random") == 0) && rows_next(rows) && row_count(rows, 0)) {
        text_clear(&reason);
        text_format(&reason, "the log leaves out %s request%s of launches that did not end",
                    GROUPED(row_count(rows, 0)), plural(row_count(rows, 0)));
        overview_add_loss(document, text_string(&reason));
    }
    text_free(&reason);
}

json_t *analyse_addresses(const struct selection *selection) {
    struct analysis analysis = {
        .selection = selection,
        .run = selection->run,
        .sources.run = selection->run,
        .entries = calloc(selection->entries.count + 1, sizeof *analysis.entries),
        .recent = calloc(RECENT_SLOTS, sizeof *analysis.recent),
    };
    json_t *document = overview_document(selection, "addresses");
    if (analysis.entries && analysis.recent) {
        struct handlers none = {0}, *handlers = selection->question->handlers;
        if (!handlers) handlers = &none;
        for (size_t at = 0; at < selection->entries.count; at++)
            analysis.entries[at].findings = json_array();
        log_open(&analysis.log, selection);
        handlers_begin(handlers, analysis.run);
        while (log_next_launch(&analysis.log)) add_launch(&analysis, handlers);
        document_put(document, "handlers", handlers_finish(handlers));
        put_entries(document, &analysis);
        put_losses(document, analysis.run);
        log_close(&analysis.log);
    } else {
        run_mark_out_of_memory(analysis.run);
    }
    free(analysis.entries);
    free(analysis.recent);
    map_free(&analysis.positions);
    sources_free(&analysis.sources);
    return document;
}
