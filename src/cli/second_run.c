#include "cli/second_run.h"

#include <inttypes.h>

#include "base/rank.h"
#include "base/text.h"

enum { LONGEST_UNASKED = 60, MOST_LACKING = 4000 };

const struct option replay_options[] = {
    {"--replay", "WHEN",
     "whether to run the program or its kernels again, for what one run cannot measure: auto (if "
     "it "
     "took under a minute), never or always",
     false},
    {0},
};

bool replay_read(const struct arguments *arguments, enum replay *replay, struct error *error) {
    static const char *const choices[] = {"auto", "never", "always", NULL};
    // One rank cannot run again without the others.
    int choice = rank_own().count ? REPLAY_NEVER : REPLAY_AUTO;
    bool known = arguments_choice(arguments, "--replay", choices, &choice, error);
    *replay = choice;
    return known;
}

// Launches of a kind of which none has all its counters. NULL if there are none.
static const char *find_lacking(struct run *run, struct arena *arena) {
    struct text ids = {0};
    struct rows *kind = run_query(
        run,
        "SELECT kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z FROM launches"
        " WHERE NOT EXISTS (SELECT 1 FROM timings WHERE start) GROUP BY 1, 2, 3, 4, 5, 6, 7"
        " HAVING NOT max(EXISTS (SELECT 1 FROM counters"
        "  WHERE counters.process = launches.process AND launch = number AND method != "
        "'first-pass')) LIMIT ?",
        "i", (uint64_t)MOST_LACKING);
    while (rows_next(kind)) {
        uint32_t shape[6];
        for (int at = 0; at < 6; at++) shape[at] = (uint32_t)row_count(kind, 1 + at);
        text_format(&ids, "%016" PRIx64 ",", likeness_id(row_count(kind, 0), shape, shape + 3));
    }
    const char *lacking = ids.length ? arena_string(arena, text_string(&ids)) : NULL;
    text_free(&ids);
    return lacking;
}

bool second_run_is_needed(struct run *run, enum replay replay, double seconds, struct order *order,
                          struct arena *arena) {
    if (!rows_next(
            run_query(run, "SELECT 1 FROM processes, launches WHERE collector = 'cupti'", "")))
        return false;
    if (order->cold_caches) {
        run_add_note(run, NOTE_REMARK, 0,
                     "the L2 cache was emptied before each launch, and no kernel was replayed");
        return false;
    }
    const char *what = NULL;
    if (order->subject == SUBJECT_METRICS && !order->replay &&
        (order->lacking = find_lacking(run, arena))) {
        what = "the counters of kernels that were launched too seldom to give them all";
        order->replay = true;
    } else if (order->subject == SUBJECT_LINES) {
        what = "the counts of executions";
        order->subject = SUBJECT_BLOCKS;
    } else if (order->subject == SUBJECT_BLOCKS) {
        what = "the shares of time";
        order->subject = SUBJECT_LINES;
    }
    if (!what) return false;
    bool is_whole = !rows_next(
        run_query(run, "SELECT 1 FROM notes WHERE kind IN (?, ?)", "tt", NOTE_PARTIAL, NOTE_FAULT));
    bool runs = is_whole &&
                (replay == REPLAY_ALWAYS || (replay == REPLAY_AUTO && seconds < LONGEST_UNASKED));
    const char *remark =
        arena_format(arena,
                     runs       ? "the program was run a second time, for %s"
                     : is_whole ? "%s need a replay: give --replay always"
                                : "%s need a second run, which a partial one does not get",
                     what);
    if (remark) run_add_note(run, NOTE_REMARK, 0, remark);
    return runs;
}
