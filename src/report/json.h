// The one JSON writer.
#ifndef KERNHONE_REPORT_JSON_H
#define KERNHONE_REPORT_JSON_H

#include <stdio.h>

#include "base/document.h"

// Indented, except that an object or array with none inside it takes one line.
void report_json(FILE *file, const json_t *document);

#endif
