// A launch that is captured, for `capture` and `validate`.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_CAPTURING_H
#define KERNHONE_EMULATOR_ENGINE_RUN_CAPTURING_H

#include "collect/snapshot.h"
#include "emulator/engine/device.h"

// Takes the memory as it is before the launch. snapshot_begin must have chosen it.
void capturing_take(struct snapshot *snapshot, const struct kernel *kernel,
                    const struct engine_launch *launch);

#endif
