// One end of a gRPC connection that carries one unary call at a time, in plain text. nghttp2 speaks
// HTTP/2; gRPC adds only a few headers and five bytes before each message. All of it runs on the
// caller's thread, where gRPC's own library would start several inside the compiler.
#ifndef KERNHONE_BRIDGE_GRPC_CONNECTION_H
#define KERNHONE_BRIDGE_GRPC_CONNECTION_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "learn/bridge/deadline.h"

enum grpc_status {
    GRPC_NO_STATUS = -1,
    GRPC_OK = 0,
    GRPC_UNIMPLEMENTED = 12,
};

struct call {
    int32_t stream; // 0 when no call is open
    bool complete;  // the other end has sent all of its side
    bool refused;   // the server never began it, so it may be made again
    char path[512];
    int http_status, status;
    char status_message[1024];
    struct text received, sending; // each with gRPC's prefix
    size_t sent;
};

// A zeroed struct is a closed connection. It must not move while it is open.
struct connection {
    struct nghttp2_session *session;
    int socket;
    bool is_server;
    bool leaving;   // the other end takes no more calls
    bool too_large; // it sent a message over the limit
    size_t limit;
    struct text unsent;
    size_t unsent_at;
    struct call call;
};

// Takes the socket, even if it fails.
bool connection_open(struct connection *connection, int socket, bool is_server, size_t limit,
                     struct error *error);
void connection_close(struct connection *connection);

// Sends what is queued and says goodbye, waiting until the deadline at most. Then closes.
void connection_leave(struct connection *connection, const struct deadline *deadline);

// These three never wait, and fail if the connection is lost. The last sends and then receives.
bool connection_flush(struct connection *connection, struct error *error);
bool connection_receive(struct connection *connection, struct error *error);
bool connection_turn(struct connection *connection, struct error *error);

// What to wait for before the next turn.
struct pollfd connection_watch(const struct connection *connection);

// These queue a call, the answer to the open one, or its refusal.
bool connection_request(struct connection *connection, const char *authority, const char *path,
                        const struct text *message, double timeout_seconds, struct error *error);
bool connection_respond(struct connection *connection, const struct text *message,
                        struct error *error);
void connection_refuse(struct connection *connection, enum grpc_status status, const char *reason);

// The one message of a complete call, which lasts until the next begins.
bool call_message(const struct call *call, const char **bytes, size_t *size, struct error *error);

#endif
