// The signals of interest are blocked and read from a signalfd, so one poll loop serves the child's
// end, its output, the timeout and signals to pass on, and no handler is installed.
#include "base/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"

enum { OUTPUT, ERRORS, SIGNALS, WATCHED_COUNT };
// Another thread may take our SIGCHLD, so the loop also looks for itself this often.
enum { POLL_MILLISECONDS = 50, GRACE_SECONDS = 2 };

typedef ARRAY(const char *) strings;
typedef ARRAY(pid_t) processes;

struct child {
    pid_t id;
    struct pollfd watched[WATCHED_COUNT];
    struct text *sinks[SIGNALS];
    int write_ends[SIGNALS];
    processes doomed; // the child and its descendants, once the time is up
};

static bool is_replaced(const char *variable, const char *const *additions) {
    size_t name_length = strcspn(variable, "=") + 1;
    for (; additions && *additions; additions++)
        if (strncmp(*additions, variable, name_length) == 0) return true;
    return false;
}

static bool merge_environment(strings *merged, const char *const *additions) {
    for (char **variable = environ; *variable; variable++)
        if (!is_replaced(*variable, additions) && !ARRAY_PUSH(merged, *variable)) return false;
    for (; additions && *additions; additions++)
        if (!ARRAY_PUSH(merged, *additions)) return false;
    return ARRAY_PUSH(merged, NULL);
}

static bool open_pipes(struct child *child, struct error *error) {
    for (int stream = OUTPUT; stream <= ERRORS; stream++) {
        if (!child->sinks[stream]) continue;
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) return FAIL_ERRNO(error, "cannot make a pipe");
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        child->watched[stream].fd = ends[0];
        child->write_ends[stream] = ends[1];
    }
    return true;
}

static bool explain_spawn(const char *program, int cause, struct error *error) {
    bool has_folder = strchr(program, '/');
    if (cause != ENOENT)
        error_set_kind(error, ERROR_NOT_EXECUTABLE, "cannot run %s: %s", program, strerror(cause));
    else if (has_folder && file_exists(program))
        error_set_kind(error, ERROR_NOT_EXECUTABLE, "cannot run %s: its interpreter is missing",
                       program);
    else if (!has_folder && file_exists(program))
        error_set_kind(error, ERROR_NOT_FOUND, "%s: command not found. For the file here, say ./%s",
                       program, program);
    else
        error_set_kind(error, ERROR_NOT_FOUND, "%s: %s", program,
                       has_folder ? "no such program" : "command not found");
    return false;
}

static bool spawn(struct child *child, const struct child_options *options, const sigset_t *mask,
                  struct error *error) {
    strings environment = {0};
    if (!merge_environment(&environment, options->environment)) {
        ARRAY_FREE(&environment);
        return FAIL_NO_MEMORY(error);
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; options->detached && stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    if (options->output)
        posix_spawn_file_actions_adddup2(&actions, child->write_ends[OUTPUT], STDOUT_FILENO);
    else if (options->output_to_stderr)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (options->errors)
        posix_spawn_file_actions_adddup2(
            &actions, child->write_ends[child->sinks[ERRORS] ? ERRORS : OUTPUT], STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int cause = posix_spawnp(&child->id, options->arguments[0], &actions, &attributes,
                             (char *const *)options->arguments, (char *const *)environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    ARRAY_FREE(&environment);
    return cause == 0 || explain_spawn(options->arguments[0], cause, error);
}

static void close_once(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

static void drain_pipes(struct child *child) {
    for (int stream = OUTPUT; stream <= ERRORS; stream++) {
        int *descriptor = &child->watched[stream].fd;
        char buffer[1 << 14];
        ssize_t length = -1;
        while (*descriptor >= 0 && (length = read(*descriptor, buffer, sizeof buffer)) > 0)
            text_add_bytes(child->sinks[stream], buffer, (size_t)length);
        if (length == 0) close_once(descriptor);
    }
}

static void pass_signals_on(const struct child *child, struct child_result *result) {
    struct signalfd_siginfo received;
    while (read(child->watched[SIGNALS].fd, &received, sizeof received) == sizeof received) {
        if (received.ssi_signo != SIGCHLD) result->interruption = (int)received.ssi_signo;
        // What the terminal sends has reached the whole process group already.
        if (received.ssi_signo != SIGCHLD && received.ssi_code != SI_KERNEL)
            kill(child->id, (int)received.ssi_signo);
    }
}

static pid_t parent_of(const char *process) {
    char path[300];
    snprintf(path, sizeof path, "/proc/%s/stat", process);
    struct text status = {0};
    struct error ignored;
    // The line reads "id (name) S parent ...", and the name may hold anything.
    const char *name_end =
        file_read(path, 4096, &status, &ignored) ? strrchr(status.bytes, ')') : NULL;
    pid_t parent = name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
    text_free(&status);
    return parent;
}

// The child shares our process group, to keep the terminal, so its descendants are found by hand.
static void find_descendants(processes *found, pid_t root) {
    if (!ARRAY_PUSH(found, root)) return;
    for (size_t next = 0; next < found->count; next++) {
        DIR *all = opendir("/proc");
        if (!all) return;
        for (const struct dirent *entry; (entry = readdir(all));) {
            pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
            if (id > 0 && parent_of(entry->d_name) == found->items[next] && !ARRAY_PUSH(found, id))
                break;
        }
        closedir(all);
    }
}

static void signal_doomed(const struct child *child, int signal) {
    ARRAY_EACH (id, &child->doomed) kill(*id, signal);
}

static bool wait_for(struct child *child, double timeout_seconds, struct child_result *result,
                     struct error *error) {
    double deadline = now_seconds() + timeout_seconds;
    int status;
    for (pid_t ended; (ended = waitpid(child->id, &status, WNOHANG)) != child->id;) {
        if (ended < 0 && errno != EINTR) return FAIL_ERRNO(error, "cannot wait for a program");
        if (timeout_seconds > 0 && now_seconds() >= deadline) {
            if (!result->timed_out) find_descendants(&child->doomed, child->id);
            signal_doomed(child, result->timed_out ? SIGKILL : SIGTERM);
            result->timed_out = true;
            deadline = now_seconds() + GRACE_SECONDS;
        }
        poll(child->watched, WATCHED_COUNT, POLL_MILLISECONDS);
        drain_pipes(child);
        pass_signals_on(child, result);
    }
    drain_pipes(child);
    if (child->doomed.count) child->doomed.items[0] = child->doomed.items[--child->doomed.count];
    signal_doomed(child, SIGKILL);
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    return true;
}

bool child_run(const struct child_options *options, struct child_result *result,
               struct error *error) {
    static const int awaited[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t at = 0; at < COUNT_OF(awaited); at++) sigaddset(&blocked, awaited[at]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);

    *result = (struct child_result){0};
    struct child child = {
        .watched = {{-1, POLLIN, 0},
                    {-1, POLLIN, 0},
                    {signalfd(-1, &blocked, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN, 0}},
        .sinks = {options->output, options->errors == options->output ? NULL : options->errors},
        .write_ends = {-1, -1},
    };
    bool done = open_pipes(&child, error) && spawn(&child, options, &before, error);
    for (int stream = OUTPUT; stream <= ERRORS; stream++) close_once(&child.write_ends[stream]);
    done = done && wait_for(&child, options->timeout_seconds, result, error);

    // A Ctrl-C that ended the child may still be queued for us.
    struct signalfd_siginfo late;
    while (done && read(child.watched[SIGNALS].fd, &late, sizeof late) > 0)
        if (late.ssi_signo != SIGCHLD) result->interruption = (int)late.ssi_signo;
    for (int at = 0; at < WATCHED_COUNT; at++) close_once(&child.watched[at].fd);
    ARRAY_FREE(&child.doomed);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return done;
}
