// What the files that take in a spool share.
#ifndef KERNHONE_RUN_INGEST_STATE_H
#define KERNHONE_RUN_INGEST_STATE_H

#include "base/map.h"
#include "run/ingest.h"
#include "run/line_table.h"
#include "run/spool.h"

struct ingest {
    struct run *run;
    const char *folder;
    const char *program_folder; // where relative paths start
    bool is_second_run;
    uint64_t process;
    struct map line_tables; // by the id of their code
    struct map sources;     // hashes of the paths already seen
    struct arena arena;
};

// Each takes one type of record, and gives false if the record is not whole.
typedef bool taker(struct ingest *ingest, struct spool_record *record);

// In ingest_counts.c: what launches share through tallies, and the log.
taker take_site, take_tally, take_allocation, take_pages, take_block, take_block_counts,
    take_placements, take_log;
// In ingest_timeline.c: what belongs to single launches.
taker take_timing, take_copy, take_span, take_counters, take_instruction, take_stalls,
    take_executions;

bool take_strings(struct spool_record *record, const char **strings, size_t count);

// Completes `source` from the line table of the saved `code`, if that is not 0, and keeps its file.
void ingest_locate(struct ingest *ingest, uint64_t code, const char *function, uint64_t offset,
                   struct source_line *source);

#endif
