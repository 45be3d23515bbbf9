// The library that takes footprints on an NVIDIA GPU, through the Sanitizer API. A worker that
// loads it patches all its code, so that worker times nothing.
#ifndef KERNHONE_VALIDATE_WORKER_WATCHER_H
#define KERNHONE_VALIDATE_WORKER_WATCHER_H

#include <stdint.h>

#include "base/error.h"

#define WATCHER_LIBRARY "libkernhone-watcher.so"

// Gives the next launches their struct footprint, which is on the device. False if the code that
// was loaded could not be patched.
typedef bool watcher_aim_function(uint64_t footprint, struct error *error);

#endif
