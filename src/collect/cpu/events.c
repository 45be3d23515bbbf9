// The timer always decides the shares, so that they mean the same on every machine. Each hardware
// counter takes samples of its own: reading counters at the timer's samples would charge a whole
// interval's events to whichever function ends it.
//
// An inherited event can have a ring only if it is tied to one CPU, so there is a set for each.
#include "collect/cpu/events.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "collect/cpu/registers.h"

enum {
    FORMAT_LOST = 1 << 4, // PERF_FORMAT_LOST, which older headers lack
    LARGEST_RING = 8 << 20,
    SMALLEST_RING = 128 << 10,
    CHANGES_RING = 128 << 10,
    ALL_RINGS = 128 << 20,
    SAMPLES_IN_A_RING = 32, // each takes the whole room for its stack, however little it fills
    LEAST_STACK_BYTES = 16 << 10,
    COUNTER_SLOWDOWN = 4, // together the counters interrupt as often as the timer
};

static const uint64_t counter_configs[COUNTER_COUNT] = {
    [COUNTER_CYCLES] = PERF_COUNT_HW_CPU_CYCLES,
    [COUNTER_INSTRUCTIONS] = PERF_COUNT_HW_INSTRUCTIONS,
    [COUNTER_CACHE_MISSES] = PERF_COUNT_HW_CACHE_MISSES,
    [COUNTER_BRANCH_MISSES] = PERF_COUNT_HW_BRANCH_MISSES,
};

static struct perf_event_attr describe(const struct events *events, int event, size_t ring_size) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .sample_type = RING_SAMPLE_TYPE,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | (events->reads_losses ? FORMAT_LOST : 0),
        .disabled = true,
        .inherit = true,
        .enable_on_exec = true,
        .exclude_kernel = !events->sees_kernel,
        .exclude_hv = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
    };
    if (event == EVENT_TIMER) {
        attributes.config = PERF_COUNT_SW_TASK_CLOCK;
        attributes.sample_period = 1000000000 / events->sampling.frequency;
        attributes.sample_type |=
            PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.exclude_callchain_user = true;
        attributes.exclude_callchain_kernel = !events->sees_kernel;
        attributes.sample_regs_user = SAMPLED_REGISTERS;
        attributes.sample_stack_user = (uint32_t)(events->sampling.stack_bytes + 7) & ~7u;
        attributes.wakeup_watermark = (uint32_t)(ring_size / 4);
    } else if (event == EVENT_CHANGES) {
        // A ring of their own: samples cannot crowd them out, and a file is opened at once, before
        // the program can remove it.
        attributes.config = PERF_COUNT_SW_DUMMY;
        attributes.mmap = attributes.mmap2 = attributes.task = true;
        attributes.comm = attributes.comm_exec = true;
        attributes.wakeup_watermark = 1;
    } else {
        attributes.type = PERF_TYPE_HARDWARE;
        attributes.config = counter_configs[event];
        attributes.freq = true;
        attributes.sample_freq = events->sampling.frequency / COUNTER_SLOWDOWN + 1;
    }
    return attributes;
}

static int open_event(const struct events *events, int event, int cpu, int leader,
                      size_t ring_size) {
    struct perf_event_attr attributes = describe(events, event, ring_size);
    return (int)syscall(SYS_perf_event_open, &attributes, 0, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

// Gives up what this kernel, or this user, cannot have.
static bool negotiate(struct events *events, struct error *error) {
    events->sees_kernel = events->reads_losses = true;
    for (;;) {
        int descriptor = open_event(events, EVENT_TIMER, -1, -1, SMALLEST_RING), cause = errno;
        if (descriptor >= 0) {
            close(descriptor);
            return true;
        }
        if (cause == EINVAL && events->reads_losses) {
            events->reads_losses = false;
        } else if ((cause == EACCES || cause == EPERM) && events->sees_kernel) {
            events->sees_kernel = false;
        } else {
            refusal_explain(&events->settings, cause, error);
            return false;
        }
    }
}

static void close_descriptors(struct events *events) {
    ARRAY_EACH (ring, &events->rings) ring_unmap(ring);
    ARRAY_EACH (cpu, &events->cpus)
        for (int event = 0; event < EVENT_COUNT; event++)
            if (cpu->descriptors[event] >= 0) close(cpu->descriptors[event]);
    events->rings.count = events->cpus.count = 0;
}

enum outcome { OPENED, NO_ROOM, REFUSED };

static enum outcome open_cpu(struct events *events, int number, size_t ring_size) {
    struct cpu_events *cpu = &events->cpus.items[events->cpus.count++];
    cpu->cpu = number;
    memset(cpu->descriptors, -1, sizeof cpu->descriptors);
    for (int event = EVENT_TIMER; event <= EVENT_CHANGES; event++) {
        int descriptor = cpu->descriptors[event] = open_event(events, event, number, -1, ring_size);
        if (descriptor < 0) return errno == ENODEV ? OPENED : REFUSED; // the CPU is offline
        if (!ring_map(&events->rings.items[events->rings.count], descriptor,
                      event == EVENT_TIMER ? ring_size : CHANGES_RING))
            return NO_ROOM;
        events->rings.count++;
    }
    return OPENED;
}

static uint64_t stack_bytes_for(size_t ring_size) {
    size_t share = ring_size / SAMPLES_IN_A_RING;
    return share > MOST_STACK_BYTES    ? MOST_STACK_BYTES
           : share < LEAST_STACK_BYTES ? LEAST_STACK_BYTES
                                       : share;
}

// Rings are locked memory, of which a user has little, so smaller ones are tried in turn.
static bool open_rings(struct events *events, struct error *error) {
    size_t count = (size_t)get_nprocs_conf(), size = LARGEST_RING;
    if (!ARRAY_RESERVE(&events->cpus, count) || !ARRAY_RESERVE(&events->rings, 2 * count))
        return FAIL_NO_MEMORY(error);
    while (size * count > ALL_RINGS && size > 4 * SMALLEST_RING) size /= 2;
    bool fits_stack_to_ring = !events->sampling.stack_bytes;
    for (; size >= SMALLEST_RING; size /= 2) {
        if (fits_stack_to_ring) events->sampling.stack_bytes = stack_bytes_for(size);
        enum outcome outcome = OPENED;
        for (size_t cpu = 0; cpu < count && outcome == OPENED; cpu++)
            outcome = open_cpu(events, (int)cpu, size);
        if (outcome == REFUSED) refusal_explain(&events->settings, errno, error);
        if (outcome != NO_ROOM) return outcome == OPENED;
        close_descriptors(events);
    }
    return FAIL(error, "the kernel refuses the buffers for samples: too much memory is locked. "
                       "Raise kernel.perf_event_mlock_kb or ulimit -l, or end other profilers");
}

// As one group, so that they count at the same times and their ratios hold when they must share the
// hardware with others.
static bool open_counters(struct events *events, struct cpu_events *cpu) {
    int leader = -1;
    for (int counter = 0; counter < COUNTER_COUNT; counter++) {
        uint64_t id;
        int *refusal = &events->refusals[counter];
        int descriptor = open_event(events, counter, cpu->cpu, leader, 0);
        if (descriptor < 0 ||
            ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, cpu->descriptors[EVENT_TIMER]) != 0 ||
            ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0) {
            if (*refusal) *refusal = errno;
            if (descriptor >= 0) close(descriptor);
            continue;
        }
        *refusal = 0;
        cpu->descriptors[counter] = descriptor;
        if (leader < 0) leader = descriptor;
        if (!map_put(&events->counters, id, refusal)) return false;
    }
    return true;
}

bool events_open(struct events *events, const struct sampling *sampling, struct error *error) {
    *events = (struct events){.sampling = *sampling, .settings = kernel_settings_read()};
    long most = events->settings.most_frequency;
    if (most > 0 && sampling->frequency > (uint64_t)most)
        return FAIL(error,
                    "the kernel refuses %s samples a second: kernel.perf_event_max_sample_rate is "
                    "%ld. Raise it, or lower --frequency",
                    GROUPED(sampling->frequency), most);
    if (!negotiate(events, error) || !open_rings(events, error)) return false;
    for (int counter = 0; counter < COUNTER_COUNT; counter++) events->refusals[counter] = ENODEV;
    ARRAY_EACH (cpu, &events->cpus)
        if (cpu->descriptors[EVENT_TIMER] >= 0 && !open_counters(events, cpu))
            return FAIL_NO_MEMORY(error);
    return true;
}

void events_close(struct events *events) {
    close_descriptors(events);
    ARRAY_FREE(&events->cpus);
    ARRAY_FREE(&events->rings);
    map_free(&events->counters);
}

int events_identify(const struct events *events, uint64_t id) {
    const int *refusal = map_get(&events->counters, id);
    return refusal ? (int)(refusal - events->refusals) : EVENT_TIMER;
}

struct event_total events_total(const struct events *events, int event) {
    struct event_total total = {0};
    ARRAY_EACH (cpu, &events->cpus) {
        struct event_total part = {0};
        if (cpu->descriptors[event] < 0 || read(cpu->descriptors[event], &part, sizeof part) < 0)
            continue;
        total.count += part.count;
        total.running += part.running;
        total.lost += part.lost;
    }
    return total;
}

void events_stop(const struct events *events) {
    ARRAY_EACH (cpu, &events->cpus)
        for (int event = 0; event < EVENT_COUNT; event++)
            if (cpu->descriptors[event] >= 0)
                ioctl(cpu->descriptors[event], PERF_EVENT_IOC_DISABLE, 0);
}
