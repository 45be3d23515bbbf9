// Reads the log of addresses in order, with one chunk of it in memory at a time:
//
//     while (log_next_launch(&log))
//         while (log_next_request(&log)) ...
#ifndef KERNHONE_ANALYSIS_LOG_H
#define KERNHONE_ANALYSIS_LOG_H

#include "analysis/places.h"
#include "analysis/selection.h"
#include "run/request_log.h"

struct log {
    struct run_launch launch;
    struct logged_request request;
    const struct place *place; // the request's; it lives until log_close

    const struct selection *selection;
    struct arena arena;
    struct map places;
    struct rows *chunks;
    const unsigned char *next, *end;
    uint64_t left_in_chunk;
    struct request_coder coder;
};

// Failures end the loops, and are left in the run.
void log_open(struct log *log, const struct selection *selection);
bool log_next_launch(struct log *log);
bool log_next_request(struct log *log);
void log_close(struct log *log);

#endif
