// Runs work in a forked copy of this process, so that whatever goes wrong there costs nothing here.
#ifndef KERNHONE_LEARN_PHASES_ISOLATE_H
#define KERNHONE_LEARN_PHASES_ISOLATE_H

#include "base/error.h"
#include "base/text.h"

typedef bool isolated_work(const void *context, struct text *answer, struct error *error);

// Appends what the work put in its `answer`. It fails if the work does, or crashes, exits, or takes
// more than `cpu_seconds` of processor time: unlike a clock's time, that does not depend on how
// busy the machine is. What the work prints is dropped. The caller must have no other thread.
bool isolate(isolated_work *work, const void *context, unsigned cpu_seconds, struct text *answer,
             struct error *error);

#endif
