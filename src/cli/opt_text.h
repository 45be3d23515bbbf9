#ifndef KERNHONE_CLI_OPT_TEXT_H
#define KERNHONE_CLI_OPT_TEXT_H

#include <stdio.h>

#include "base/document.h"

// The two documents of `kernhone opt`, for people.
void opt_text(FILE *file, const json_t *document);
void opt_decisions_text(FILE *file, const json_t *document);

#endif
