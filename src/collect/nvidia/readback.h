// Gives each launch a table, and reads the tables back without ever holding a launch up.
//
// Tables come from a fixed pool for each context. They are read when the program itself waits for
// their stream, so kernels that depend on each other still run side by side. Only a program that
// fills the pool without waiting is made to wait, as the driver's own queue would make it.
//
// The driver holds locks of its own during some callbacks, so once the pool is set up, no lock of
// ours is held across a call to the Sanitizer API.
#ifndef KERNHONE_COLLECT_NVIDIA_READBACK_H
#define KERNHONE_COLLECT_NVIDIA_READBACK_H

#include <sanitizer.h>

#include "collect/nvidia/module.h"
#include "collect/recorder.h"

struct readback;

// Takes the pool at once if it can, before the program has taken all memory. NULL if out of memory.
struct readback *readback_open(struct recorder *recorder, CUcontext context);
// To be asked before each launch: why there is no pool, or NULL. A context from cuCtxCreate is not
// ready when the driver announces it, so the first call tries again.
const char *readback_obstacle(struct readback *readback);
// Reads what is pending first. The driver frees the pool with the context.
void readback_close(struct readback *readback);

// Takes over a selected launch that is about to be queued on `stream`. Gives the word for its
// callbacks, or 0 after recording why it goes uncounted.
uint64_t readback_add(struct readback *readback, struct launch *launch,
                      const struct kernel_facts *facts, Sanitizer_StreamHandle stream);
// Enters a node's word, which may be 0, in the directory of the graph that this thread is launching
// on `stream`. Gives the word that leads to the directory, or 0 if there is no room for it.
uint64_t readback_enter_node(struct readback *readback, uint64_t grid_id, uint64_t word,
                             Sanitizer_StreamHandle stream);
// Takes back the launch that this thread has just added.
void readback_withdraw(const char *reason);
// Says that the launches which this thread has added are now in their stream.
void readback_queued(struct readback *readback);

// Reads the tables of the launches queued on one stream, or on all. It waits for them if need be.
void readback_stream(struct readback *readback, Sanitizer_StreamHandle stream);
void readback_all(struct readback *readback);
// Waits for the stream, and leaves its tables to the next reading. When a thread ends, the driver
// destroys its stream under a lock that comes after the one a copy takes: a copy could deadlock.
// It also waits for any thread that is using the stream to make room in the pool.
void readback_stream_ending(struct readback *readback, Sanitizer_StreamHandle stream);

// Around the program's wait for a whole context. It reads what was queued before, and touches none
// of those streams, since other threads may be destroying them.
void readback_context_waiting(void);
void readback_context_waited(struct readback *readback);

#endif
