// The collector that runs probed kernels in the place of the program's own. The interposers tell it
// what the program does. Outside Kernhone, and where the emulator counts, it does nothing.
#ifndef KERNHONE_COLLECT_PROBES_COLLECTOR_H
#define KERNHONE_COLLECT_PROBES_COLLECTOR_H

#include "collect/probes/runtime.h"
#include "collect/recorder.h"
#include "probe/table.h"
#include "toolchain/image.h"

// NULL if there is nothing to record.
struct recorder *collector_recorder(void);

// The stream that a per-thread form of a call means by `stream`.
#define PER_THREAD(stream) ((stream) ?: (void *)2)

struct attempt {
    const void *kernel;
    struct dim3 grid, block;
    void *stream;
    void **parameters, **extra;
    size_t shared_bytes; // these two are for captures
    bool cooperative;

    // The collector's own.
    struct slot *slot; // while the members above lead to a probed variant
    struct {
        const void *kernel;
        void **parameters, **extra;
    } original;
    struct probe_arguments arguments;
    struct visit visit;
    void *memory, *own_extra[5];
    size_t argument_bytes;
};

void collector_begin(struct attempt *attempt);
// True if the variant did not launch. The attempt is then the program's own again.
bool collector_must_retry(struct attempt *attempt, int status);

// The body of an interposed launch. `call` launches what the attempt `it` names.
#define LAUNCH(call, ...)                                                                          \
    struct attempt it = {__VA_ARGS__};                                                             \
    int status;                                                                                    \
    collector_begin(&it);                                                                          \
    do status = (call);                                                                            \
    while (collector_must_retry(&it, status));                                                     \
    return status

// Numbers a launch that cannot be probed, and lists its kernel with the reason.
void collector_pass_over(const struct attempt *attempt, const char *reason);

// Saves the code for one chip, and gives the recorder's id of it; 0 if there is none.
uint64_t collector_save_code(const struct image_wrapper *wrapper, const char *arch);

// The program has waited, so some launches have ended. Gives `status` back.
int collector_after_wait(int status);
// A module's kernels are about to go; or all that is in a place, as vendor_place names it.
void collector_before_unload(void *module);
void collector_before_reset(uint64_t place);

#endif
