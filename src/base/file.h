// Whole files and folders.
#ifndef KERNHONE_BASE_FILE_H
#define KERNHONE_BASE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

bool file_exists(const char *path);

// Appends the file to `contents`. A file of more than `limit` bytes is refused.
bool file_read(const char *path, size_t limit, struct text *contents, struct error *error);

// A file that takes the place of `path` once it is whole, so readers see all of it or the old one.
// Where the file system allows, it has no name until then, and a process that dies leaves nothing.
struct replacement {
    int descriptor;
    bool has_name;
    const char *path;
    char temporary[PATH_MAX + 64];
};

// Both give false, with errno, if they cannot. The second closes the descriptor, and gives false
// too if the file is not kept.
bool replacement_begin(struct replacement *replacement, const char *path);
bool replacement_end(struct replacement *replacement, bool keeps);

// The same, all at once.
bool file_replace(const char *path, const void *bytes, size_t size, struct error *error);

// Likewise, with the contents of another file.
bool file_copy(const char *from, const char *to, struct error *error);

// Writes all the bytes to a descriptor. False, with errno, if it cannot.
bool file_write_all(int descriptor, const void *bytes, size_t size);

// Makes the folder and its parents, as `mkdir -p` does.
bool folder_make(const char *path, struct error *error);

// TMPDIR, or /tmp if that is unset or empty.
const char *folder_for_temporaries(void);

// Makes a new, private folder there. The caller removes it.
char *folder_make_temporary(struct arena *arena, struct error *error);

// Removes a file or a folder with its contents, as far as it can. Links are not followed.
void folder_remove(const char *path);

#endif
