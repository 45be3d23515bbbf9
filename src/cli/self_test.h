// `kernhone doctor --self-test`: runs kernels whose counts are known.
#ifndef KERNHONE_CLI_SELF_TEST_H
#define KERNHONE_CLI_SELF_TEST_H

#include "base/arena.h"
#include "base/document.h"

// Appends one check for each way of counting on each vendor's GPU here; with no GPU, for the probes
// in the emulator. False if one of them fails.
bool self_test(struct arena *arena, json_t *checks);

#endif
