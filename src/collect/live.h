// The allocations of a process that kernels can reach. They are kept only for a heatmap or a
// capture.
#ifndef KERNHONE_COLLECT_LIVE_H
#define KERNHONE_COLLECT_LIVE_H

#include "collect/recorder.h"

// `kind` is a literal: "device", "managed", "pinned" or "variable". `name` may be NULL. Whatever a
// new allocation overlaps is taken to have been freed.
void live_add(struct recorder *recorder, uint64_t base, uint64_t size, const char *kind,
              const char *name);
// Memory that was mapped into reserved addresses. An array may run on into the next such piece.
void live_add_piece(struct recorder *recorder, uint64_t base, uint64_t size);
// Forgets all that overlaps these addresses.
void live_remove(struct recorder *recorder, uint64_t base, uint64_t size);

#endif
