// Some of an NVIDIA GPU's measurements exclude each other within one run of a program: samples and
// counts of instructions, or counters that need more passes than a kernel had launches. The program
// is then run once more, with no input and its output thrown away, for what is lacking.
#ifndef KERNHONE_CLI_SECOND_RUN_H
#define KERNHONE_CLI_SECOND_RUN_H

#include "cli/arguments.h"
#include "collect/order.h"
#include "run/run.h"

extern const struct option replay_options[];

enum replay { REPLAY_AUTO, REPLAY_NEVER, REPLAY_ALWAYS };

bool replay_read(const struct arguments *arguments, enum replay *replay, struct error *error);

// Whether the run lacks something that a second one would give. If so, `order` becomes the order
// for that. `seconds` is how long the first took.
bool second_run_is_needed(struct run *run, enum replay replay, double seconds, struct order *order,
                          struct arena *arena);

#endif
