// Where a kernel's parameters lie, from the metadata note of an AMD code object.
#ifndef KERNHONE_COLLECT_PROBES_METADATA_H
#define KERNHONE_COLLECT_PROBES_METADATA_H

#include "run/capture.h"

// Sets the launch's parameters, without the hidden ones that the runtime adds. They live in the
// arena. False if the code does not describe the launch's kernel.
bool metadata_read_parameters(const void *code, size_t size, struct arena *arena,
                              struct captured_launch *launch);

#endif
