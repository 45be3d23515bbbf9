// Which libraries' kernels to count. The rules are lines: '-' and a glob to leave out what matches,
// or '+' and a glob to count nothing else. Leaving out wins.
#ifndef KERNHONE_COLLECT_LIBRARIES_H
#define KERNHONE_COLLECT_LIBRARIES_H

#include <stdbool.h>

// In a glob, `*` and `?` stay within one name, and `**` does not. One without a slash is matched
// against the file's name alone. A library matches by its path, or by where its links lead.
bool libraries_want(const char *rules, const char *path);

// Whether the rules want the program or library that holds `image`. If none does, as with code
// compiled at run time, it is the one from which the calling thread entered the GPU's runtime.
bool libraries_want_image(const char *rules, const void *image);

#endif
