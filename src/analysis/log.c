#include "analysis/log.h"

void log_open(struct log *log, const struct selection *selection) {
    *log = (struct log){.selection = selection};
    places_read(&log->places, selection->run, &log->arena);
}

bool log_next_launch(struct log *log) {
    if (!selection_next_launch(log->selection, &log->launch)) return false;
    log->chunks = run_query(
        log->selection->run,
        "SELECT requests, chunk FROM request_log WHERE process = ? AND launch = ? ORDER BY rowid",
        "ii", log->launch.process, log->launch.number);
    log->left_in_chunk = 0;
    log->next = log->end = NULL;
    return true;
}

static bool refuse(struct log *log) {
    run_mark_damaged(log->selection->run, "its log of addresses cannot be read");
    log->left_in_chunk = 0;
    log->next = log->end;
    return false;
}

bool log_next_request(struct log *log) {
    while (!log->left_in_chunk) {
        if (log->next != log->end) return refuse(log);
        if (!rows_next(log->chunks)) return false;
        size_t size;
        log->left_in_chunk = row_count(log->chunks, 0);
        log->next = row_bytes(log->chunks, 1, &size);
        log->end = log->next ? log->next + size : NULL;
        log->coder = (struct request_coder){0};
    }
    log->left_in_chunk--;
    return (request_decode(&log->coder, &log->next, log->end, &log->request) &&
            log->request.lane_mask && (log->place = map_get(&log->places, log->request.site))) ||
           refuse(log);
}

void log_close(struct log *log) {
    map_free(&log->places);
    arena_release(&log->arena);
}
