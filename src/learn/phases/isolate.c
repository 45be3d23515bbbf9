#include "learn/phases/isolate.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

// The child's last byte says how the work ended. Its exit status cannot, since a host that ignores
// SIGCHLD never sees it.
enum { SUCCEEDED = 'S', FAILED = 'F' };
static const char farewell[] = "\0end of answer";

// For work that waits for ever, and so uses no processor time.
enum { CLOCK_SECONDS_PER_CPU_SECOND = 60 };

static void exit_at_once(void) {
    _exit(1);
}

// The host's handlers would print a crash report, and remove the host's output files.
static void leave_host(unsigned cpu_seconds) {
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    atexit(exit_at_once);
    int nowhere = open("/dev/null", O_WRONLY);
    if (nowhere < 0 || dup2(nowhere, STDOUT_FILENO) < 0 || dup2(nowhere, STDERR_FILENO) < 0)
        _exit(1);

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){cpu_seconds, cpu_seconds + 1});
    alarm(cpu_seconds * CLOCK_SECONDS_PER_CPU_SECOND);
}

_Noreturn void isolation_reply(const struct isolation *isolation, const struct text *answer,
                               const struct error *error) {
    bool succeeded = answer && !answer->failed;
    const char *reply = succeeded ? text_string(answer) : answer ? "out of memory" : error->message;
    int to_parent = isolation->pipe;
    _exit(!(file_write_all(to_parent, reply, succeeded ? answer->length : strlen(reply)) &&
            file_write_all(to_parent, farewell, sizeof farewell) &&
            file_write_all(to_parent, &(char){succeeded ? SUCCEEDED : FAILED}, 1)));
}

static void read_all(int descriptor, struct text *reply) {
    char block[1 << 16];
    for (ssize_t count; (count = read(descriptor, block, sizeof block));) {
        if (count > 0) text_add_bytes(reply, block, (size_t)count);
        if (count < 0 && errno != EINTR) return;
    }
}

static bool interpret(const struct text *reply, int status, struct text *answer,
                      struct error *error) {
    if (reply->failed) return FAIL_NO_MEMORY(error);
    size_t length = reply->length - sizeof farewell - 1;
    if (reply->length > sizeof farewell &&
        memcmp(reply->bytes + length, farewell, sizeof farewell) == 0) {
        if (reply->bytes[reply->length - 1] == FAILED) return FAIL(error, "%s", reply->bytes);
        text_add_bytes(answer, reply->bytes, length);
        return !answer->failed || FAIL_NO_MEMORY(error);
    }
    if (!WIFSIGNALED(status)) return FAIL(error, "it ended early");
    if (WTERMSIG(status) == SIGXCPU || WTERMSIG(status) == SIGALRM)
        return FAIL(error, "it ran out of time");
    return FAIL(error, "it crashed");
}

bool isolation_start(struct isolation *isolation, unsigned cpu_seconds, struct error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return FAIL_ERRNO(error, "cannot make a pipe");
    isolation->child = fork();
    if (isolation->child == 0) {
        isolation->pipe = fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1);
        leave_host(cpu_seconds);
        return true;
    }
    if (isolation->child < 0) error_set_errno(error, "cannot start a process");
    close(ends[1]);
    isolation->pipe = ends[0];
    if (isolation->child < 0) close(ends[0]);
    return isolation->child > 0;
}

bool isolation_finish(const struct isolation *isolation, struct text *answer, struct error *error) {
    struct text reply = {0};
    read_all(isolation->pipe, &reply);
    close(isolation->pipe);
    int status = 0;
    while (waitpid(isolation->child, &status, 0) < 0 && errno == EINTR) continue;
    bool succeeded = interpret(&reply, status, answer, error);
    text_free(&reply);
    return succeeded;
}

bool isolate(isolated_work *work, const void *context, unsigned cpu_seconds, struct text *answer,
             struct error *error) {
    struct isolation isolation;
    if (!isolation_start(&isolation, cpu_seconds, error)) return false;
    if (isolation.child) return isolation_finish(&isolation, answer, error);
    struct text reply = {0};
    isolation_reply(&isolation, work(context, &reply, error) ? &reply : NULL, error);
}
