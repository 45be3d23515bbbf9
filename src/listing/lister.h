// One way of disassembling. listing.c has the table of them.
#ifndef KERNHONE_LISTING_LISTER_H
#define KERNHONE_LISTING_LISTER_H

#include "base/array.h"
#include "base/text.h"
#include "run/line_table.h"
#include "run/run.h"

struct listed_instruction {
    uint64_t offset;
    const char *text, *label;  // `label` is NULL unless a branch leads here
    struct source_line source; // with no file where it is unknown
};

struct listed_function {
    uint64_t kernel;
    const char *symbol;
    ARRAY(struct listed_instruction) instructions; // to be filled
};

// One saved code object, and the functions that are wanted from it.
struct listing {
    const char *path, *arch_name;
    struct text bytes;
    ARRAY(struct listed_function) functions;
    struct arena arena; // for the instructions' strings
};

struct lister {
    bool (*knows)(const struct text *bytes);
    bool (*list)(struct listing *listing, struct error *error);
};

extern const struct lister cubin_lister, amd_lister, amd_bundle_lister, ir_lister;

// Runs a program to its end, with its stdout in `output` unless that is NULL. `words` ends with
// NULL. If it fails, the error has the first line of its complaint.
bool lister_run(const char *const *words, struct text *output, struct error *error);

// Goes on with a file that was made from the listing's own, such as the code compiled from IR.
bool lister_hand_on(struct listing *listing, const char *path, struct error *error);

#endif
