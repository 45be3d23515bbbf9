// Runs work in a forked copy of this process, so that whatever goes wrong there costs nothing here.
#ifndef KERNHONE_LEARN_PHASES_ISOLATE_H
#define KERNHONE_LEARN_PHASES_ISOLATE_H

#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"

typedef bool isolated_work(const void *context, struct text *answer, struct error *error);

// Appends what the work put in its `answer`. It fails if the work does, or crashes, exits, or takes
// more than `cpu_seconds` of processor time: unlike a clock's time, that does not depend on how
// busy the machine is. What the work prints is dropped. The caller must have no other thread.
bool isolate(isolated_work *work, const void *context, unsigned cpu_seconds, struct text *answer,
             struct error *error);

// The same in steps, for work that begins when the caller returns.
struct isolation {
    pid_t child; // 0 in the copy
    int pipe;
};

// Returns in both processes. The copy must end in isolation_reply, and this one call the last.
bool isolation_start(struct isolation *isolation, unsigned cpu_seconds, struct error *error);
// With no answer, the work has failed, and `error` says why.
__attribute__((noreturn)) void isolation_reply(const struct isolation *isolation,
                                               const struct text *answer,
                                               const struct error *error);
bool isolation_finish(const struct isolation *isolation, struct text *answer, struct error *error);

#endif
