// The kernels of an AMD code object, or of a bundle of them that is not compressed.
#ifndef KERNHONE_VALIDATE_WORKER_DESCRIPTORS_H
#define KERNHONE_VALIDATE_WORKER_DESCRIPTORS_H

#include <string.h>

#include "base/text.h"

// Adds each name once, on a line of its own. They are found among the strings of the symbol tables.
static inline void descriptors_list(const char *code, size_t size, struct text *kernels) {
    static const char ending[] = ".kd";
    for (const char *end = code;
         (end = memmem(end, size - (size_t)(end - code), ending, sizeof ending)); end++) {
        const char *name = end;
        while (name > code && name[-1] > ' ' && name[-1] < 0x7f) name--;
        size_t length = (size_t)(end - name);
        bool is_new = length && name > code && !name[-1];
        for (const char *old = text_string(kernels); is_new && *old; old = strchr(old, '\n') + 1)
            is_new = strncmp(old, name, length) != 0 || old[length] != '\n';
        if (is_new) text_format(kernels, "%.*s\n", (int)length, name);
    }
}

#endif
