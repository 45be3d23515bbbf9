// What may come next on a command line.
#ifndef KERNHONE_CLI_COMPLETE_H
#define KERNHONE_CLI_COMPLETE_H

#include "base/arena.h"

// `words` follow "kernhone" and end with NULL; the last is the one being typed, and may be empty.
// Prints "words" or, if a file's name would do too, "files"; then a line for each way to complete
// that word, with a tab and a description.
void complete(const char *const *words, struct arena *arena);

#endif
