// Turns a kernel's IR into a program.
#ifndef KERNHONE_EMULATOR_ENGINE_DECODE_DECODE_H
#define KERNHONE_EMULATOR_ENGINE_DECODE_DECODE_H

#include "emulator/engine/device.h"

// NULL only when memory runs out: what is not supported becomes an instruction that says so.
struct program *decode_kernel(struct kernel *kernel, bool counts_blocks, struct error *error);
void program_free(struct program *program);

#endif
