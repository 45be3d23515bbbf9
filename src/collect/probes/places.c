#include "collect/probes/places.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

// A program that runs further ahead than this is made to wait, as the driver's queue would make it.
enum { MOST_LAUNCHES = 256, MOST_BYTES = 128 << 20, SMALLEST_CLASS = 14 };

static struct {
    pthread_mutex_t lock;
    struct recorder *recorder;
    bool is_emulated;
    struct place *places;
    struct slot *oldest, **end; // of the launches under way
    atomic_size_t launches, bytes;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER, .end = &all.oldest};

// A child has no GPU, and its parent records these.
static void after_fork_in_child(void) {
    pthread_mutex_init(&all.lock, NULL);
    all.places = NULL;
    *(all.end = &all.oldest) = NULL;
    all.launches = all.bytes = 0;
}

static bool set_up(struct place *place) {
    if (!all.places) pthread_atfork(NULL, NULL, after_fork_in_child);
    vendor_describe(&place->gpu);
    if (!runtime_new_stream(&place->stream)) return false;
    if (recorder_order(all.recorder)->subject != SUBJECT_ADDRESSES) return true;
    return runtime_allocate(&place->tickets, sizeof(uint64_t)) &&
           runtime_zero(place->stream, place->tickets, sizeof(uint64_t)) &&
           runtime_allocate_mapped((void **)&place->ring, sizeof *place->ring) &&
           (place->drain = ring_start(all.recorder, place->ring));
}

struct place *places_find(struct recorder *recorder, uint64_t key) {
    pthread_mutex_lock(&all.lock);
    struct place *place = all.places;
    while (place && place->key != key) place = place->next;
    if (!place && (place = calloc(1, sizeof *place))) {
        all.recorder = recorder;
        all.is_emulated = runtime_is_emulator();
        *place = (struct place){.key = key, .next = all.places};
        if (set_up(place)) {
            all.places = place;
        } else {
            free(place);
            place = NULL;
        }
    }
    pthread_mutex_unlock(&all.lock);
    return place;
}

// Ending launches --------------------------------------------------------------------------------

static void release(struct slot *slot) {
    struct place *place = slot->place;
    if (!runtime_zero(place->stream, slot->table, slot->counted.layout.size)) {
        free(slot);
        return;
    }
    pthread_mutex_lock(&all.lock);
    slot->next = place->spare[slot->size_class];
    place->spare[slot->size_class] = slot;
    pthread_mutex_unlock(&all.lock);
}

void places_abandon(struct slot *slot, const char *reason) {
    heat_release(slot->counted.heat);
    recorder_abandon_launch(all.recorder, &slot->counted.launch, reason);
    release(slot);
}

static void finish(struct slot *slot) {
    void *before = vendor_switch(slot->place->key);
    size_t size = slot->counted.layout.size, held = (size_t)1 << slot->size_class;
    bool ended = !runtime_reached(slot->event, true);
    ring_flush(slot->place->drain);
    char *table = malloc(size);
    if (ended && table && runtime_read(slot->place->stream, table, slot->table, size)) {
        table_record(all.recorder, &slot->counted, table, all.is_emulated);
        release(slot);
    } else {
        places_abandon(slot, table ? "it faulted, or a kernel before it did" : "out of memory");
    }
    free(table);
    vendor_switch_back(before);
    all.bytes -= held;
    all.launches--;
}

static bool finish_oldest(bool waits) {
    pthread_mutex_lock(&all.lock);
    struct slot *slot = all.oldest;
    if (slot && !waits && runtime_reached(slot->event, false) == STATUS_NOT_READY) slot = NULL;
    if (slot && !(all.oldest = slot->next)) all.end = &all.oldest;
    pthread_mutex_unlock(&all.lock);
    if (slot) finish(slot);
    return slot;
}

bool places_have_launches(void) {
    return all.launches;
}

void places_collect(bool waits) {
    while (finish_oldest(waits)) continue;
    // Other threads may still be reading the tables that they took.
    while (waits && all.launches)
        if (!finish_oldest(true)) sched_yield();
}

// Beginning them ---------------------------------------------------------------------------------

static struct slot *take_slot(struct place *place, uint64_t size) {
    unsigned size_class = SMALLEST_CLASS;
    while (1ull << size_class < size) size_class++;
    pthread_mutex_lock(&all.lock);
    struct slot *slot = place->spare[size_class];
    if (slot) place->spare[size_class] = slot->next;
    pthread_mutex_unlock(&all.lock);
    if (slot || !(slot = calloc(1, sizeof *slot))) return slot;
    *slot = (struct slot){.place = place, .size_class = size_class};
    size = 1ull << size_class;
    if (runtime_new_event(&slot->event) && runtime_allocate(&slot->table, size) &&
        runtime_zero(place->stream, slot->table, size))
        return slot;
    free(slot);
    return NULL;
}

static bool write_head(const struct slot *slot) {
    const struct place *place = slot->place;
    const struct counted_launch *counted = &slot->counted;
    const struct heat_plan *heat = counted->heat;
    struct probe_head head = {.wanted = slot->table + counted->layout.wanted,
                              .pages = slot->table + counted->layout.pages,
                              .spans = slot->table + counted->layout.spans,
                              .span_count = heat ? heat->span_count : 0,
                              .page_shift = heat ? heat->page_shift : 0,
                              .ring = (uintptr_t)place->ring,
                              .tickets = place->tickets,
                              .owner = (uintptr_t)&counted->owner,
                              .most_requests = recorder_order(all.recorder)->most_requests,
                              .tick_nanoseconds = all.is_emulated ? 0 : place->gpu.tick_nanoseconds,
                              .has_units = !all.is_emulated};
    uint32_t site_count = counted->kernel->catalog->site_count;
    uint8_t *wanted = malloc(site_count + 1);
    for (uint32_t site = 0; wanted && site < site_count; site++)
        wanted[site] = counted->kernel->ids[site] != 0;
    bool written = wanted && runtime_write(place->stream, slot->table, &head, sizeof head) &&
                   runtime_write(place->stream, head.wanted, wanted, site_count) &&
                   (!heat || runtime_write(place->stream, head.spans, heat->spans,
                                           heat->span_count * sizeof *heat->spans));
    free(wanted);
    return written;
}

struct slot *places_begin(struct place *place, struct launch *launch,
                          const struct probed_kernel *kernel, struct probe_arguments *arguments) {
    while (finish_oldest(all.launches >= MOST_LAUNCHES || all.bytes >= MOST_BYTES)) continue;
    struct counted_launch counted = {.kernel = kernel};
    if (recorder_order(all.recorder)->subject == SUBJECT_HEATMAP &&
        !(counted.heat = heat_begin(all.recorder, launch)))
        return NULL;
    counted.launch = *launch;
    table_lay_out(all.recorder, &counted);
    struct slot *slot = take_slot(place, counted.layout.size);
    if (!slot) {
        heat_release(counted.heat);
        recorder_abandon_launch(all.recorder, launch,
                                "it got no table: the GPU is full, or an earlier kernel faulted");
        return NULL;
    }
    slot->counted = counted;
    slot->counted.owner.launch = &slot->counted.launch;
    if ((counted.heat || place->ring) && !write_head(slot)) {
        places_abandon(slot, "its table could not be written");
        return NULL;
    }
    const struct block_filter *blocks = recorder_block_filter(all.recorder);
    *arguments = (struct probe_arguments){slot->table,
                                          slot->table + counted.layout.first_copy,
                                          counted.layout.copy_bytes,
                                          (uint16_t)(counted.layout.copy_count - 1),
                                          blocks != NULL,
                                          {{0}, {0}}};
    if (blocks) arguments->blocks = *blocks;
    return slot;
}

void places_queued(struct slot *slot, void *programs_stream) {
    if (!runtime_mark(slot->event, programs_stream)) {
        // The kernel may yet write to the table and the ring, so the slot is never used again.
        recorder_abandon_launch(all.recorder, &slot->counted.launch,
                                "it faulted, or a kernel before it did");
        return;
    }
    pthread_mutex_lock(&all.lock);
    slot->next = NULL;
    *all.end = slot;
    all.end = &slot->next;
    all.launches++;
    all.bytes += (size_t)1 << slot->size_class;
    pthread_mutex_unlock(&all.lock);
}

// Forgetting -------------------------------------------------------------------------------------

void places_forget(uint64_t key) {
    pthread_mutex_lock(&all.lock);
    struct place **link = &all.places, *place;
    while ((place = *link) && place->key != key) link = &place->next;
    if (place) *link = place->next;
    pthread_mutex_unlock(&all.lock);
    if (!place) return;
    ring_stop(place->drain);
    for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
        for (struct slot *slot = place->spare[size_class], *next; slot; slot = next)
            next = slot->next, free(slot);
    free(place);
}
