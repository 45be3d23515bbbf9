// The recorder's results: sites and basic blocks, each launch's tally of them, and logged requests.
#include "base/hash.h"
#include "collect/recorder_state.h"
#include "run/request_log.h"

uint64_t recorder_site(struct recorder *recorder, const struct launch *launch,
                       const struct site *site) {
    if (!recorder || (!site->code && !recorder_wants_line(recorder, site->file, site->line)))
        return 0;
    struct site_record record = {
        .kernel = launch->record.kernel,
        .code = site->code,
        .line = site->line,
        .column = site->column,
        .offset = site->offset,
        .kind = site->kind,
    };
    record.id =
        hash_string(hash_string(hash_bytes(0, &record, sizeof record), site->file), site->function);
    recorder_define(recorder, RECORD_SITE, record.id, &record, sizeof record,
                    STRINGS(or_empty(site->file), or_empty(site->function)));
    return record.id;
}

static bool wants_any_line(struct recorder *recorder, const struct basic_block *block) {
    bool wanted = false;
    for (uint64_t line = block->first_line; !wanted && line <= block->last_line; line++)
        wanted = recorder_wants_line(recorder, block->file, (uint32_t)line);
    return wanted;
}

uint64_t recorder_block(struct recorder *recorder, const struct launch *launch,
                        const struct basic_block *block) {
    if (!recorder || !wants_any_line(recorder, block)) return 0;
    struct block_record record = {
        .kernel = launch->record.kernel,
        .number = block->number,
        .first_line = block->first_line,
        .last_line = block->last_line,
        .flops = block->flops,
    };
    const char *const *strings =
        STRINGS(or_empty(block->function), or_empty(block->file), or_empty(block->opcodes));
    uint64_t id = hash_bytes(RECORD_BLOCK, &record, sizeof record);
    for (const char *const *string = strings; *string; string++) id = hash_string(id, *string);
    record.id = id;
    recorder_define(recorder, RECORD_BLOCK, id, &record, sizeof record, strings);
    return id;
}

static int compare_counts(const void *left, const void *right) {
    const struct site_count *a = left, *b = right;
    return COMPARE(a->site, b->site);
}

// The counts, and the shape of the worst request but not its place: the same work on another
// buffer is the same tally.
static uint64_t hash_count(uint64_t seed, const struct site_count *count) {
    seed = hash_bytes(seed, count, offsetof(struct site_count, worst));
    uint64_t lanes = count->worst.lane_mask, others = lanes & (lanes - 1);
    if (!others) return seed;
    uint32_t step = count->worst.addresses[__builtin_ctzll(others)] -
                    count->worst.addresses[__builtin_ctzll(lanes)];
    return hash_bytes(seed, &step, sizeof step);
}

// The parts of a tally whose items have one size.
struct part {
    enum record_type type;
    const void *items;
    size_t size;
};

static void write_part(struct recorder *recorder, enum record_type type) {
    struct text *scratch = &recorder->scratch;
    if (scratch->failed) spool_give_up(recorder_spool(recorder), ENOMEM);
    if (scratch->length > sizeof(uint64_t))
        spool_append(recorder_spool(recorder), type, scratch->bytes, scratch->length, NULL);
    scratch->length = sizeof(uint64_t);
}

static void write_tally(struct recorder *recorder, uint64_t id, const struct results *results,
                        const struct part *parts) {
    uint64_t *recent = &recorder->recent_tallies[id % RECENT_TALLIES];
    if (*recent == id) return;
    *recent = id;
    struct text *scratch = &recorder->scratch;
    text_clear(scratch);
    text_add_bytes(scratch, &id, sizeof id);
    for (size_t at = 0; at < results->site_count; at++)
        if (results->sites[at].site)
            text_add_bytes(scratch, &results->sites[at], site_count_size(&results->sites[at]));
    write_part(recorder, RECORD_TALLY);
    for (; parts->type; parts++) {
        if (parts->size) text_add_bytes(scratch, parts->items, parts->size);
        write_part(recorder, parts->type);
    }
}

void recorder_end_with(struct recorder *recorder, struct launch *launch,
                       const struct results *results) {
    if (!recorder) return;
    const struct part parts[] = {
        {RECORD_PAGES, results->pages, results->page_count * sizeof *results->pages},
        {RECORD_BLOCK_COUNTS, results->blocks, results->block_count * sizeof *results->blocks},
        {RECORD_PLACEMENTS, results->placements,
         results->placement_count * sizeof *results->placements},
        {0},
    };
    if (results->site_count > 1)
        qsort(results->sites, results->site_count, sizeof *results->sites, compare_counts);
    struct launch_record *record = &launch->record;
    record->tally = record->kernel;
    for (size_t at = 0; at < results->site_count; at++)
        if (results->sites[at].site) record->tally = hash_count(record->tally, &results->sites[at]);
    for (const struct part *part = parts; part->type; part++)
        if (part->size)
            record->tally = hash_bytes(record->tally + part->type, part->items, part->size);

    recorder_lock(recorder);
    write_tally(recorder, record->tally, results, parts);
    spool_append(recorder_spool(recorder), RECORD_LAUNCH, record, sizeof *record,
                 STRINGS(or_empty(launch->ranges)));
    recorder_close_launch(recorder, launch);
    recorder_unlock(recorder);
}

void recorder_end_launch(struct recorder *recorder, struct launch *launch,
                         struct site_count *counts, size_t count) {
    recorder_end_with(recorder, launch, &(struct results){.sites = counts, .site_count = count});
}

bool recorder_log_requests(struct recorder *recorder, const struct launch *launch,
                           const struct logged_request *requests, size_t count) {
    if (!recorder) return false;
    recorder_lock(recorder);
    uint64_t room = recorder->order.most_requests - recorder->logged_requests;
    struct log_record record = {.launch = launch->record.number};
    struct request_coder coder = {0};
    struct text *scratch = &recorder->scratch;
    text_clear(scratch);
    text_add_bytes(scratch, &record, sizeof record);
    for (size_t at = 0; at < count && record.count < room; at++) {
        if (!requests[at].site) continue;
        request_encode(&coder, &requests[at], scratch);
        record.count++;
    }
    if (scratch->failed) {
        spool_give_up(recorder_spool(recorder), ENOMEM);
    } else if (record.count) {
        *(struct log_record *)scratch->bytes = record;
        spool_append(recorder_spool(recorder), RECORD_LOG, scratch->bytes, scratch->length, NULL);
    }
    recorder->logged_requests += record.count;
    recorder_unlock(recorder);
    return record.count < room;
}
