#include "run/merge.h"

#include "base/array.h"

#define MOVE(table, columns)                                                                       \
    "INSERT OR IGNORE INTO main." #table " SELECT " columns " FROM other." #table
#define COPY(table) MOVE(table, "*")

// Their ids are hashes of their contents, so what two runs share is kept once.
static const char *const shared_tables[] = {
    COPY(kernels) " ORDER BY rowid",
    COPY(notes) " ORDER BY rowid",
    COPY(sites),
    COPY(counts),
    COPY(pages),
    COPY(blocks),
    COPY(block_counts),
    COPY(placements),
    COPY(instructions),
    COPY(sources),
};

// The parameter is the count of the processes that are there already.
static const char *const process_tables[] = {
    MOVE(launches, "process + ?1, number, kernel, kernel_number, tally, grid_x, grid_y, grid_z, "
                   "block_x, block_y, block_z, ranges"),
    MOVE(allocations, "id, process + ?1, number, address, size, kind, name"),
    MOVE(request_log, "process + ?1, launch, requests, chunk"),
    MOVE(timings, "process + ?1, launch, start, end, device, stream, graph, registers, "
                  "shared_bytes, local_bytes"),
    MOVE(copies, "process + ?1, start, end, device, stream, kind, bytes, ranges"),
    MOVE(spans, "process + ?1, thread, start, end, name"),
    MOVE(counters, "process + ?1, launch, name, value, method"),
    MOVE(device_facts, "process + ?1, name, value"),
    MOVE(stalls, "process + ?1, launch, instruction, reason, samples, cycles"),
    MOVE(executions, "process + ?1, launch, instruction, waves, lanes"),
};

#define SUMMED_FACTS "'lost_samples', 'cpu_nanoseconds', 'system_nanoseconds'"
#define LARGEST_FACTS "'program_exit', 'wall_nanoseconds'"
#define OWN_FACTS                                                                                  \
    "'id', 'rank', 'started', 'host', 'folder', 'program', 'build_line', 'kernhone_version', "     \
    "'kernel_sampled'"
#define SETTINGS(schema)                                                                           \
    "SELECT * FROM " schema ".facts WHERE name NOT IN (" SUMMED_FACTS "," LARGEST_FACTS            \
    "," OWN_FACTS ")"
#define RANKS(schema)                                                                              \
    "SELECT rank FROM " schema ".processes WHERE rank NOT NULL UNION SELECT rank FROM " schema     \
    ".cpu_threads WHERE rank NOT NULL"

static uint64_t number_from(struct rows *rows) {
    return rows_next(rows) ? row_count(rows, 0) : 0;
}

static bool check(struct run *whole, const struct run *part, struct error *error) {
    struct rows *rows = run_query(whole,
                                  "SELECT name FROM (" SETTINGS("main") " UNION ALL " SETTINGS(
                                      "other") ") GROUP BY name, value"
                                               " HAVING count(*) = 1 ORDER BY name != 'command'",
                                  "");
    if (rows_next(rows))
        return FAIL_USAGE(error, "%s was not recorded as the runs before it were: its %s differs",
                          run_path(part), row_text(rows, 0));
    rows = run_query(
        whole, "SELECT * FROM (" RANKS("main") ") INTERSECT SELECT * FROM (" RANKS("other") ")",
        "");
    return !rows_next(rows) ||
           FAIL_USAGE(error,
                      "%s holds rank %s, as a run before it does. Merge the runs of one job, "
                      "or use --compare",
                      run_path(part), row_text(rows, 0));
}

static void merge_facts(struct run *whole, bool is_first) {
    if (is_first) {
        run_execute(whole, COPY(facts) " WHERE name NOT IN ('id', 'rank', 'host')", "");
        return;
    }
    // A fact that one of them lacks is not known of the whole.
    run_execute(whole,
                "DELETE FROM main.facts WHERE name IN (" SUMMED_FACTS "," LARGEST_FACTS ")"
                " AND name NOT IN (SELECT name FROM other.facts)",
                "");
    run_execute(whole,
                "UPDATE main.facts AS ours SET value = iif(ours.name IN (" SUMMED_FACTS "),"
                " ours.value + theirs.value, max(0 + ours.value, 0 + theirs.value))"
                " FROM other.facts AS theirs WHERE theirs.name = ours.name"
                " AND ours.name IN (" SUMMED_FACTS "," LARGEST_FACTS ")",
                "");
}

// These ids are counted in each run, so functions are matched by what they are.
static void merge_samples(struct run *whole) {
    uint64_t places = number_from(run_query(whole, "SELECT max(place) FROM main.cpu_frames", ""));
    uint64_t stacks = number_from(run_query(whole, "SELECT max(id) FROM main.cpu_stacks", ""));
    run_execute(whole, "CREATE INDEX IF NOT EXISTS main.functions_by_name ON cpu_functions(name)",
                "");
    run_execute(whole,
                "INSERT INTO main.cpu_functions(kind, name, object, file, line)"
                " SELECT kind, name, object, file, line FROM other.cpu_functions EXCEPT"
                " SELECT kind, name, object, file, line FROM main.cpu_functions",
                "");
    run_execute(
        whole,
        "INSERT INTO main.cpu_frames SELECT place + ?, depth, ours.id, frame.file, frame.line"
        " FROM other.cpu_frames AS frame JOIN other.cpu_functions AS theirs ON theirs.id = function"
        " JOIN main.cpu_functions AS ours ON ours.name = theirs.name AND"
        " (ours.kind, ours.object, ours.file, ours.line) IS (theirs.kind, theirs.object, "
        "theirs.file, theirs.line)",
        "i", places);
    run_execute(whole, MOVE(cpu_stacks, "id + ?1, caller + ?1, place + ?2, samples"), "ii", stacks,
                places);
    run_execute(whole, MOVE(cpu_events, "place + ?, counter, samples, events"), "i", places);
    run_execute(whole,
                "INSERT INTO main.cpu_counters SELECT * FROM other.cpu_counters WHERE true"
                " ON CONFLICT(name) DO UPDATE SET total = total + excluded.total,"
                " reason = ifnull(reason, excluded.reason)",
                "");
}

bool run_merge(struct run *whole, const struct run *part, size_t number, size_t count,
               struct error *error) {
    run_attach(whole, part);
    if (number && !check(whole, part, error)) return false;
    merge_facts(whole, !number);
    uint64_t known = number_from(run_query(whole, "SELECT max(id) + 1 FROM main.processes", ""));
    for (size_t at = 0; at < COUNT_OF(shared_tables); at++)
        run_execute(whole, shared_tables[at], "");
    for (size_t at = 0; at < COUNT_OF(process_tables); at++)
        run_execute(whole, process_tables[at], "i", known);
    merge_samples(whole);

    uint64_t stand_in = rows_next(run_query(whole, RANKS("other"), "")) ? 0 : count;
    run_execute(whole,
                MOVE(processes, "id + ?3, process_id, program, collector, host, iif(?2, ?1, rank), "
                                "ifnull(?2, rank_count)"),
                "ipi", (uint64_t)number, stand_in, known);
    run_execute(whole,
                MOVE(cpu_threads, "NULL, process_id, thread_id, name, samples, iif(?2, ?1, rank), "
                                  "ifnull(?2, rank_count)"),
                "ip", (uint64_t)number, stand_in);
    if (stand_in)
        run_add_note(whole, NOTE_REMARK, 0,
                     "runs that no launcher started count as one rank each, in the order given. "
                     "--compare shows what changed between two");
    return run_check(whole, error) ||
           FAIL(error, "cannot merge %s: %s", run_path(part), error->message);
}
