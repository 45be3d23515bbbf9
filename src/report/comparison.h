// What the views of a comparison share.
#ifndef KERNHONE_REPORT_COMPARISON_H
#define KERNHONE_REPORT_COMPARISON_H

#include "base/document.h"
#include "base/text.h"
#include "report/numbers.h"

// These take a kernel or a line.
bool comparison_has_changed(const json_t *item);
const json_t *comparison_main_measure(const json_t *document, const json_t *item);

bool comparison_has_moved(const json_t *line);
// Where the line is, or was if it is gone. Nothing if it has no place in the source.
void comparison_add_place(struct text *text, const json_t *line, size_t columns);
// "launch 2, " under --per-launch.
void comparison_add_launch(struct text *text, const json_t *kernel);

// "-76%", "3.2x", "new" or "gone".
void comparison_add_change(struct text *text, const json_t *measure);

// One side of a measure, "before" or "after". The result lives to the end of the enclosing block.
#define IN_MEASURE(measure, side) comparison_format(NUMBER_BUFFER, measure, side)
const char *comparison_format(char *buffer, const json_t *measure, const char *side);

#endif
