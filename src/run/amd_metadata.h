// What the metadata note of an AMD code object says of its kernels. Of a bundle that is not
// compressed, the first code object is read.
#ifndef KERNHONE_RUN_AMD_METADATA_H
#define KERNHONE_RUN_AMD_METADATA_H

#include "base/text.h"
#include "run/capture.h"

// Adds each kernel's symbol, on a line of its own.
void amd_metadata_list_kernels(const void *code, size_t size, struct text *names);

// Sets the launch's parameters, without the hidden ones that the runtime adds. They live in the
// arena. False if the code does not describe the launch's kernel.
bool amd_metadata_read_parameters(const void *code, size_t size, struct arena *arena,
                                  struct captured_launch *launch);

#endif
