#include "collect/cpu/refusal.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/file.h"

static long read_setting(const char *path) {
    struct text contents = {0};
    struct error ignored;
    long value = file_read(path, 100, &contents, &ignored) && contents.length
                     ? strtol(contents.bytes, NULL, 10)
                     : LONG_MIN;
    text_free(&contents);
    return value;
}

struct kernel_settings kernel_settings_read(void) {
    return (struct kernel_settings){
        .paranoid = read_setting("/proc/sys/kernel/perf_event_paranoid"),
        .most_frequency = read_setting("/proc/sys/kernel/perf_event_max_sample_rate"),
        .has_seccomp = prctl(PR_GET_SECCOMP) > 0,
    };
}

static void explain_ban(const struct kernel_settings *settings, int cause, struct error *error) {
    static const char seccomp[] =
        "a seccomp filter is on this process, as in a container. With Docker, add --cap-add "
        "PERFMON, or allow perf_event_open in --security-opt seccomp=PROFILE";
    // The setting answers EACCES, and filters mostly EPERM.
    if (settings->paranoid > 2)
        error_set(error,
                  "kernel.perf_event_paranoid is %ld, and must be 2 or less. Try: sudo sysctl "
                  "kernel.perf_event_paranoid=2%s%s",
                  settings->paranoid, settings->has_seccomp && cause != EACCES ? ". Also, " : "",
                  settings->has_seccomp && cause != EACCES ? seccomp : "");
    else if (settings->paranoid == LONG_MIN && cause == ENOSYS)
        error_set(error, "it was built without CONFIG_PERF_EVENTS, or is a sandbox that lacks it");
    else if (settings->has_seccomp)
        error_set(error, "kernel.perf_event_paranoid does not forbid it, but %s", seccomp);
    else
        error_set(error, "kernel.perf_event_paranoid does not forbid it, so look at the policy of "
                         "SELinux or AppArmor");
}

void refusal_explain(const struct kernel_settings *settings, int cause, struct error *error) {
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        explain_ban(settings, cause, error);
    else if (cause == EMFILE)
        error_set(error, "sampling takes a few files for each CPU. Raise ulimit -n");
    else
        error_set(error, "sampling needs the timer event of Linux 4.1 or later");
    error_set(error, "the kernel refuses to sample (perf_event_open: %s): %s", strerror(cause),
              error->message);
}

void refusal_explain_counter(const struct kernel_settings *settings, int cause,
                             struct error *error) {
    if (cause == ENOENT || cause == ENODEV)
        error_set(error, "this CPU or virtual machine has no such counter");
    else if (cause == EOPNOTSUPP)
        error_set(error, "this machine's counters cannot take samples");
    else if (cause == EINVAL || cause == ENOSPC || cause == EBUSY)
        error_set(error, "no counter is free for it; kernel.nmi_watchdog takes one");
    else
        refusal_explain(settings, cause, error);
}

void refusal_explain_kernel(const struct kernel_settings *settings, struct error *error) {
    if (settings->paranoid > 1)
        error_set(error,
                  "time in the kernel was not sampled, since kernel.perf_event_paranoid is %ld; 1 "
                  "allows it",
                  settings->paranoid);
    else
        error_set(error, "time in the kernel was not sampled: kernel.perf_event_paranoid does not "
                         "forbid it, so a security policy does");
}
