#include "learn/bridge/grpc/roles.h"

// Servers close idle connections, so a closed one is opened again. Only the first time is it worth
// waiting for a server that is not there: later, that means it has died.
static bool ensure_connection(struct client *client, const struct endpoint *endpoint,
                              struct deadline *deadline, struct error *error) {
    struct connection *connection = &client->connection;
    if (connection->session && connection_receive(connection, error) && !connection->leaving)
        return true;
    connection_close(connection);
    int socket = socket_connect(&endpoint->address, !client->has_connected, deadline, error);
    client->has_connected = true;
    return socket >= 0 && connection_open(connection, socket, false, endpoint->limit, error);
}

static bool await_end(struct connection *connection, const struct deadline *deadline,
                      struct error *error) {
    if (!connection_flush(connection, error)) return false;
    while (connection->call.stream && !connection->call.complete) {
        struct pollfd watched = connection_watch(connection);
        if (!deadline_wait(deadline, &watched, 1))
            return FAIL(error, "the peer did not answer in %g s", deadline->seconds);
        if (!connection_turn(connection, error)) return false;
    }
    return true;
}

const struct call *client_exchange(struct client *client, const struct endpoint *endpoint,
                                   const struct text *question, struct deadline *deadline,
                                   struct error *error) {
    struct connection *connection = &client->connection;
    do {
        if (!ensure_connection(client, endpoint, deadline, error) ||
            !connection_request(connection, endpoint->authority, endpoint->path, question,
                                deadline->seconds, error) ||
            !await_end(connection, deadline, error))
            return NULL;
        if (connection->call.complete) return &connection->call;
    } while (connection->call.refused && deadline_pause(deadline));
    error_set(error, "the peer dropped the call");
    return NULL;
}

void client_close(struct client *client) {
    struct deadline at_once = deadline_after(0);
    connection_leave(&client->connection, &at_once);
}
