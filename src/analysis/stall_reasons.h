// What each reason for a stall means, and what to try.
#ifndef KERNHONE_ANALYSIS_STALL_REASONS_H
#define KERNHONE_ANALYSIS_STALL_REASONS_H

struct stall_reason {
    const char *name;    // the vendor's
    const char *meaning; // follows "waiting for"
    const char *advice;  // NULL if waiting so is no fault
};

// An unknown name gets a general answer.
const struct stall_reason *stall_reason_find(const char *name);

#endif
