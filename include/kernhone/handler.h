// Your own analysis of the requests that `kernhone addresses` logs. docs/handlers.md is the manual.
//
// A handler is a shared library that defines `kernhone_handler` and links nothing of Kernhone's. It
// runs in Kernhone's process, on one thread, after the program has ended.
//
// Later versions only add members to the ends of these structs, and go on loading a handler that
// was built for an earlier one.
#ifndef KERNHONE_HANDLER_H
#define KERNHONE_HANDLER_H

#include <stdbool.h>
#include <stdint.h>

#include "common.h"

#define KERNHONE_HANDLER_VERSION 1

enum kernhone_space { KERNHONE_GLOBAL, KERNHONE_SHARED, KERNHONE_LOCAL };
enum kernhone_access { KERNHONE_LOAD, KERNHONE_STORE, KERNHONE_ATOMIC };

// A memory access in the source. Each has one pointer, which is valid until `finish` returns.
struct kernhone_site {
    const char *file;      // NULL, and `line` 0, without a line table
    uint32_t line, column; // from 1; 0 if unknown
    uint32_t space;        // enum kernhone_space
    uint32_t access;       // enum kernhone_access
    uint32_t bytes;        // for each lane; 0 for a bulk copy
};

struct kernhone_launch {
    const char *kernel;       // demangled
    const char *arch;         // "sm_90", "gfx942"
    uint64_t process, number; // as --per-launch shows them
    uint32_t grid[3], block[3];
    uint32_t wave_size;
    uint64_t left_out; // requests that it made and the log lacks, as after --max-requests
};

// One wave executing one memory instruction. It is valid until the call returns.
struct kernhone_request {
    const struct kernhone_site *site;
    uint64_t lane_mask;                // the active lanes; never 0
    const uint64_t *addresses;         // by lane; only those in the mask mean anything
    uint32_t block[3], wave;           // the thread block, and the wave within it
    uint64_t time_ns;                  // on the device's clock; 0 if unknown
    int32_t die, engine, compute_unit; // -1 if unknown
};

struct kernhone_finding {
    const char *kind;                 // a short name, such as "overlap"
    const struct kernhone_site *site; // from a request; may be NULL
    double cost;                      // the greatest comes first
    const char *unit, *message, *advice;
};

// Where a handler's results go, so that they appear in every format. It is valid from `start` until
// `finish` returns. Strings are copied.
struct kernhone_report {
    // From begin_launch, request or end_launch. Findings of one kind and site in one kernel become
    // one, with the sum of their costs.
    void (*add_finding)(struct kernhone_report *report, const struct kernhone_finding *finding);
    // At any time. A later value replaces an earlier one of that name.
    void (*set_number)(struct kernhone_report *report, const char *name, double value);
    void (*set_text)(struct kernhone_report *report, const char *name, const char *value);
};

// Any function may be NULL. One that fails writes a message in `error` and returns false; then only
// `finish` is still called, and Kernhone exits with 125.
struct kernhone_handler {
    uint32_t version; // KERNHONE_HANDLER_VERSION

    // Called before the program runs, so a wrong argument costs no time. `argument` is from
    // --handler-argument, or NULL. What it puts in `*state` is passed to the others. If it fails,
    // nothing more is called.
    bool (*start)(void **state, struct kernhone_report *report, const char *argument,
                  struct kernhone_error *error);
    // Launches come one at a time, in order. Each wave's requests come in the order it made them.
    bool (*begin_launch)(void *state, const struct kernhone_launch *launch,
                         struct kernhone_error *error);
    bool (*request)(void *state, const struct kernhone_request *request,
                    struct kernhone_error *error);
    bool (*end_launch)(void *state, const struct kernhone_launch *launch,
                       struct kernhone_error *error);
    // Sets the last results, and frees the state.
    void (*finish)(void *state);
};

#ifdef __cplusplus
KERNHONE_API const struct kernhone_handler kernhone_handler;
#else
extern KERNHONE_API const struct kernhone_handler kernhone_handler;
#endif

#endif
