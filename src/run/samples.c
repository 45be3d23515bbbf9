#include "run/samples.h"

static bool store(struct run *run, const struct sample_entry *entry) {
    const uint64_t *number = entry->numbers;
    const char *const *string = entry->strings;
    switch (entry->type) {
    case ENTRY_FUNCTION:
        run_execute(run, "INSERT OR REPLACE INTO cpu_functions VALUES(?, ?, ?, ?, ?, ?)", "ittttp",
                    number[0], string[0], string[1], string[2], string[3], number[1]);
        return true;
    case ENTRY_FRAME:
        run_execute(run, "INSERT OR REPLACE INTO cpu_frames VALUES(?, ?, ?, ?, ?)", "iiitp",
                    number[0], number[1], number[2], string[0], number[3]);
        return true;
    case ENTRY_STACK:
        run_execute(run, "INSERT OR REPLACE INTO cpu_stacks VALUES(?, ?, ?, ?)", "ipii", number[0],
                    number[1], number[2], number[3]);
        return true;
    case ENTRY_EVENTS:
        run_execute(run, "INSERT OR REPLACE INTO cpu_events VALUES(?, ?, ?, ?)", "itii", number[0],
                    string[0], number[1], number[2]);
        return true;
    case ENTRY_THREAD:
        run_execute(run,
                    "INSERT INTO cpu_threads VALUES(?, ?, ?, ?, ?, NULL, NULL)"
                    " ON CONFLICT(id) DO UPDATE SET samples = excluded.samples",
                    "ippti", number[0], number[1], number[2], string[0], number[3]);
        return true;
    case ENTRY_RANK:
        run_execute(run, "UPDATE cpu_threads SET rank = ?2, rank_count = ?3 WHERE id = ?1", "iii",
                    number[0], number[1], number[2]);
        return true;
    case ENTRY_COUNTER:
        run_execute(
            run,
            "INSERT OR REPLACE INTO cpu_counters VALUES(?1, CASE WHEN ?3 IS NULL THEN ?2 END,"
            " ?3)",
            "tit", string[0], number[0], string[1]);
        return true;
    case ENTRY_FACT:
        run_execute(run, "INSERT OR REPLACE INTO facts VALUES(?, ?)", "ti", string[0], number[0]);
        return true;
    case ENTRY_NOTE: run_add_note(run, string[0], 0, string[1]); return true;
    default: return false;
    }
}

bool samples_take(struct run *run, struct spool_record *record) {
    while (record->next < record->end) {
        struct sample_entry entry;
        if (!record_take(record, &entry, offsetof(struct sample_entry, strings))) return false;
        for (int at = 0; at < ENTRY_FIELDS; at++)
            if (!(entry.strings[at] = record_take_string(record))) return false;
        if (!store(run, &entry)) return false;
    }
    return true;
}
