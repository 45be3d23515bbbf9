#include "run/ingest_state.h"

bool take_timing(struct ingest *ingest, struct spool_record *record) {
    struct timing_record timing;
    if (!record_take(record, &timing, sizeof timing)) return false;
    run_execute(ingest->run, "INSERT OR IGNORE INTO timings VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                "iippiippii", ingest->process, timing.launch, timing.start, timing.end,
                (uint64_t)timing.device, (uint64_t)timing.stream, (uint64_t)timing.graph,
                (uint64_t)timing.registers, (uint64_t)timing.shared_bytes,
                (uint64_t)timing.local_bytes);
    return true;
}

bool take_copy(struct ingest *ingest, struct spool_record *record) {
    struct copy_record copy;
    const char *strings[2];
    if (!record_take(record, &copy, sizeof copy) || !take_strings(record, strings, 2)) return false;
    run_execute(ingest->run, "INSERT INTO copies VALUES(?, ?, ?, ?, ?, ?, ?, ?)", "ippiitit",
                ingest->process, copy.start, copy.end, (uint64_t)copy.device, (uint64_t)copy.stream,
                strings[0], copy.bytes, strings[1]);
    return true;
}

bool take_span(struct ingest *ingest, struct spool_record *record) {
    struct span_record span;
    const char *name;
    if (!record_take(record, &span, sizeof span) || !take_strings(record, &name, 1)) return false;
    run_execute(ingest->run, "INSERT INTO spans VALUES(?, ?, ?, ?, ?)", "ipiit", ingest->process,
                span.thread, span.start, span.end, name);
    return true;
}

// Gives the launch's number in the first run. False if that has no such launch.
static bool take_launch_number(struct ingest *ingest, struct spool_record *record,
                               uint64_t *number) {
    struct launch_key key;
    if (!record_take(record, &key, sizeof key)) return false;
    *number = key.number;
    if (!ingest->is_second_run) return true;
    struct rows *found = run_query(ingest->run,
                                   "SELECT number FROM launches"
                                   " WHERE process = ? AND kernel = ? AND kernel_number = ?",
                                   "iii", ingest->process, key.kernel, key.kernel_number);
    if (!rows_next(found)) return false;
    *number = row_count(found, 0);
    return true;
}

bool take_counters(struct ingest *ingest, struct spool_record *record) {
    uint64_t launch;
    const char *method, *name;
    if (!take_launch_number(ingest, record, &launch)) return ingest->is_second_run;
    if (!take_strings(record, &method, 1)) return false;
    for (double value; record_take(record, &value, sizeof value) && take_strings(record, &name, 1);)
        run_execute(ingest->run, "INSERT OR IGNORE INTO counters VALUES(?, ?, ?, ?, ?)", "iitrt",
                    ingest->process, launch, name, value, method);
    return record->next == record->end;
}

bool take_instruction(struct ingest *ingest, struct spool_record *record) {
    struct instruction_record instruction;
    const char *function;
    if (!record_take(record, &instruction, sizeof instruction) ||
        !take_strings(record, &function, 1))
        return false;
    struct source_line source = {.file = ""};
    ingest_locate(ingest, instruction.code, function, instruction.offset, &source);
    run_execute(ingest->run,
                "INSERT OR IGNORE INTO instructions VALUES(?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
                "iiptitp", instruction.id, instruction.kernel, instruction.code, function,
                instruction.offset, source.file, (uint64_t)source.line);
    return true;
}

bool take_stalls(struct ingest *ingest, struct spool_record *record) {
    uint64_t launch;
    const char *reason;
    if (!take_launch_number(ingest, record, &launch)) return ingest->is_second_run;
    for (struct stall_record stall;
         record_take(record, &stall, sizeof stall) && take_strings(record, &reason, 1);)
        run_execute(ingest->run,
                    "INSERT INTO stalls VALUES(?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                    " samples = samples + excluded.samples, cycles = cycles + excluded.cycles",
                    "iiitii", ingest->process, launch, stall.instruction, reason, stall.samples,
                    stall.cycles);
    return record->next == record->end;
}

bool take_executions(struct ingest *ingest, struct spool_record *record) {
    uint64_t launch;
    if (!take_launch_number(ingest, record, &launch)) return ingest->is_second_run;
    for (struct execution_record count; record_take(record, &count, sizeof count);)
        run_execute(ingest->run, "INSERT OR IGNORE INTO executions VALUES(?, ?, ?, ?, ?)", "iiiii",
                    ingest->process, launch, count.instruction, count.waves, count.lanes);
    return record->next == record->end;
}
