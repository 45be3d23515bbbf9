// Folded stacks, which flame graph tools and speedscope read: "thread;main;solve 312".
#ifndef KERNHONE_REPORT_FOLDED_H
#define KERNHONE_REPORT_FOLDED_H

#include <stdio.h>

#include "base/document.h"

// A line for each item of the document's stacks[].
void report_folded(FILE *file, const json_t *document);

#endif
