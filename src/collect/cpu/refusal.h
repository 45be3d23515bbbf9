// Why the kernel refuses perf_event_open, and which setting would change that.
#ifndef KERNHONE_COLLECT_CPU_REFUSAL_H
#define KERNHONE_COLLECT_CPU_REFUSAL_H

#include <stdbool.h>

#include "base/error.h"

struct kernel_settings {
    long paranoid, most_frequency; // LONG_MIN where the file cannot be read
    bool has_seccomp;              // whether a filter of system calls is on this process
};

struct kernel_settings kernel_settings_read(void);

// `cause` is the errno. The first is for the timer, the second for a hardware counter, the third
// for samples inside the kernel.
void refusal_explain(const struct kernel_settings *settings, int cause, struct error *error);
void refusal_explain_counter(const struct kernel_settings *settings, int cause,
                             struct error *error);
void refusal_explain_kernel(const struct kernel_settings *settings, struct error *error);

#endif
