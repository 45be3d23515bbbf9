// Which source lines to count: `file[:lines,...][;file...]`, where lines are N, or N:M without M.
// A file that starts with a slash must be the whole path; any other is a path's last parts.
#ifndef KERNHONE_COLLECT_SCOPE_H
#define KERNHONE_COLLECT_SCOPE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

struct scope_entry {
    const char *file;
    uint64_t first_line, end_line;
};

// A zeroed scope lets everything through.
struct scope {
    struct arena arena;
    ARRAY(struct scope_entry) entries;
};

// Adds to the scope. A wrong word is a usage error that starts with `source`, and has a caret.
bool scope_parse(struct scope *scope, const char *source, const char *words, struct error *error);
void scope_free(struct scope *scope);

// Code with no line is outside any scope that has an entry.
bool scope_wants(const struct scope *scope, const char *file, uint64_t line);

#endif
