#include "learn/bridge/fifo.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "learn/bridge/tensor.h"

enum attempt { OPENED, NOT_YET, NEVER };
enum { FIRST_READ_SIZE = 4096 };

static const char peer_gone[] = "the peer closed its pipes without an answer";

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

void fifos_close(struct fifos *fifos) {
    close_descriptor(&fifos->out);
    close_descriptor(&fifos->in); // last, since it holds the lock
}

static enum attempt open_fifo(const char *path, int mode, int *descriptor, struct error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode)) {
        error_set(error, "%s is not a FIFO", path);
        return NEVER;
    }
    if ((*descriptor = open(path, mode | O_NONBLOCK | O_CLOEXEC)) >= 0) return OPENED;
    if (errno == ENOENT || errno == ENXIO) {
        error_set(error, errno == ENOENT ? "no peer has made %s" : "no peer is reading %s", path);
        return NOT_YET;
    }
    error_set_errno(error, "cannot open %s", path);
    return NEVER;
}

static bool still_names(const char *path, int descriptor) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

// A writer that is also a reader can never get SIGPIPE, which would end the compiler. The peer's
// death shows on the other FIFO.
static enum attempt become_reader_too(int *descriptor, struct error *error) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", *descriptor);
    int both = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (both < 0) error_set_errno(error, "cannot open %s", path);
    close(*descriptor);
    *descriptor = both;
    return both < 0 ? NEVER : OPENED;
}

// BASE.in stays open between attempts, because a peer opens BASE.out only once it has a reader
// there. A peer may replace both at any moment: when it starts, and to serve the next compiler.
static enum attempt try_to_open(struct fifos *fifos, const char *in_path, const char *out_path,
                                struct error *error) {
    if (fifos->in >= 0 && !still_names(in_path, fifos->in)) fifos_close(fifos);
    enum attempt attempt = fifos->in < 0 ? open_fifo(in_path, O_RDONLY, &fifos->in, error) : OPENED;
    if (attempt != OPENED) return attempt;
    if (flock(fifos->in, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        // Holding it would hide the other compiler's end from the peer.
        fifos_close(fifos);
        error_set(error, "another compiler is using %s", in_path);
        return NOT_YET;
    }
    if ((attempt = open_fifo(out_path, O_WRONLY, &fifos->out, error)) != OPENED) return attempt;
    if (still_names(in_path, fifos->in)) return become_reader_too(&fifos->out, error);
    fifos_close(fifos);
    error_set(error, "the peer keeps replacing %s", in_path);
    return NOT_YET;
}

bool fifos_open(struct fifos *fifos, const char *in_path, const char *out_path,
                struct deadline *deadline, struct error *error) {
    enum attempt attempt;
    while ((attempt = try_to_open(fifos, in_path, out_path, error)) == NOT_YET)
        if (!deadline_pause(deadline))
            return FAIL(error, "%s after %g s", error->message, deadline->seconds);
    return attempt == OPENED;
}

bool fifos_send(const struct fifos *fifos, struct text *frame, const struct deadline *deadline,
                struct error *error) {
    memcpy(frame->bytes, &(uint64_t){frame->length - FRAME_HEADER_SIZE}, FRAME_HEADER_SIZE);
    for (size_t sent = 0;;) {
        ssize_t count = write(fifos->out, frame->bytes + sent, frame->length - sent);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return FAIL_ERRNO(error, "cannot write to the peer");
        if (count > 0 && (sent += (size_t)count) == frame->length) return true;
        struct pollfd watched[] = {{fifos->out, POLLOUT, 0}, {fifos->in, 0, 0}};
        if (!deadline_wait(deadline, watched, 2))
            return FAIL(error, "the peer did not take the question in %g s", deadline->seconds);
        if (watched[1].revents) return FAIL(error, "%s", peer_gone);
    }
}

bool fifos_receive(const struct fifos *fifos, struct text *frame, size_t limit,
                   const struct deadline *deadline, struct error *error) {
    size_t received = 0, expected = 0;
    while (!expected || received < expected) {
        size_t room = expected ? expected : FIRST_READ_SIZE;
        if (!room_make(frame, room, error)) return false;
        if (!deadline_wait(deadline, &(struct pollfd){fifos->in, POLLIN, 0}, 1))
            return FAIL(error, "the peer did not %s in %g s",
                        received ? "finish its answer" : "answer", deadline->seconds);
        ssize_t count = read(fifos->in, frame->bytes + received, room - received);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
        if (count < 0) return FAIL_ERRNO(error, "cannot read from the peer");
        if (count == 0)
            return FAIL(error, "%s",
                        received ? "the peer closed its pipes in mid-answer" : peer_gone);
        received += (size_t)count;
        if (expected || received < FRAME_HEADER_SIZE) continue;
        uint64_t size;
        memcpy(&size, frame->bytes, sizeof size);
        if (size > limit)
            return FAIL(error, "the answer's frame claims %" PRIu64 " bytes, over the limit of %zu",
                        size, limit);
        expected = FRAME_HEADER_SIZE + size;
    }
    if (received > expected) return FAIL(error, "the peer sent more than one answer");
    frame->bytes[frame->length = received] = '\0';
    return true;
}
