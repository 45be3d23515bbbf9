// Builds what a plan describes, in a process of its own.
#ifndef KERNHONE_LEARN_PHASES_CANDIDATE_H
#define KERNHONE_LEARN_PHASES_CANDIDATE_H

#include "kernhone/embed.h"
#include "learn/phases/job.h"

enum { EMBEDDING_SIZE = 300 };

// What the policy sees of a module.
struct portrait {
    float embedding[EMBEDDING_SIZE]; // of length 1, unless there is no code
    float length;                    // what the embedding was divided by
    float functions;
};

struct candidate {
    struct plan plan;
    struct measure measure;
    struct portrait portrait;
    struct text bitcode, code;
    bool is_hosts; // it comes from the host's own pipeline, which may differ from LLVM's default
};

struct workshop {
    const struct job *job;
    const struct kernhone_vocabulary *vocabulary;
};

// The host's own result. On failure, as below, there is nothing to free.
bool candidate_plain(const struct workshop *workshop, struct candidate *plain, struct error *error);

// `base` with one more action. If that leaves the module and the options as they are, no code is
// generated: the result has the measure of `base`, and no code.
bool candidate_extend(const struct workshop *workshop, const struct candidate *base, uint8_t action,
                      struct candidate *candidate, struct error *error);

void candidate_free(struct candidate *candidate);

// Appends the plan's result in any form.
bool candidate_render(const struct job *job, const struct plan *plan, enum product product,
                      struct text *rendered, struct error *error);

#endif
