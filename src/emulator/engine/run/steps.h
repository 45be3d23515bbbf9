// The functions that execute instructions.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_STEPS_H
#define KERNHONE_EMULATOR_ENGINE_RUN_STEPS_H

#include "base/error.h"
#include "emulator/engine/program.h"

// The steps that use vector instructions, by opcode, for the widest kind that this CPU has or the
// one that KERNHONE_VECTORS names.
step_function *const *choose_vector_steps(unsigned lanes, struct error *error);

// The step of any opcode.
step_function *step_for(step_function *const *vector_steps, enum opcode opcode);

step_function step_call, step_call_indirect, step_return, step_exit;    // paths.c
step_function step_collective;                                          // collectives.c
step_function step_barrier, step_barrier_votes, step_poll, step_signal; // waiting.c

#endif
