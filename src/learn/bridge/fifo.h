// Frames over a pair of FIFOs: eight bytes of length, then that many. The peer makes BASE.in, which
// the compiler reads, and BASE.out.
#ifndef KERNHONE_BRIDGE_FIFO_H
#define KERNHONE_BRIDGE_FIFO_H

#include "base/error.h"
#include "base/text.h"
#include "learn/bridge/deadline.h"

enum { FRAME_HEADER_SIZE = 8 };

struct fifos {
    int in, out; // both non-blocking; -1 when closed
};

// Waits until a peer listens, and no other compiler is using these FIFOs.
bool fifos_open(struct fifos *fifos, const char *in_path, const char *out_path,
                struct deadline *deadline, struct error *error);
void fifos_close(struct fifos *fifos);

// Sends a frame that starts with room for its header, which this fills in.
bool fifos_send(const struct fifos *fifos, struct text *frame, const struct deadline *deadline,
                struct error *error);

// Replaces `frame` with the next one, header included, and puts a zero after it. One whose header
// claims more than `limit` bytes is refused before they are read.
bool fifos_receive(const struct fifos *fifos, struct text *frame, size_t limit,
                   const struct deadline *deadline, struct error *error);

#endif
