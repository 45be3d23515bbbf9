// Two threads work while the program runs. One empties the kernel's rings and unwinds, which must
// keep pace. It hands batches to the other, which reads symbols and DWARF, and may take its time.
// So little is left to do when the program ends, and little is lost if Kernhone is killed.
#include "collect/cpu/sampler.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/thread.h"
#include "collect/cpu/names.h"
#include "collect/cpu/reader.h"
#include "collect/cpu/writer.h"

enum {
    BATCH_MILLISECONDS = 100,
    REST_MICROSECONDS = 1000,
    // Sums are written anew each time the run has grown by this part, so the spool grows with the
    // logarithm of the time.
    FLUSH_PART = 20,
    KEPT_OBJECTS = 128,
    SPARE_FILES = 32,
};

struct sampler {
    struct reader reader;
    struct writer writer;
    pthread_t reading, writing;
    bool is_reading, is_writing;
    ARRAY(struct pollfd) watched; // `stop`, then the rings
    int stop;

    struct batch handed;
    sem_t has_batch;
    atomic_bool is_writer_busy, is_over;

    uint64_t started, next_batch, next_flush;
    struct rusage children_before;
    bool has_raised_limit;
};

static void add_fact(struct text *entries, const char *name, uint64_t value) {
    sample_entry_add(entries, &(struct sample_entry){ENTRY_FACT, {value}, {name}});
}

static void add_counter(struct text *entries, const struct events *events, enum counter counter,
                        uint64_t cpu_time) {
    struct event_total total = events_total(events, (int)counter);
    struct error why = {0};
    if (events->refusals[counter])
        refusal_explain_counter(&events->settings, events->refusals[counter], &why);
    else if (!total.running)
        error_set(&why, "the counter never ran; something else holds the hardware");
    // Counters that had to take turns are scaled to the whole time.
    else if (total.running < cpu_time)
        total.count = (uint64_t)((double)total.count * (double)cpu_time / (double)total.running);
    sample_entry_add(
        entries,
        &(struct sample_entry){ENTRY_COUNTER, {total.count}, {counter_name(counter), why.message}});
}

static uint64_t count_lost(const struct reader *reader) {
    uint64_t lost = 0;
    for (int event = 0; event <= EVENT_TIMER; event++)
        lost += events_total(&reader->events, event).lost;
    return reader->events.reads_losses ? lost : reader->lost;
}

static void flush_sums(struct sampler *sampler, uint64_t now) {
    struct reader *reader = &sampler->reader;
    struct text *entries = &reader->profile.batch.entries;
    profile_flush(&reader->profile);
    struct event_total timer = events_total(&reader->events, EVENT_TIMER);
    add_fact(entries, "wall_nanoseconds", now - sampler->started);
    add_fact(entries, "cpu_nanoseconds", timer.count);
    add_fact(entries, "lost_samples", count_lost(reader));
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        add_counter(entries, &reader->events, counter, timer.count);
    sampler->next_flush = now + (now - sampler->started) / FLUSH_PART;
}

static void hand_over(struct sampler *sampler) {
    struct reader *reader = &sampler->reader;
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (now < sampler->next_batch || sampler->is_writer_busy) return;
    if (now >= sampler->next_flush) flush_sums(sampler, now);
    objects_retire(&reader->processes.objects, KEPT_OBJECTS, &reader->profile.batch.retired);
    sampler->handed = reader->profile.batch;
    reader->profile.batch = (struct batch){0};
    sampler->next_batch = now + BATCH_MILLISECONDS * UINT64_C(1000000);
    sampler->is_writer_busy = true;
    sem_post(&sampler->has_batch);
}

static rlim_t set_file_limit(rlim_t wanted) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return RLIM_INFINITY;
    rlim_t before = limit.rlim_cur;
    limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return before;
}

static void *keep_reading(void *context) {
    struct sampler *sampler = context;
    struct pollfd *watched = sampler->watched.items;
    while (!watched->revents) {
        int ready = poll(watched, sampler->watched.count, BATCH_MILLISECONDS);
        // The program has started, with the user's limit. We need a file for each of its libraries.
        if (ready > 0 && !sampler->has_raised_limit) set_file_limit(RLIM_INFINITY);
        sampler->has_raised_limit |= ready > 0;
        reader_drain(&sampler->reader);
        hand_over(sampler);
        // Mappings come in bursts, and waking for each would slow the program.
        if (!watched->revents) usleep(REST_MICROSECONDS);
    }
    return NULL;
}

static void *keep_writing(void *context) {
    struct sampler *sampler = context;
    for (;;) {
        while (sem_wait(&sampler->has_batch) != 0) continue;
        if (sampler->is_writer_busy) writer_write(&sampler->writer, &sampler->handed);
        sampler->is_writer_busy = false;
        if (sampler->is_over) return NULL;
    }
}

static void stop_threads(struct sampler *sampler) {
    if (sampler->is_reading) {
        eventfd_write(sampler->stop, 1);
        pthread_join(sampler->reading, NULL);
    }
    if (sampler->is_writing) {
        sampler->is_over = true;
        sem_post(&sampler->has_batch);
        pthread_join(sampler->writing, NULL);
    }
    writer_write(&sampler->writer, &sampler->handed);
}

// Writes the last batch, which also frees the objects.
static void release(struct sampler *sampler) {
    struct reader *reader = &sampler->reader;
    events_close(&reader->events);
    processes_clear(&reader->processes);
    objects_retire(&reader->processes.objects, 0, &reader->profile.batch.retired);
    writer_write(&sampler->writer, &reader->profile.batch);
    if (reader->is_out_of_memory) spool_give_up(&sampler->writer.spool, ENOMEM);
    writer_close(&sampler->writer);
    map_free(&reader->processes.objects.by_id);
    names_free(&reader->kernel);
    unwinder_free(&reader->unwinder);
    profile_free(&reader->profile);
    ARRAY_FREE(&sampler->watched);
    if (sampler->stop >= 0) close(sampler->stop);
    sem_destroy(&sampler->has_batch);
    free(sampler);
}

// A large machine's events may not fit under the usual limit on files. The program inherits that
// limit, so it is put back if they do.
static bool open_events(struct events *events, const struct sampling *sampling,
                        struct error *error) {
    rlim_t limit = set_file_limit(RLIM_INFINITY), needed = SPARE_FILES;
    bool opened = events_open(events, sampling, error);
    ARRAY_EACH (cpu, &events->cpus)
        for (int event = 0; event < EVENT_COUNT; event++) needed += cpu->descriptors[event] >= 0;
    if (needed < limit) set_file_limit(limit);
    return opened;
}

static bool start_threads(struct sampler *sampler, struct error *error) {
    if (sampler->stop < 0) return FAIL(error, "cannot make an eventfd; raise ulimit -n");
    bool listed = ARRAY_PUSH(&sampler->watched, (struct pollfd){sampler->stop, POLLIN, 0});
    ARRAY_EACH (ring, &sampler->reader.events.rings)
        listed &= ARRAY_PUSH(&sampler->watched, (struct pollfd){ring->descriptor, POLLIN, 0});
    if (!listed) return FAIL_NO_MEMORY(error);

    sampler->is_writing = thread_start_quiet(&sampler->writing, keep_writing, sampler);
    sampler->is_reading =
        sampler->is_writing && thread_start_quiet(&sampler->reading, keep_reading, sampler);
    return sampler->is_reading || FAIL_ERRNO(error, "cannot start the sampler's threads");
}

static void describe_setup(struct sampler *sampler) {
    const struct events *events = &sampler->reader.events;
    struct text *entries = &sampler->handed.entries;
    add_fact(entries, "frequency", events->sampling.frequency);
    add_fact(entries, "stack_bytes", events->sampling.stack_bytes);
    add_fact(entries, "kernel_sampled", events->sees_kernel);
    if (!events->sees_kernel) {
        struct error why;
        refusal_explain_kernel(&events->settings, &why);
        entries_add_note(entries, NOTE_REMARK, "%s", why.message);
    }
    writer_write(&sampler->writer, &sampler->handed);
}

static struct sampler *start(const struct sampling *sampling, const char *spool_folder,
                             struct error *error) {
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler) {
        error_set(error, "out of memory");
        return NULL;
    }
    elf_version(EV_CURRENT);
    sem_init(&sampler->has_batch, 0, 0);
    sampler->stop = eventfd(0, EFD_CLOEXEC);
    sampler->reader.kernel =
        (struct object){.kind = OBJECT_KERNEL, .path = KERNEL_NAME, .descriptor = -1};
    getrusage(RUSAGE_CHILDREN, &sampler->children_before);
    if (writer_open(&sampler->writer, spool_folder, error) &&
        open_events(&sampler->reader.events, sampling, error)) {
        describe_setup(sampler);
        sampler->started = clock_nanoseconds(CLOCK_MONOTONIC);
        sampler->next_batch = sampler->started + BATCH_MILLISECONDS * UINT64_C(1000000);
        if (start_threads(sampler, error)) return sampler;
    }
    stop_threads(sampler);
    release(sampler);
    return NULL;
}

static uint64_t system_time(const struct rusage *usage) {
    return (uint64_t)usage->ru_stime.tv_sec * NANOSECONDS_A_SECOND +
           (uint64_t)usage->ru_stime.tv_usec * 1000;
}

static void describe_ending(struct sampler *sampler) {
    struct reader *reader = &sampler->reader;
    struct text *entries = &reader->profile.batch.entries;
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    add_fact(entries, "system_nanoseconds",
             system_time(&children) - system_time(&sampler->children_before));
    uint64_t lost = count_lost(reader);
    if (lost)
        entries_add_note(entries, NOTE_PARTIAL,
                         "%s sample%s got lost, since the kernel's buffers were full. Lower "
                         "--frequency or --stack-bytes, or raise ulimit -l for larger buffers",
                         GROUPED(lost), plural(lost));
    if (reader->throttles)
        entries_add_note(entries, NOTE_PARTIAL,
                         "the kernel paused sampling %s time%s, to keep to "
                         "kernel.perf_event_max_sample_rate; lower --frequency",
                         GROUPED(reader->throttles), plural(reader->throttles));
    uint64_t changes = events_total(&reader->events, EVENT_CHANGES).lost;
    if (changes)
        entries_add_note(entries, NOTE_PARTIAL,
                         "%s of the kernel's reports of new processes and libraries were lost, so "
                         "some code may be unknown or misnamed",
                         GROUPED(changes));
    size_t left = reader->processes.by_id.count;
    if (left && !changes)
        entries_add_note(entries, NOTE_REMARK,
                         "%s process%s outlived the program, and sampling ended with the program",
                         GROUPED(left), left == 1 ? "" : "es");
}

static void finish(struct sampler *sampler) {
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    events_stop(&sampler->reader.events);
    stop_threads(sampler);
    reader_drain(&sampler->reader);
    flush_sums(sampler, now);
    describe_ending(sampler);
    release(sampler);
}

static bool check(const struct sampling *sampling, struct text *found, struct error *error) {
    struct events events;
    bool opened = open_events(&events, sampling, error);
    if (opened) {
        bool has_counters = events.counters.count;
        text_format(found, "by the timer, %s hardware counters; %s",
                    has_counters ? "with" : "without",
                    events.sees_kernel ? "inside the kernel too"
                                       : "not inside the kernel (kernel.perf_event_paranoid)");
    }
    events_close(&events);
    return opened;
}

__attribute__((visibility("default")))
const struct sampler_library kernhone_sampler = {start, finish, check};
