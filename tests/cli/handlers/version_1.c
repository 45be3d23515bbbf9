// A handler as it was built against version 1 of the interface. It has its own copy of those
// declarations, so a change to the header that would break built handlers fails the tests. It
// prints each call, and fails where its argument says.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#ifndef VERSION
#define VERSION 1
#endif

struct site {
    const char *file;
    uint32_t line, column, space, access, bytes;
};

struct launch {
    const char *kernel, *arch;
    uint64_t process, number;
    uint32_t grid[3], block[3], wave_size;
    uint64_t left_out;
};

struct request {
    const struct site *site;
    uint64_t lane_mask;
    const uint64_t *addresses;
    uint32_t block[3], wave;
    uint64_t time_ns;
    int32_t die, engine, compute_unit;
};

struct finding {
    const char *kind;
    const struct site *site;
    double cost;
    const char *unit, *message, *advice;
};

struct report {
    void (*add_finding)(struct report *, const struct finding *);
    void (*set_number)(struct report *, const char *, double);
    void (*set_text)(struct report *, const char *, const char *);
};

static struct report *results;
static const struct finding remark = {"seen", NULL, 0.5, "halves", "a launch was seen", NULL};

static bool passes(const char *argument, const char *step, char *error) {
    if (!argument || strcmp(argument, step) != 0) return true;
    snprintf(error, 100, "it was told to fail in %s", step);
    return false;
}

static bool start(void **state, struct report *report, const char *argument, char *error) {
    *state = (void *)argument;
    results = report;
    puts("start");
    return passes(argument, "start", error);
}

static bool begin_launch(void *state, const struct launch *launch, char *error) {
    printf("begin %s %s %" PRIu64 " %" PRIu64 " %u %u %u %" PRIu64 "\n", launch->kernel,
           launch->arch, launch->process, launch->number, launch->grid[0], launch->block[0],
           launch->wave_size, launch->left_out);
    return passes(state, "begin", error);
}

static bool take(void *state, const struct request *request, char *error) {
    const struct site *site = request->site;
    printf("request %s %u %u %u %u %" PRIx64 " %" PRIu64 " %u %u %" PRIu64 " %d\n",
           strrchr(site->file, '/'), site->line, site->space, site->access, site->bytes,
           request->lane_mask, request->addresses[2] - request->addresses[0], request->block[0],
           request->wave, request->time_ns, request->compute_unit);
    return passes(state, "request", error);
}

static bool end_launch(void *state, const struct launch *launch, char *error) {
    printf("end %" PRIu64 "\n", launch->number);
    results->add_finding(results, &remark);
    return passes(state, "end", error);
}

static void finish(void *state) {
    puts("finish");
    results->set_text(results, "argument", state);
    results->set_number(results, "quarter", 0.25);
    if (state && strcmp(state, "late") == 0) results->add_finding(results, &remark);
}

const struct {
    uint32_t version;
    bool (*start)(void **, struct report *, const char *, char *);
    bool (*begin_launch)(void *, const struct launch *, char *);
    bool (*request)(void *, const struct request *, char *);
    bool (*end_launch)(void *, const struct launch *, char *);
    void (*finish)(void *);
} kernhone_handler __attribute__((visibility("default"))) = {VERSION, start,      begin_launch,
                                                             take,    end_launch, finish};
