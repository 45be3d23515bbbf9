// File names. Results live in the arena, and are NULL when memory runs out.
#ifndef KERNHONE_BASE_PATH_H
#define KERNHONE_BASE_PATH_H

#include <stdbool.h>

#include "base/arena.h"

// `name` inside `folder`; `name` alone if it is absolute or the folder is NULL or empty.
char *path_join(struct arena *arena, const char *folder, const char *name);
// From the current folder, without "." parts. Links are not followed, and the file need not exist.
char *path_absolute(struct arena *arena, const char *path);
char *path_folder(struct arena *arena, const char *path);
// The part after the last slash. It points into `path`.
const char *path_name(const char *path);

// Searches PATH as a shell does. NULL when there is no such program.
char *path_find_program(struct arena *arena, const char *name);

// Whether a source file belongs to a toolkit, a compiler or a kernel language's library. Code that
// is inlined from there is charged to the line that called it.
bool path_is_vendor_header(const char *path);

#endif
