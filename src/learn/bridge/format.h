// What the frames on a pipe hold: ML-Compiler-Bridge's two formats.
#ifndef KERNHONE_BRIDGE_FORMAT_H
#define KERNHONE_BRIDGE_FORMAT_H

#include "learn/bridge/runner.h"

struct format {
    // Appends the question. Running out of memory shows in the text.
    void (*write)(const struct question *question, struct text *frame);
    // Reads an answer of `size` bytes, which are aligned for any type and followed by a zero. The
    // advice points into them or into `room`.
    bool (*read)(const struct question *question, const char *bytes, size_t size, struct text *room,
                 struct tensor *advice, struct error *error);
};

// {"NAME": VALUE, ...}, answered by {"out": VALUE}.
extern const struct format format_json;

// A line of JSON that describes the tensors, their bytes and a newline, answered by bare values.
extern const struct format format_bytes;

#endif
