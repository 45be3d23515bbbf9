// A child process that Kernhone talks to, and does not trust to answer. It inherits a socket and a
// window of shared memory, as worker/protocol.h says.
#ifndef KERNHONE_VALIDATE_PEER_H
#define KERNHONE_VALIDATE_PEER_H

#include <sys/types.h>

#include "validate/worker/protocol.h"

// Why a side could not do what was asked.
enum trouble {
    TROUBLE_OWN,   // Kernhone failed
    TROUBLE_CRASH, // its code did
    TROUBLE_TIMEOUT,
};

// Zeroed, it has not started.
struct peer {
    pid_t id;
    int socket;
    char *window;
    double seconds, deadline; // of what it is doing; 0 for no limit
    enum trouble trouble;     // after a failure, which also stops it
};

// `line` ends with NULL. What it prints is dropped, or with `is_heard` goes to stderr.
bool peer_start(struct peer *peer, const char *const *line, bool is_heard, struct error *error);
// Kills it with all that it started. It may be started again.
void peer_stop(struct peer *peer);
// The same without waiting, so that several can end at once. peer_stop must follow.
void peer_doom(const struct peer *peer);

// Gives it so long, from now, for all that follows. 0 is no limit.
void peer_allow(struct peer *peer, double seconds);
bool peer_send(struct peer *peer, const void *bytes, size_t size, struct error *error);
bool peer_receive(struct peer *peer, void *bytes, size_t size, struct error *error);
// Spins until the window's first byte is `value`, or until the peer has something to say.
bool peer_await(struct peer *peer, char value, struct error *error);

#endif
