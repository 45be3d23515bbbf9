// Any bytes from the other end of a connection, to a client and to a server, and any bytes as the
// message inside: Kernhone's own, and each kind of field of users.proto.
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "fuzz/fuzz.h"
#include "learn/bridge/grpc/connection.h"
#include "learn/bridge/grpc/service.h"

static struct error error;
static const struct service_choice choices[] = {
    {0},
    {USERS_PROTO, "getAdvice", NULL, false},
    {USERS_PROTO, "colour", "data", false},
    {USERS_PROTO, "colour", "text", false},
    {USERS_PROTO, "colour", "scores", false},
    {USERS_PROTO, "colour", "kind", true},
};
static struct service *services[COUNT_OF(choices)];

static void read_message(const char *bytes, size_t size) {
    for (size_t at = 0; at < COUNT_OF(choices); at++) {
        if (!services[at] && !(services[at] = service_open(&choices[at], &error))) abort();
        struct tensor advice;
        struct text converted = {0};
        if (service_read(services[at], bytes, size, &advice, &error))
            tensor_as(&advice, KERNHONE_FLOAT32, &converted, &error);
        text_free(&converted);
    }
}

static void converse(const uint8_t *bytes, size_t size, bool is_server) {
    static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    int ends[2];
    struct connection connection;
    struct text message = {.bytes = "question", .length = 8};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0 ||
        write(ends[1], preface, is_server ? strlen(preface) : 0) < 0 ||
        write(ends[1], bytes, size) < 0 || shutdown(ends[1], SHUT_WR) != 0 ||
        !connection_open(&connection, ends[0], is_server, 200, &error) ||
        (!is_server && !connection_request(&connection, "localhost", "/S/f", &message, 1, &error)))
        abort();
    while (connection_turn(&connection, &error)) {
        const char *received;
        size_t received_size;
        if (!connection.call.complete) continue;
        if (call_message(&connection.call, &received, &received_size, &error))
            read_message(received, received_size);
        if (is_server && size % 2) connection_refuse(&connection, GRPC_UNIMPLEMENTED, "no 100%");
        if (is_server && size % 2 == 0) connection_respond(&connection, &message, &error);
    }
    struct deadline at_once = deadline_after(0);
    connection_leave(&connection, &at_once);
    close(ends[1]);
}

static void write_field(const uint8_t *bytes, size_t size) {
    char *name = strndup((const char *)bytes, size);
    struct tensor feature = {name, KERNHONE_UINT8, 1, {size % 3}, size % 3, bytes};
    struct text message = {0};
    if (name) service_write(services[2], &feature, 1, 1, &message, &error);
    text_free(&message);
    free(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    read_message((const char *)bytes, size);
    write_field(bytes, size);
    converse(bytes, size, false);
    converse(bytes, size, true);
    return 0;
}
