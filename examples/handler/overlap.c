// A handler that finds stores by different thread blocks to the same place. Thread blocks run in no
// fixed order, so which value remains is luck.
//
//     cc -O2 -shared -fPIC -I include examples/handler/overlap.c -o overlap.so
//     kernhone addresses --handler ./overlap.so examples/transpose.cu
//
// With --handler-argument 32 it looks for shared 32-byte sectors, in place of shared first bytes.
#include <kernhone/handler.h>
#include <stdio.h>
#include <stdlib.h>

struct owner {
    uint64_t place, block; // both from 1, so that 0 marks a free slot
};

struct state {
    struct kernhone_report *report;
    uint64_t grain;
    uint32_t grid[3];
    struct owner *owners; // a hash table, for the launch at hand
    size_t used, capacity;
    uint64_t stores, unchecked;
};

static bool fail(struct kernhone_error *error, const char *why) {
    snprintf(error->message, sizeof error->message, "%s", why);
    return false;
}

static bool start(void **opaque, struct kernhone_report *report, const char *argument,
                  struct kernhone_error *error) {
    long grain = argument ? strtol(argument, NULL, 10) : 1;
    if (grain < 1) return fail(error, "its argument is a number of bytes");
    struct state *state = *opaque = malloc(sizeof *state);
    if (!state) return fail(error, "out of memory");
    *state = (struct state){.report = report, .grain = (uint64_t)grain};
    return true;
}

static bool begin_launch(void *opaque, const struct kernhone_launch *launch,
                         struct kernhone_error *error) {
    (void)error;
    struct state *state = opaque;
    free(state->owners);
    state->owners = NULL;
    state->used = state->capacity = 0;
    for (int axis = 0; axis < 3; axis++) state->grid[axis] = launch->grid[axis];
    state->unchecked += launch->left_out;
    return true;
}

static struct owner *find(struct owner *owners, size_t capacity, uint64_t place) {
    size_t at = (place * 0x9e3779b97f4a7c15 >> 24) % capacity;
    while (owners[at].place && owners[at].place != place) at = (at + 1) % capacity;
    return &owners[at];
}

// Makes room for a request of any width.
static bool grow(struct state *state) {
    if (2 * (state->used + 64) < state->capacity) return true;
    size_t capacity = 2 * state->capacity + 1024;
    struct owner *owners = calloc(capacity, sizeof *owners);
    if (!owners) return false;
    for (size_t at = 0; at < state->capacity; at++)
        if (state->owners[at].place)
            *find(owners, capacity, state->owners[at].place) = state->owners[at];
    free(state->owners);
    state->owners = owners;
    state->capacity = capacity;
    return true;
}

static bool take_request(void *opaque, const struct kernhone_request *request,
                         struct kernhone_error *error) {
    struct state *state = opaque;
    const struct kernhone_site *site = request->site;
    if (site->space != KERNHONE_GLOBAL || site->access != KERNHONE_STORE) return true;
    if (!grow(state)) return fail(error, "out of memory");
    const uint32_t *at = request->block;
    uint64_t block = ((uint64_t)at[2] * state->grid[1] + at[1]) * state->grid[0] + at[0] + 1;
    int overlaps = 0;
    for (int lane = 0; lane < 64; lane++) {
        if (!(request->lane_mask >> lane & 1)) continue;
        uint64_t place = request->addresses[lane] / state->grain + 1;
        struct owner *owner = find(state->owners, state->capacity, place);
        overlaps += owner->place && owner->block != block;
        state->used += !owner->place;
        *owner = (struct owner){place, block};
        state->stores++;
    }
    struct kernhone_finding finding = {
        .kind = "overlap",
        .site = site,
        .cost = overlaps,
        .unit = "overwritten values",
        .message = "a thread block stores where another one has",
        .advice = "give each thread block its own part of the output, or use an atomic",
    };
    if (overlaps) state->report->add_finding(state->report, &finding);
    return true;
}

static void finish(void *opaque) {
    struct state *state = opaque;
    state->report->set_number(state->report, "stores checked", (double)state->stores);
    state->report->set_number(state->report, "requests not checked", (double)state->unchecked);
    free(state->owners);
    free(state);
}

const struct kernhone_handler kernhone_handler = {
    .version = KERNHONE_HANDLER_VERSION,
    .start = start,
    .begin_launch = begin_launch,
    .request = take_request,
    .finish = finish,
};
