#include <endian.h>

#include "base/array.h"
#include "model/cost.h"
#include "run/ingest_state.h"

bool take_site(struct ingest *ingest, struct spool_record *record) {
    struct site_record site;
    const char *strings[2];
    if (!record_take(record, &site, sizeof site) || site.kind.space >= SPACE_COUNT ||
        site.kind.access >= ACCESS_COUNT || site.kind.operation >= OPERATION_COUNT ||
        !take_strings(record, strings, COUNT_OF(strings)))
        return false;
    const char *function = strings[1];
    struct source_line source = {.file = strings[0], .line = site.line, .column = site.column};
    ingest_locate(ingest, site.code, function, site.offset, &source);
    run_execute(ingest->run, "INSERT OR IGNORE INTO sites VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                "iitpptitttp", site.id, site.kernel, source.file, (uint64_t)source.line,
                (uint64_t)source.column, function, (uint64_t)site.offset,
                space_name(site.kind.space), access_name(site.kind.access),
                operation_name(site.kind.operation), (uint64_t)site.kind.bytes);
    return true;
}

bool take_tally(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally;
    if (!record_take(record, &tally, sizeof tally)) return false;
    while (record->next < record->end) {
        struct site_count count;
        struct pattern *worst = &count.worst;
        if (!record_take(record, &count, offsetof(struct site_count, worst.addresses)) ||
            (worst->lane_mask && !record_take(record, worst->addresses, sizeof worst->addresses)))
            return false;
        uint32_t active[MAX_LANES];
        size_t lanes = 0;
        EACH_LANE (lane, worst->lane_mask) active[lanes++] = htole32(worst->addresses[lane]);
        run_execute(ingest->run, "INSERT OR IGNORE INTO counts VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                    "iiiiippb", tally, count.site, count.requests, count.transactions, count.ideal,
                    (uint64_t)worst->waste, worst->lane_mask, lanes ? active : NULL,
                    lanes * sizeof *active);
    }
    return true;
}

bool take_allocation(struct ingest *ingest, struct spool_record *record) {
    struct allocation_record allocation;
    const char *strings[2];
    if (!record_take(record, &allocation, sizeof allocation) || !take_strings(record, strings, 2))
        return false;
    run_execute(ingest->run, "INSERT OR IGNORE INTO allocations VALUES(?, ?, ?, ?, ?, ?, ?)",
                "iiiiitt", allocation.id, ingest->process, allocation.number, allocation.base,
                allocation.size, strings[0], strings[1]);
    return true;
}

bool take_pages(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally = 0;
    record_take(record, &tally, sizeof tally);
    for (struct page_count page; record_take(record, &page, sizeof page);)
        run_execute(ingest->run, "INSERT OR IGNORE INTO pages VALUES(?, ?, ?, ?, ?)", "iiiii",
                    tally, page.allocation, page.page, page.reads, page.writes);
    return record->next == record->end;
}

bool take_block(struct ingest *ingest, struct spool_record *record) {
    struct block_record block;
    const char *strings[3];
    if (!record_take(record, &block, sizeof block) || !take_strings(record, strings, 3))
        return false;
    ingest_locate(ingest, 0, NULL, 0, &(struct source_line){.file = strings[1]});
    run_execute(ingest->run, "INSERT OR IGNORE INTO blocks VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
                "iititppti", block.id, block.kernel, strings[0], (uint64_t)block.number, strings[1],
                (uint64_t)block.first_line, (uint64_t)block.last_line, strings[2],
                (uint64_t)block.flops);
    return true;
}

bool take_block_counts(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally = 0;
    record_take(record, &tally, sizeof tally);
    for (struct block_count count; record_take(record, &count, sizeof count);)
        if (count.block)
            run_execute(ingest->run, "INSERT OR IGNORE INTO block_counts VALUES(?, ?, ?, ?, ?)",
                        "iiiip", tally, count.block, count.executions, count.lanes, count.cycles);
    return record->next == record->end;
}

bool take_placements(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally = 0;
    record_take(record, &tally, sizeof tally);
    for (struct placement place; record_take(record, &place, sizeof place);)
        run_execute(ingest->run, "INSERT OR IGNORE INTO placements VALUES(?, ?, ?, ?)", "iipi",
                    tally, place.unit, place.thread_blocks, place.waves);
    return record->next == record->end;
}

bool take_log(struct ingest *ingest, struct spool_record *record) {
    struct log_record log;
    if (!record_take(record, &log, sizeof log)) return false;
    run_execute(ingest->run, "INSERT INTO request_log VALUES(?, ?, ?, ?)", "iiib", ingest->process,
                log.launch, log.count, record->next, (size_t)(record->end - record->next));
    return true;
}
