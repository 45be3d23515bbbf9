// Which launches the user asked for. The command parses the options to check them and to filter
// saved runs; a collector parses the same words again, from its environment.
#ifndef KERNHONE_COLLECT_FILTER_H
#define KERNHONE_COLLECT_FILTER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "collect/scope.h"
#include "run/device.h"

// The options as typed. NULL where one was not given.
enum filter_option {
    FILTER_KERNEL,
    FILTER_LAUNCHES,
    FILTER_RANGE,
    FILTER_START_PAUSED,
    FILTER_X,
    FILTER_Y,
    FILTER_Z,
    FILTER_SCOPE,
    FILTER_LIBRARIES, // as libraries.h has them
    FILTER_OPTION_COUNT
};

struct filter_words {
    const char *of[FILTER_OPTION_COUNT];
};

// Each option, and the environment variable that carries it. An empty one counts as not given.
extern const struct filter_name {
    const char *option, *variable;
} filter_names[FILTER_OPTION_COUNT];
struct filter_words filter_words_from_environment(void);

struct filter {
    struct pcre2_real_code_8 *kernel;
    uint64_t first_launch, end_launch;
    bool random_launch, picks_blocks;
    struct block_filter blocks;
    struct scope scope;
};

// A wrong word is a usage error, with a caret under the fault.
bool filter_parse(struct filter *filter, const struct filter_words *words, struct error *error);
void filter_free(struct filter *filter);

// `name` is demangled.
bool filter_wants_kernel(const struct filter *filter, const char *name);

// `number` counts the kernel's launches from 0. For `random`, the number of launches is not known
// in advance, so this is a reservoir: it wants about ln(n) of n launches, and the last one that it
// wanted is a uniform choice, the same in every run.
bool filter_wants_launch(const struct filter *filter, const char *name, uint64_t number);

#endif
