// The inside of the recorder, for the files of this folder that make it up.
#ifndef KERNHONE_COLLECT_RECORDER_STATE_H
#define KERNHONE_COLLECT_RECORDER_STATE_H

#include <errno.h>
#include <pthread.h>

#include "base/map.h"
#include "collect/filter.h"
#include "collect/ranges.h"
#include "collect/recorder.h"
#include "run/spool.h"

enum { RECENT_TALLIES = 4096 };

struct live_allocation {
    struct allocation_record record;
    const char *kind, *name;
    bool is_piece;
};

struct recorder {
    pthread_mutex_t lock;
    enum { UNOPENED, OPEN, ABSENT } state;
    enum collector collector;
    const char *folder;
    struct spool_writer spool;
    bool forked; // the spool is still the parent's

    struct order order;
    struct filter filter;
    const char *range, *libraries; // from --range and --library-filter
    bool honours_pause, paused;
    struct ranges ranges;
    _Atomic uint64_t epoch;
    void (*epoch_listener)(void);

    struct arena arena;
    struct map kernels; // id to known_kernel
    struct map written; // the ids of the sites, notes and the like that are in a spool
    uint64_t recent_tallies[RECENT_TALLIES];
    struct text scratch;
    uint64_t launches, open_launches, logged_requests;
    int faults;

    ARRAY(struct live_allocation) allocations; // sorted by base
    uint64_t allocation_count;
    const struct heat_plan *heat_plan; // NULL once they have changed
};

void recorder_lock(struct recorder *recorder);
void recorder_unlock(struct recorder *recorder);

// These three need the lock.
bool recorder_admits(const struct recorder *recorder);
struct spool_writer *recorder_spool(struct recorder *recorder);
void recorder_close_launch(struct recorder *recorder, struct launch *launch);

// These take the lock. The second writes nothing if a record with this id has been written.
void recorder_write(struct recorder *recorder, enum record_type type, const void *fixed,
                    size_t size, const char *const *strings);
void recorder_define(struct recorder *recorder, enum record_type type, uint64_t id,
                     const void *fixed, size_t size, const char *const *strings);

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline const char *or_empty(const char *string) {
    return string ? string : "";
}

#endif
