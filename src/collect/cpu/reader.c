#include "collect/cpu/reader.h"

#include <string.h>

// Leaves room for the program's frames.
enum { MOST_KERNEL_FRAMES = MOST_FRAMES / 4 };

struct task_record {
    struct perf_event_header header;
    uint32_t process, parent_process, thread, parent_thread;
};

struct name_record {
    struct perf_event_header header;
    uint32_t process, thread;
    char name[];
};

struct mapping_record {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t start, size, offset, device, inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct loss_record {
    struct perf_event_header header;
    uint64_t event, count;
};

uint64_t clock_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_A_SECOND + (uint64_t)now.tv_nsec;
}

static const uint64_t *take_kernel_frames(struct reader *reader, const uint64_t *next) {
    struct call_stack *stack = &reader->stack;
    const uint64_t *end = next + 1 + *next;
    for (next++; next < end && stack->count < MOST_KERNEL_FRAMES; next++) {
        if (*next >= (uint64_t)PERF_CONTEXT_MAX) continue;
        uint64_t address = *next - (stack->count != 0);
        stack->frames[stack->count++] = (struct code_address){&reader->kernel, address};
    }
    return end;
}

static void take_user_frames(struct reader *reader, const struct process *process,
                             const uint64_t *next) {
    struct call_stack *stack = &reader->stack;
    struct snapshot snapshot = {0};
    uint64_t word_size = *next++;
    if (word_size == PERF_SAMPLE_REGS_ABI_NONE) return;
    for (int at = 0; at < REGISTER_COUNT; at++) snapshot.registers[register_number(at)] = *next++;
    struct code_address code = code_address_of(process, snapshot.registers[REGISTER_PROGRAM]);
    // Within exec, the registers are still those of the program that is gone.
    if (!code.object && stack->count) return;
    if (word_size != PERF_SAMPLE_REGS_ABI_64) {
        stack->frames[stack->count++] = code;
        stack->gap = GAP_NO_TABLE;
        return;
    }
    // The room for the stack, the stack, and how much of the room it fills.
    uint64_t room = *next++;
    snapshot.stack = (const char *)next;
    snapshot.size = room ? next[room / sizeof *next] : 0;
    unwind(&reader->unwinder, process, &snapshot, stack);
}

static bool take_sample(struct reader *reader, const struct sample_start *sample) {
    struct thread *thread = processes_thread(&reader->processes, sample->process, sample->thread);
    if (!thread) return false;
    struct code_address code =
        (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL
            ? (struct code_address){&reader->kernel, sample->address}
            : code_address_of(thread->process, sample->address);
    int event = events_identify(&reader->events, sample->event);
    if (event != EVENT_TIMER)
        return profile_add_events(&reader->profile, code, event, sample->period);

    struct call_stack *stack = &reader->stack;
    stack->count = 0;
    stack->gap = NULL;
    const uint64_t *next = take_kernel_frames(reader, (const uint64_t *)(sample + 1));
    if (!stack->count && code.object == &reader->kernel) stack->frames[stack->count++] = code;
    take_user_frames(reader, thread->process, next);
    if (!stack->count) stack->frames[stack->count++] = code;
    return profile_add_sample(&reader->profile, thread, stack);
}

static bool take_mapping(struct reader *reader, const struct mapping_record *record,
                         uint64_t time) {
    uint64_t when = clock_nanoseconds(CLOCK_REALTIME) - (clock_nanoseconds(CLOCK_MONOTONIC) - time);
    struct mapped_code code = {
        .process = record->process,
        .start = record->start,
        .size = record->size,
        .offset = record->offset,
        .inode = record->inode,
        .path = record->path,
        .when = {(time_t)(when / NANOSECONDS_A_SECOND), (long)(when % NANOSECONDS_A_SECOND)},
    };
    return processes_map(&reader->processes, record->thread, &code);
}

static bool take(struct reader *reader, const struct perf_event_header *record, uint64_t time) {
    const struct task_record *task = (const void *)record;
    const struct name_record *name = (const void *)record;
    switch (record->type) {
    case PERF_RECORD_SAMPLE: return take_sample(reader, (const void *)record);
    case PERF_RECORD_MMAP2: return take_mapping(reader, (const void *)record, time);
    case PERF_RECORD_FORK:
        return processes_fork(&reader->processes, task->parent_thread, task->process, task->thread);
    case PERF_RECORD_COMM:
        return processes_rename(&reader->processes, name->process, name->thread, name->name,
                                record->misc & PERF_RECORD_MISC_COMM_EXEC);
    case PERF_RECORD_EXIT: processes_exit(&reader->processes, task->thread); return true;
    case PERF_RECORD_LOST: reader->lost += ((const struct loss_record *)record)->count; return true;
    case PERF_RECORD_THROTTLE: reader->throttles++; return true;
    default: return true;
    }
}

static void visit(void *context, const struct perf_event_header *record, uint64_t time) {
    struct reader *reader = context;
    if (!reader->is_out_of_memory) reader->is_out_of_memory = !take(reader, record, time);
}

void reader_drain(struct reader *reader) {
    rings_drain(reader->events.rings.items, reader->events.rings.count,
                clock_nanoseconds(CLOCK_MONOTONIC), visit, reader);
}
