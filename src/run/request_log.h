// Logged requests as a run file stores them, in chunks. docs/run-file.md gives the encoding.
#ifndef KERNHONE_RUN_REQUEST_LOG_H
#define KERNHONE_RUN_REQUEST_LOG_H

#include "base/text.h"
#include "run/records.h"

// What a request is stored against: the one before it. Zero it at the start of each chunk.
struct request_coder {
    uint64_t time, address;
};

void request_encode(struct request_coder *coder, const struct logged_request *request,
                    struct text *chunk);

// Takes one request from the bytes at `*next`. False if they do not hold one.
bool request_decode(struct request_coder *coder, const unsigned char **next,
                    const unsigned char *end, struct logged_request *request);

#endif
