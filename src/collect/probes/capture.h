// Captures a launch from in front of HIP's runtime. The program needs no probes for that.
#ifndef KERNHONE_COLLECT_PROBES_CAPTURE_H
#define KERNHONE_COLLECT_PROBES_CAPTURE_H

#include "collect/probes/collector.h"
#include "collect/probes/kernels.h"

// The two sides of the launch. The second does nothing unless the first chose it. `kernel` may be
// NULL.
void capture_before(const struct attempt *attempt, const struct kernel *kernel,
                    const struct launch_start *start);
void capture_after(int status);

#endif
