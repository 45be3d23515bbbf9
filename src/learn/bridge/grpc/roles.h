// The compiler's two roles. In both it sends a question and gets the advice for it, so a policy
// need not know which it plays. Zeroed structs may be closed.
#ifndef KERNHONE_BRIDGE_GRPC_ROLES_H
#define KERNHONE_BRIDGE_GRPC_ROLES_H

#include "learn/bridge/grpc/connection.h"
#include "learn/bridge/grpc/socket.h"

struct endpoint {
    struct address address;
    const char *authority, *path; // as HTTP has them
    size_t limit;
};

struct client {
    struct connection connection;
    bool has_connected;
};

// Makes one call, and gives it once the server has ended it, with whatever status.
const struct call *client_exchange(struct client *client, const struct endpoint *endpoint,
                                   const struct text *question, struct deadline *deadline,
                                   struct error *error);
void client_close(struct client *client);

// A server holds the peer's last call open, answers it with the next question, and finds the advice
// in the call after that. The first connection to call the method is the peer for good.
enum { MOST_CALLERS = 8 };
struct server {
    bool listening;
    int listener;
    struct connection callers[MOST_CALLERS], *peer;
    size_t accepted;
};

bool server_open(struct server *server, const struct endpoint *endpoint, struct error *error);
const struct call *server_exchange(struct server *server, const struct endpoint *endpoint,
                                   const struct text *question, struct deadline *deadline,
                                   struct error *error);
// Answers the open call with an empty message.
void server_close(struct server *server, const struct endpoint *endpoint);

#endif
