// Reads the rules that compilers and linkers write for Make, to learn which files a build used.
#ifndef KERNHONE_TOOLCHAIN_DEPFILE_H
#define KERNHONE_TOOLCHAIN_DEPFILE_H

#include <stdbool.h>

#include "base/error.h"
#include "toolchain/words.h"

// Adds the prerequisites of the first rule, but for those that `files` has already.
void depfile_parse(const char *rules, struct words *files);
bool depfile_read(const char *path, struct words *files, struct error *error);

#endif
