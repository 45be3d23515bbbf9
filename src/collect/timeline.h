// The recorder's results that belong to single launches: times, counters and samples. Each is given
// before the launch is ended.
#ifndef KERNHONE_COLLECT_TIMELINE_H
#define KERNHONE_COLLECT_TIMELINE_H

#include "collect/recorder.h"

// It fills in `launch` itself.
void timeline_launch(struct recorder *recorder, const struct launch *launch,
                     struct timing_record timing);

// `kind` is "host-to-device", "device-to-host", "device-to-device", "host-to-host", "peer-to-peer"
// or "fill". `moment` is NULL for now. Copies outside --range, or during a pause, are left out.
void timeline_copy(struct recorder *recorder, const struct moment *moment, const char *kind,
                   const struct copy_record *copy);

// Values that are not finite are left out.
void timeline_counters(struct recorder *recorder, const struct launch *launch, const char *method,
                       const char *const *names, const double *values, size_t count);

// The id of the instruction at `offset` in a function of the saved `code`, which may be 0.
uint64_t timeline_instruction(struct recorder *recorder, const struct launch *launch, uint64_t code,
                              const char *function, uint64_t offset);

struct stall {
    struct stall_record record;
    const char *reason;
};

void timeline_stalls(struct recorder *recorder, const struct launch *launch,
                     const struct stall *stalls, size_t count);
void timeline_executions(struct recorder *recorder, const struct launch *launch,
                         const struct execution_record *executions, size_t count);

#endif
