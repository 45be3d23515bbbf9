// All waiting for a peer goes through here, so that it sleeps and it ends.
#ifndef KERNHONE_BRIDGE_DEADLINE_H
#define KERNHONE_BRIDGE_DEADLINE_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

struct deadline {
    double seconds; // how long it was set for
    double end, pause;
};

struct deadline deadline_after(double seconds);
double deadline_left(const struct deadline *deadline);

// Sleeps until one of the descriptors is ready. False once the time is up, even if one is, so that
// a peer that never stops talking cannot hold the caller.
bool deadline_wait(const struct deadline *deadline, struct pollfd *watched, size_t count);

// Sleeps before another try at something that cannot be waited for, a little longer each time.
// False once the time is up.
bool deadline_pause(struct deadline *deadline);

#endif
