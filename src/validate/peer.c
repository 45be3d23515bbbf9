#include "validate/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

// Out of the way of the numbers that the child gives them.
static int move_up(int descriptor) {
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, WINDOW_DESCRIPTOR + 1);
    close(descriptor);
    return moved;
}

static int spawn(struct peer *peer, const char *const *line, bool is_heard, int socket,
                 int window) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= (is_heard ? STDIN_FILENO : STDERR_FILENO); stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    if (is_heard) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, SOCKET_DESCRIPTOR);
    posix_spawn_file_actions_adddup2(&actions, window, WINDOW_DESCRIPTOR);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int cause =
        posix_spawn(&peer->id, line[0], &actions, &attributes, (char *const *)line, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

bool peer_start(struct peer *peer, const char *const *line, bool is_heard, struct error *error) {
    *peer = (struct peer){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL_ERRNO(error, "cannot start %s", line[0]);
    int theirs = move_up(ends[1]), window = move_up(memfd_create("window", MFD_CLOEXEC));
    peer->socket = ends[0];
    peer->window = ftruncate(window, WINDOW_BYTES) == 0
                       ? mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, window, 0)
                       : MAP_FAILED;
    int cause = peer->window == MAP_FAILED ? errno : spawn(peer, line, is_heard, theirs, window);
    close(theirs);
    close(window);
    if (!cause) return true;
    close(peer->socket);
    if (peer->window != MAP_FAILED) munmap(peer->window, WINDOW_BYTES);
    peer->id = 0;
    return FAIL(error, "cannot start %s: %s", line[0], strerror(cause));
}

void peer_doom(const struct peer *peer) {
    if (peer->id) kill(-peer->id, SIGKILL);
}

// Gives its status.
static int end(struct peer *peer) {
    int status = 0;
    peer_doom(peer);
    while (waitpid(peer->id, &status, 0) < 0 && errno == EINTR) continue;
    close(peer->socket);
    munmap(peer->window, WINDOW_BYTES);
    peer->id = 0;
    return status;
}

void peer_stop(struct peer *peer) {
    if (peer->id) end(peer);
}

void peer_allow(struct peer *peer, double seconds) {
    peer->seconds = seconds;
    peer->deadline = seconds > 0 ? now_seconds() + seconds : 0;
}

static bool is_late(struct peer *peer, struct error *error) {
    if (!peer->deadline || now_seconds() < peer->deadline) return false;
    peer_stop(peer);
    peer->trouble = TROUBLE_TIMEOUT;
    error_set(error, "it did not finish in %.3g s", peer->seconds);
    return true;
}

// A process that is ending closes its socket first, and keeps its own status when it is killed
// then.
static bool mourn(struct peer *peer, struct error *error) {
    int status = end(peer);
    peer->trouble = TROUBLE_CRASH;
    return WIFSIGNALED(status) ? FAIL(error, "it was ended by signal %d (%s)", WTERMSIG(status),
                                      strsignal(WTERMSIG(status)))
                               : FAIL(error, "it exited with %d", WEXITSTATUS(status));
}

// Its own children may keep the socket open.
static bool has_ended(const struct peer *peer) {
    siginfo_t ending = {0};
    return waitid(P_PID, (id_t)peer->id, &ending, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ending.si_pid;
}

static bool transfer(struct peer *peer, char *bytes, size_t size, bool sends, struct error *error) {
    enum { POLL_MILLISECONDS = 50 };
    if (!peer->id) return FAIL(error, "its process has ended");
    while (size) {
        ssize_t moved = sends ? send(peer->socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                              : recv(peer->socket, bytes, size, MSG_DONTWAIT);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
            continue;
        }
        if (!moved || (errno != EAGAIN && errno != EINTR)) return mourn(peer, error);
        if (poll(&(struct pollfd){peer->socket, sends ? POLLOUT : POLLIN, 0}, 1, POLL_MILLISECONDS))
            continue;
        if (has_ended(peer)) return mourn(peer, error);
        if (is_late(peer, error)) return false;
    }
    return true;
}

bool peer_send(struct peer *peer, const void *bytes, size_t size, struct error *error) {
    return transfer(peer, (char *)bytes, size, true, error);
}

bool peer_receive(struct peer *peer, void *bytes, size_t size, struct error *error) {
    return transfer(peer, bytes, size, false, error);
}

bool peer_await(struct peer *peer, char value, struct error *error) {
    enum { SPINS_BETWEEN_LOOKS = 1 << 20 };
    for (unsigned spins = 1; __atomic_load_n(peer->window, __ATOMIC_ACQUIRE) != value; spins++) {
        if (spins % SPINS_BETWEEN_LOOKS) continue;
        if (poll(&(struct pollfd){peer->socket, POLLIN, 0}, 1, 0) > 0) return true;
        if (has_ended(peer)) return mourn(peer, error);
        if (is_late(peer, error)) return false;
    }
    return true;
}
