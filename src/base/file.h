// Whole files and folders.
#ifndef KERNHONE_BASE_FILE_H
#define KERNHONE_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/text.h"

bool file_exists(const char *path);

// Appends the file to `contents`. A file of more than `limit` bytes is refused.
bool file_read(const char *path, size_t limit, struct text *contents, struct error *error);

// Writes a temporary file beside `path` and renames it, so readers see all of it or the old one.
bool file_replace(const char *path, const void *bytes, size_t size, struct error *error);

// Likewise, with the contents of another file.
bool file_copy(const char *from, const char *to, struct error *error);

// Writes all the bytes to a descriptor. False, with errno, if it cannot.
bool file_write_all(int descriptor, const void *bytes, size_t size);

// Makes the folder and its parents, as `mkdir -p` does.
bool folder_make(const char *path, struct error *error);

// Removes a file or a folder with its contents, as far as it can. Links are not followed.
void folder_remove(const char *path);

#endif
