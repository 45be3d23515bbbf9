// What the text reports about a run have in common.
#ifndef KERNHONE_REPORT_RUN_TEXT_H
#define KERNHONE_REPORT_RUN_TEXT_H

#include "report/page.h"

// "measured on NVIDIA H100", or "emulated as sm_90".
void run_text_add_origin(struct text *text, const json_t *document);

// "launch 7" under --per-launch, else "3 launches".
void run_text_add_launches(struct text *text, const json_t *kernel);

// For a run with no entry in kernels[]: says so, and names the kernels that did run.
void run_text_nothing_selected(const struct page *page, const json_t *document);

// The place and message, the source line with a caret under the byte `at`, and the advice.
void run_text_finding(const struct page *page, const json_t *finding, size_t at);

// The findings of each kernel, as an array of arrays in the order of kernels[]. To be released.
json_t *run_text_findings_by_kernel(const json_t *document);

// "3 kernels", or under --per-launch "3 launches".
void run_text_add_kernel_count(struct text *text, const json_t *document);

// " --filter-x 0:2", and so for each filter that changes what a launch's numbers mean.
void run_text_add_filters(struct text *text, const json_t *document);

// The usual frame of a report: a verdict, which is followed by the origin and a full stop; each
// kernel's part, followed by its findings; and the closing.
struct run_text {
    void (*add_verdict)(struct text *text, const json_t *document);
    void (*write_kernel)(const struct page *page, const json_t *document, const json_t *kernel);
    void (*write_ending)(const struct page *page, const json_t *document); // may be NULL
};
void run_text_write(const struct page *page, const json_t *document, const struct run_text *parts);

// Says that a list was cut, if `left_out` is not 0.
void run_text_rest(const struct page *page, const char *lead, uint64_t left_out);

// What the run lacks: unprobed kernels, why it is partial, remarks.
void run_text_closing(const struct page *page, const json_t *document);

#endif
