#include "analysis/addresses.h"

#include <inttypes.h>

#include "cli/record.h"

static const struct option options[] = {
    {"--max-requests", "N", "log at most so many in each process; 10000000 by default", false},
    {0},
};

static int addresses(struct arguments *arguments, struct error *error) {
    struct order order = {.subject = SUBJECT_ADDRESSES, .most_requests = 10000000};
    if (!arguments_count(arguments, "--max-requests", 1, 1000000000000, &order.most_requests,
                         error))
        return STATUS_ERROR;
    char most[32];
    snprintf(most, sizeof most, "%" PRIu64, order.most_requests);
    return record_and_show(arguments, order, (struct fact[]){{MOST_REQUESTS_FACT, most}, {0}},
                           error);
}

const struct command command_addresses = {
    .name = "addresses",
    .summary = "Log every address of every request, for CSV, JSON lines or a handler of yours",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {options, handler_options, RECORD_OPTION_TABLES, counting_options},
    .run = addresses,
};
