// Runs the launches of one capture again, in a worker. Memory goes back to its old addresses. A
// module's variables cannot, so pointers to them are translated on the way in and out.
//
// After a failure, `trouble` says whose it was. The next replayer_load starts a new worker if need
// be.
#ifndef KERNHONE_VALIDATE_REPLAYER_H
#define KERNHONE_VALIDATE_REPLAYER_H

#include "base/text.h"
#include "collect/filter.h"
#include "validate/peer.h"

// A byte of these stands for each byte of memory.
enum mark { MARK_READ = 1, MARK_WRITTEN = 2 }; // read means: before it was written

struct placed_memory {
    uint64_t address; // 0 for a variable that the code lacks
    uint64_t first_mark;
};

struct move {
    uint64_t from, to, size;
};

struct replayer {
    const struct capture *capture;
    bool watches;                // it can take footprints
    double seconds;              // for each launch, as the caller sets it; 0 for no limit
    const struct filter *choice; // picks the kernel in changed code; may be NULL

    enum trouble trouble;
    struct peer peer;
    enum runner runner; // of the peer
    int unheard;        // reservations that it has not answered yet
    const struct captured_launch *launch;
    struct blob code;    // that is loaded
    struct text kernels; // in it, one a line
    ARRAY(struct placed_memory) placed;
    ARRAY(struct move) moves; // of the variables
    uint64_t marks;
};

// All the workers of a validation. Code that is patched for footprints is neither timed nor judged,
// so on an NVIDIA GPU both sides share a third. Zeroed, none has started.
struct replays {
    bool expects_candidates; // set by the caller, so that their worker starts early
    struct replayer reference, candidate, patched;
    struct replayer
        *watcher; // for the side that was last served; NULL if no footprint can be taken
};

// Turns one side's worker, and the watcher, to a capture. They get ready while other work goes on.
void replays_serve(struct replays *replays, struct replayer *side, const struct capture *capture,
                   const struct filter *choice);
// For when the watcher's work is done, and that of `side` unless it is NULL. Starting on an NVIDIA
// GPU is slow, so there they stay, with no memory.
void replays_release(struct replays *replays, struct replayer *side);
void replays_close(struct replays *replays);

// Memory is then to be written whole.
bool replayer_load(struct replayer *replayer, const struct captured_launch *launch,
                   struct error *error);
// The same, but its variables hold what the code gives them at first.
bool replayer_load_afresh(struct replayer *replayer, const struct captured_launch *launch,
                          struct error *error);
// At most a window. `memory` is an index into the launch's. What lies outside it reads as zeros.
bool replayer_write(struct replayer *replayer, uint32_t memory, uint64_t offset, const void *bytes,
                    size_t size, struct error *error);
bool replayer_read(struct replayer *replayer, uint32_t memory, int64_t offset, void *bytes,
                   size_t size, struct error *error);

bool replayer_launch(struct replayer *replayer, struct error *error);
// In the emulator: with the warps in another order, and poison in shared memory.
bool replayer_launch_unkindly(struct replayer *replayer, struct error *error);
// Launches, and takes the footprint. Its marks are then read from a multiple of the window on.
bool replayer_watch(struct replayer *replayer, struct watched *watched, struct error *error);
bool replayer_read_marks(struct replayer *replayer, uint32_t memory, uint64_t offset,
                         uint8_t *marks, size_t size, struct error *error);

// Some bytes of one memory.
struct stretch {
    uint32_t memory;
    uint64_t begin, end;
};

// Each timed launch starts with these as they are now.
bool replayer_remember(struct replayer *replayer, const struct stretch *stretches, size_t count,
                       struct error *error);
bool replayer_time(struct replayer *replayer, double *microseconds, struct error *error);

#endif
