#include "learn/bridge/grpc/socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"

enum { SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC, BACKLOG = 8 };

bool address_parse(struct address *address, const char *string, struct error *error) {
    *address = (struct address){.host = "127.0.0.1"};
    if (starts_with(string, "unix:")) {
        address->path = string + strlen("unix:");
        size_t most = sizeof((struct sockaddr_un *)0)->sun_path - 1;
        return (*address->path && strlen(address->path) <= most) ||
               FAIL(error, "a socket's path has 1 to %zu bytes", most);
    }
    const char *colon = strrchr(string, ':'), *port = colon ? colon + 1 : string;
    long number = strtol(port, NULL, 10);
    size_t length = colon ? (size_t)(colon - string) : 0;
    if (port[strspn(port, "0123456789")] || number < 1 || number > UINT16_MAX ||
        length >= sizeof address->host)
        return FAIL(error,
                    "an address is PORT, HOST:PORT or unix:PATH, with a port from 1 to 65535");
    snprintf(address->port, sizeof address->port, "%ld", number);
    size_t bracketed = length > 2 && string[0] == '[' && string[length - 1] == ']';
    if (length)
        snprintf(address->host, sizeof address->host, "%.*s", (int)(length - 2 * bracketed),
                 string + bracketed);
    return true;
}

// The socket addresses that an address stands for.
struct places {
    struct addrinfo *first, local;
    struct sockaddr_un file;
};

static bool places_find(struct places *places, const struct address *address, struct error *error) {
    *places = (struct places){.file.sun_family = AF_UNIX};
    if (address->path) {
        memcpy(places->file.sun_path, address->path, strlen(address->path) + 1);
        places->local = (struct addrinfo){.ai_family = AF_UNIX,
                                          .ai_addr = (struct sockaddr *)&places->file,
                                          .ai_addrlen = sizeof places->file};
        places->first = &places->local;
        return true;
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int fault = getaddrinfo(address->host, address->port, &hints, &places->first);
    return !fault || FAIL(error, "cannot find the host %s: %s", address->host, gai_strerror(fault));
}

static void places_free(struct places *places) {
    if (places->first != &places->local) freeaddrinfo(places->first);
}

static int give_up(int descriptor, int cause) {
    close(descriptor);
    errno = cause;
    return -1;
}

// Every message is a whole request or answer, so there is nothing to gain by waiting for more.
static int without_delay(int descriptor) {
    if (descriptor >= 0) setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return descriptor;
}

// Trying a free port of this machine again and again can end with TCP picking it for our own end.
static bool talks_to_itself(int descriptor) {
    struct sockaddr_storage own, other;
    socklen_t own_size = sizeof own, other_size = sizeof other;
    return getsockname(descriptor, (struct sockaddr *)&own, &own_size) == 0 &&
           getpeername(descriptor, (struct sockaddr *)&other, &other_size) == 0 &&
           own_size == other_size && memcmp(&own, &other, own_size) == 0;
}

static int connect_to(const struct addrinfo *place, const struct deadline *deadline) {
    int descriptor = socket(place->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (descriptor < 0) return -1;
    int cause = connect(descriptor, place->ai_addr, place->ai_addrlen) == 0 ? 0 : errno;
    if (cause == EINPROGRESS) {
        if (!deadline_wait(deadline, &(struct pollfd){descriptor, POLLOUT, 0}, 1))
            return give_up(descriptor, ETIMEDOUT);
        getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    if (!cause && talks_to_itself(descriptor)) cause = ECONNREFUSED;
    return cause ? give_up(descriptor, cause) : without_delay(descriptor);
}

int socket_connect(const struct address *address, bool patient, struct deadline *deadline,
                   struct error *error) {
    struct places places;
    if (!places_find(&places, address, error)) return -1;
    int descriptor = -1;
    bool may_come_up;
    do {
        may_come_up = false;
        for (struct addrinfo *place = places.first; place && descriptor < 0;
             place = place->ai_next) {
            if ((descriptor = connect_to(place, deadline)) >= 0) break;
            may_come_up |= errno == ECONNREFUSED || errno == ENOENT || errno == EAGAIN;
            error_set_errno(error, "cannot reach the server");
        }
    } while (descriptor < 0 && patient && may_come_up && deadline_pause(deadline));
    if (descriptor < 0 && deadline_left(deadline) <= 0)
        error_set(error, "no server came up in %g s", deadline->seconds);
    places_free(&places);
    return descriptor;
}

static int listen_at(const struct addrinfo *place) {
    int descriptor = socket(place->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (descriptor < 0) return -1;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, place->ai_addr, place->ai_addrlen) != 0 ||
        listen(descriptor, BACKLOG) != 0)
        return give_up(descriptor, errno);
    return descriptor;
}

// A compiler that was killed leaves its socket's file behind.
static void remove_if_abandoned(const char *path, const struct addrinfo *place) {
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode)) return;
    struct deadline at_once = deadline_after(0);
    int descriptor = connect_to(place, &at_once);
    if (descriptor >= 0)
        close(descriptor);
    else if (errno == ECONNREFUSED)
        unlink(path);
}

int socket_listen(const struct address *address, struct error *error) {
    struct places places;
    if (!places_find(&places, address, error)) return -1;
    if (address->path) remove_if_abandoned(address->path, places.first);
    int descriptor = -1;
    for (struct addrinfo *place = places.first; place && descriptor < 0; place = place->ai_next)
        if ((descriptor = listen_at(place)) < 0) error_set_errno(error, "cannot listen there");
    places_free(&places);
    return descriptor;
}

int socket_accept(int listener) {
    return without_delay(accept4(listener, NULL, NULL, SOCKET_FLAGS));
}
