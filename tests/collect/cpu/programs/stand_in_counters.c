// Preloaded into Kernhone, so that counters are tested on machines that have none. The timer stands
// in for cycles and instructions, page faults for cache misses, and branch misses are refused.
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

// Kernhone makes no other call this way that has more than five arguments.
long syscall(long number, long first, long second, long third, long fourth, long fifth) {
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    struct perf_event_attr *event = (void *)first;
    if (number == SYS_perf_event_open && event->type == PERF_TYPE_HARDWARE) {
        if (event->config == PERF_COUNT_HW_BRANCH_MISSES) {
            errno = ENOENT;
            return -1;
        }
        event->type = PERF_TYPE_SOFTWARE;
        event->config = event->config == PERF_COUNT_HW_CACHE_MISSES ? PERF_COUNT_SW_PAGE_FAULTS
                                                                    : PERF_COUNT_SW_TASK_CLOCK;
    }
    return real(number, first, second, third, fourth, fifth);
}
