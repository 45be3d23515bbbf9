#include "learn/bridge/grpc/connection.h"

#include <endian.h>
#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"

enum { PREFIX_SIZE = 5, BATCH_SIZE = 1 << 16, WINDOW_SIZE = 1 << 30 };

static const char peer_gone[] = "the peer closed the connection";

static nghttp2_nv header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void call_begin(struct call *call, int32_t stream) {
    call->stream = stream;
    call->complete = call->refused = false;
    call->path[0] = call->status_message[0] = '\0';
    call->http_status = 0;
    call->status = GRPC_NO_STATUS;
    text_clear(&call->received);
}

static size_t claimed_size(const struct text *received) {
    uint32_t size;
    memcpy(&size, received->bytes + 1, sizeof size);
    return be32toh(size);
}

bool call_message(const struct call *call, const char **bytes, size_t *size, struct error *error) {
    const struct text *received = &call->received;
    if (received->failed) return FAIL_NO_MEMORY(error);
    if (received->length < PREFIX_SIZE || claimed_size(received) != received->length - PREFIX_SIZE)
        return FAIL(error, "the peer did not send exactly one whole message");
    if (received->bytes[0]) return FAIL(error, "the peer compressed its message; turn that off");
    *bytes = received->bytes + PREFIX_SIZE;
    *size = received->length - PREFIX_SIZE;
    return true;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    struct connection *connection = context;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    if (connection->call.stream)
        nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
    else
        call_begin(&connection->call, frame->hd.stream_id);
    return 0;
}

// gRPC writes a status's message as in a URL. Control characters are not passed on.
static void copy_unescaped(char *out, size_t room, const char *value) {
    for (; *value && room > 1; room--) {
        unsigned char letter = (unsigned char)*value++;
        if (letter == '%' && strspn(value, "0123456789abcdefABCDEF") >= 2) {
            letter = (unsigned char)strtol((char[]){value[0], value[1], '\0'}, NULL, 16);
            value += 2;
        }
        *out++ = (char)(letter < ' ' ? ' ' : letter);
    }
    *out = '\0';
}

static int status_number(const char *value) {
    size_t digits = strspn(value, "0123456789");
    return digits && digits < 4 && !value[digits] ? (int)strtol(value, NULL, 10) : GRPC_NO_STATUS;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame,
                     const uint8_t *name_bytes, size_t name_size, const uint8_t *value_bytes,
                     size_t value_size, uint8_t flags, void *context) {
    (void)session, (void)name_size, (void)value_size, (void)flags;
    struct call *call = &((struct connection *)context)->call;
    const char *name = (const char *)name_bytes, *value = (const char *)value_bytes;
    if (frame->hd.stream_id != call->stream) return 0;
    if (strcmp(name, ":path") == 0) snprintf(call->path, sizeof call->path, "%s", value);
    if (strcmp(name, ":status") == 0) call->http_status = status_number(value);
    if (strcmp(name, "grpc-status") == 0) call->status = status_number(value);
    if (strcmp(name, "grpc-message") == 0)
        copy_unescaped(call->status_message, sizeof call->status_message, value);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t size, void *context) {
    (void)session, (void)flags;
    struct connection *connection = context;
    struct text *received = &connection->call.received;
    if (stream != connection->call.stream) return 0;
    text_add_bytes(received, bytes, size);
    bool is_grpc = connection->is_server || connection->call.http_status == 200;
    connection->too_large =
        received->length > PREFIX_SIZE + connection->limit ||
        (is_grpc && received->length >= PREFIX_SIZE && claimed_size(received) > connection->limit);
    return connection->too_large ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    (void)session;
    struct connection *connection = context;
    if (frame->hd.type == NGHTTP2_GOAWAY) connection->leaving = true;
    if ((frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
        frame->hd.stream_id == connection->call.stream && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        connection->call.complete = true;
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context) {
    (void)session;
    struct connection *connection = context;
    if (stream != connection->call.stream) return 0;
    connection->call.stream = 0;
    connection->call.refused = code == NGHTTP2_REFUSED_STREAM;
    if (connection->is_server) connection->call.complete = false;
    return 0;
}

static bool check(int code, struct error *error) {
    return code >= 0 || FAIL(error, "the peer does not speak gRPC: %s", nghttp2_strerror(code));
}

bool connection_open(struct connection *connection, int socket, bool is_server, size_t limit,
                     struct error *error) {
    *connection = (struct connection){.socket = socket, .is_server = is_server, .limit = limit};
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) == 0) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
        nghttp2_session *session;
        if ((is_server ? nghttp2_session_server_new
                       : nghttp2_session_client_new)(&session, callbacks, connection) == 0)
            connection->session = session;
        nghttp2_session_callbacks_del(callbacks);
    }
    if (!connection->session) {
        close(socket);
        return FAIL_NO_MEMORY(error);
    }
    // The limit bounds what is kept, so flow control would only add round trips. Without a bound on
    // streams, nghttp2 would remember every closed one.
    nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_SIZE},
                                         {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 8},
                                         {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}};
    if (nghttp2_submit_settings(connection->session, 0, settings, COUNT_OF(settings)) == 0 &&
        nghttp2_session_set_local_window_size(connection->session, 0, 0, WINDOW_SIZE) == 0)
        return true;
    connection_close(connection);
    return FAIL_NO_MEMORY(error);
}

void connection_close(struct connection *connection) {
    if (!connection->session) return;
    nghttp2_session_del(connection->session);
    close(connection->socket);
    text_free(&connection->unsent);
    text_free(&connection->call.received);
    text_free(&connection->call.sending);
    *connection = (struct connection){0};
}

// Frames are gathered, so that a small call is one packet.
static bool gather(struct connection *connection, struct error *error) {
    text_clear(&connection->unsent);
    connection->unsent_at = 0;
    while (connection->unsent.length < BATCH_SIZE) {
        const uint8_t *bytes;
        ssize_t size = nghttp2_session_mem_send(connection->session, &bytes);
        if (size <= 0) return check((int)size, error);
        text_add_bytes(&connection->unsent, bytes, (size_t)size);
        if (connection->unsent.failed) return FAIL_NO_MEMORY(error);
    }
    return true;
}

static bool socket_fault(struct error *error) {
    if (errno == EAGAIN || errno == EINTR) return true;
    if (errno == EPIPE || errno == ECONNRESET) return FAIL(error, "%s", peer_gone);
    return FAIL_ERRNO(error, "the connection failed");
}

bool connection_flush(struct connection *connection, struct error *error) {
    const struct text *unsent = &connection->unsent;
    for (;;) {
        if (connection->unsent_at == unsent->length && !gather(connection, error)) return false;
        if (!unsent->length) return true;
        ssize_t count = send(connection->socket, unsent->bytes + connection->unsent_at,
                             unsent->length - connection->unsent_at, MSG_NOSIGNAL);
        if (count < 0) return socket_fault(error);
        connection->unsent_at += (size_t)count;
    }
}

bool connection_receive(struct connection *connection, struct error *error) {
    if (!nghttp2_session_want_read(connection->session))
        return FAIL(error, "%s", connection->leaving ? peer_gone : "the peer does not speak gRPC");
    uint8_t bytes[BATCH_SIZE / 2];
    ssize_t count = recv(connection->socket, bytes, sizeof bytes, 0);
    if (count < 0) return socket_fault(error);
    if (count == 0) return FAIL(error, "%s", peer_gone);
    ssize_t used = nghttp2_session_mem_recv(connection->session, bytes, (size_t)count);
    if (connection->too_large)
        return FAIL(error, "the peer's message is over the limit of %zu bytes", connection->limit);
    return check((int)used, error);
}

bool connection_turn(struct connection *connection, struct error *error) {
    return connection_flush(connection, error) && connection_receive(connection, error);
}

struct pollfd connection_watch(const struct connection *connection) {
    if (!connection->session) return (struct pollfd){.fd = -1};
    // A session that has ended wants nothing, and the next turn reports that.
    bool has_work = connection->unsent_at < connection->unsent.length ||
                    nghttp2_session_want_write(connection->session) ||
                    !nghttp2_session_want_read(connection->session);
    return (struct pollfd){connection->socket, (short)(POLLIN | (has_work ? POLLOUT : 0)), 0};
}

void connection_leave(struct connection *connection, const struct deadline *deadline) {
    if (!connection->session) return;
    struct error ignored;
    bool open = connection_flush(connection, &ignored);
    nghttp2_submit_goaway(connection->session, 0,
                          nghttp2_session_get_last_proc_stream_id(connection->session),
                          NGHTTP2_NO_ERROR, NULL, 0);
    // Closing with bytes unread resets the connection, which could cost the client its last answer.
    if (open && connection_flush(connection, &ignored) && connection->is_server) {
        char unread[4096];
        shutdown(connection->socket, SHUT_WR);
        while (deadline_wait(deadline, &(struct pollfd){connection->socket, POLLIN, 0}, 1) &&
               recv(connection->socket, unread, sizeof unread, 0) > 0) {
        }
    }
    connection_close(connection);
}

static ssize_t give_data(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)source;
    struct connection *connection = context;
    struct call *call = &connection->call;
    // A server may answer a call, and so end it, before it has read all of it.
    if (stream != call->stream) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    size_t left = call->sending.length - call->sent, size = left < room ? left : room;
    memcpy(out, call->sending.bytes + call->sent, size);
    call->sent += size;
    if (size == left) *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (size == left && connection->is_server) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_nv trailer = header("grpc-status", "0");
        if (nghttp2_submit_trailer(session, stream, &trailer, 1) != 0)
            return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    return (ssize_t)size;
}

static const nghttp2_data_provider provider = {.read_callback = give_data};

static bool queue_message(struct call *call, const struct text *message, struct error *error) {
    text_clear(&call->sending);
    call->sent = 0;
    text_add_bytes(&call->sending, "", 1);
    text_add_bytes(&call->sending, &(uint32_t){htobe32((uint32_t)message->length)}, 4);
    text_add_bytes(&call->sending, message->bytes, message->length);
    return !call->sending.failed || FAIL_NO_MEMORY(error);
}

bool connection_request(struct connection *connection, const char *authority, const char *path,
                        const struct text *message, double timeout_seconds, struct error *error) {
    // Rounded well up, so that our own clock runs out first and the header seldom changes.
    char timeout[16];
    snprintf(timeout, sizeof timeout, "%dS", (int)timeout_seconds + 2);
    nghttp2_nv headers[] = {
        header(":method", "POST"),       header(":scheme", "http"),
        header(":path", path),           header(":authority", authority),
        header("te", "trailers"),        header("content-type", "application/grpc"),
        header("grpc-timeout", timeout),
    };
    if (!queue_message(&connection->call, message, error)) return false;
    int32_t stream = nghttp2_submit_request(connection->session, NULL, headers, COUNT_OF(headers),
                                            &provider, NULL);
    call_begin(&connection->call, stream > 0 ? stream : 0);
    return check(stream, error);
}

bool connection_respond(struct connection *connection, const struct text *message,
                        struct error *error) {
    nghttp2_nv headers[] = {header(":status", "200"), header("content-type", "application/grpc")};
    connection->call.complete = false;
    return queue_message(&connection->call, message, error) &&
           check(nghttp2_submit_response(connection->session, connection->call.stream, headers,
                                         COUNT_OF(headers), &provider),
                 error);
}

void connection_refuse(struct connection *connection, enum grpc_status status, const char *reason) {
    char number[8];
    snprintf(number, sizeof number, "%d", status);
    struct text escaped = {0};
    for (const unsigned char *letter = (const unsigned char *)reason; *letter; letter++)
        text_format(&escaped, *letter < ' ' || *letter > '~' || *letter == '%' ? "%%%02X" : "%c",
                    *letter);
    nghttp2_nv headers[] = {header(":status", "200"), header("content-type", "application/grpc"),
                            header("grpc-status", number),
                            header("grpc-message", text_string(&escaped))};
    connection->call.complete = false;
    nghttp2_submit_response(connection->session, connection->call.stream, headers,
                            COUNT_OF(headers), NULL);
    text_free(&escaped);
}
