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

// What the run lacks: unprobed kernels, why it is partial, remarks.
void run_text_closing(const struct page *page, const json_t *document);

#endif
