#include "learn/bridge/grpc/roles.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const double goodbye_seconds = 0.25;

bool server_open(struct server *server, const struct endpoint *endpoint, struct error *error) {
    server->listener = socket_listen(&endpoint->address, error);
    return server->listening = server->listener >= 0;
}

static void stop_listening(struct server *server, const struct endpoint *endpoint) {
    for (size_t at = 0; at < MOST_CALLERS; at++)
        if (&server->callers[at] != server->peer) connection_close(&server->callers[at]);
    if (!server->listening) return;
    if (endpoint->address.path) unlink(endpoint->address.path);
    close(server->listener);
    server->listening = false;
}

// Whether a whole call of the method waits for its answer. One of another method is turned away.
static bool has_call(struct connection *connection, const struct endpoint *endpoint) {
    if (!connection->call.complete) return false;
    if (strcmp(connection->call.path, endpoint->path) == 0) return true;
    struct error reason;
    error_set(&reason, "the compiler serves only %s", endpoint->path);
    connection_refuse(connection, GRPC_UNIMPLEMENTED, reason.message);
    return false;
}

// The oldest caller makes room, so that silent ones cannot keep the peer out.
static bool admit(struct server *server, const struct endpoint *endpoint, struct error *error) {
    int socket = socket_accept(server->listener);
    if (socket < 0)
        return errno == EAGAIN || errno == EINTR || errno == ECONNABORTED ||
               FAIL_ERRNO(error, "cannot accept a connection");
    struct connection *caller = &server->callers[server->accepted++ % MOST_CALLERS];
    connection_close(caller);
    return connection_open(caller, socket, true, endpoint->limit, error);
}

static bool await_peer(struct server *server, const struct endpoint *endpoint,
                       const struct deadline *deadline, struct error *error) {
    while (!server->peer) {
        struct pollfd watched[MOST_CALLERS + 1] = {[MOST_CALLERS] = {server->listener, POLLIN, 0}};
        for (size_t at = 0; at < MOST_CALLERS; at++)
            watched[at] = connection_watch(&server->callers[at]);
        if (!deadline_wait(deadline, watched, MOST_CALLERS + 1))
            return FAIL(error, "no peer called %s in %g s", endpoint->path, deadline->seconds);
        for (size_t at = 0; at < MOST_CALLERS && !server->peer; at++) {
            struct connection *caller = &server->callers[at];
            if (watched[at].revents && !connection_turn(caller, error)) connection_close(caller);
            if (has_call(caller, endpoint)) server->peer = caller;
        }
        if (!server->peer && watched[MOST_CALLERS].revents && !admit(server, endpoint, error))
            return false;
    }
    stop_listening(server, endpoint);
    return true;
}

static bool await_call(struct connection *peer, const struct endpoint *endpoint,
                       const struct deadline *deadline, struct error *error) {
    if (!connection_flush(peer, error)) return false;
    while (!has_call(peer, endpoint)) {
        struct pollfd watched = connection_watch(peer);
        if (!deadline_wait(deadline, &watched, 1))
            return FAIL(error, "the peer did not answer in %g s", deadline->seconds);
        if (!connection_turn(peer, error)) return false;
    }
    return true;
}

// A peer that gave up on its call never sees the question, so its next would not be the advice.
static bool still_waiting(struct connection *peer, struct error *error) {
    int32_t stream = peer->call.stream;
    return connection_receive(peer, error) &&
           (peer->call.stream == stream ||
            FAIL(error, "the peer gave up waiting for the question"));
}

const struct call *server_exchange(struct server *server, const struct endpoint *endpoint,
                                   const struct text *question, struct deadline *deadline,
                                   struct error *error) {
    bool exchanged = await_peer(server, endpoint, deadline, error) &&
                     still_waiting(server->peer, error) &&
                     connection_respond(server->peer, question, error) &&
                     await_call(server->peer, endpoint, deadline, error);
    return exchanged ? &server->peer->call : NULL;
}

void server_close(struct server *server, const struct endpoint *endpoint) {
    stop_listening(server, endpoint);
    if (!server->peer) return;
    struct error ignored;
    bool answered = server->peer->call.complete &&
                    connection_respond(server->peer, &(struct text){0}, &ignored);
    struct deadline deadline = deadline_after(answered ? goodbye_seconds : 0);
    connection_leave(server->peer, &deadline);
}
