// Addresses are PORT, HOST:PORT, [IPV6]:PORT or unix:PATH. With no host it is the loopback one.
// Sockets are non-blocking, and -1 after a failure.
#ifndef KERNHONE_BRIDGE_GRPC_SOCKET_H
#define KERNHONE_BRIDGE_GRPC_SOCKET_H

#include "base/error.h"
#include "learn/bridge/deadline.h"

struct address {
    const char *path; // of a Unix socket, inside the string that was parsed; or NULL
    char host[256], port[8];
};

bool address_parse(struct address *address, const char *string, struct error *error);

// With `patient`, it keeps trying while nothing listens there.
int socket_connect(const struct address *address, bool patient, struct deadline *deadline,
                   struct error *error);

// For a Unix socket, the caller removes the file afterwards.
int socket_listen(const struct address *address, struct error *error);

// Sets errno on failure.
int socket_accept(int listener);

#endif
