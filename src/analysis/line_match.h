// Tells which line of one run became which of another, though the source was edited in between.
// Lines are matched by their text, so it does not matter where they moved, or to what file.
#ifndef KERNHONE_ANALYSIS_LINE_MATCH_H
#define KERNHONE_ANALYSIS_LINE_MATCH_H

#include "run/sources.h"

#define NO_PARTNER SIZE_MAX

struct matched_line {
    const char *file; // NULL, and `line` 0, for what has no place in the source
    uint64_t line;
    const char *what; // only lines with the same one are matched; never NULL
    size_t partner;   // the result: its position on the other side, or NO_PARTNER
};

struct match_side {
    struct sources *sources;
    struct matched_line *lines; // of one kernel, in the order of the source
    size_t count;
};

// `is_complete`: no line is missing by chance, as it may be from samples; so if just one of a kind
// is left on each side, it was rewritten. False when memory runs out.
bool lines_match(const struct match_side *before, const struct match_side *after, bool is_complete);

#endif
