// Each command's document, reduced to the one form in which runs are compared.
#ifndef KERNHONE_ANALYSIS_MEASURES_H
#define KERNHONE_ANALYSIS_MEASURES_H

#include "base/document.h"

struct measure {
    const char *name, *label, *unit;
    int better;   // -1 if less is better, 1 if more is, 0 if neither
    double noise; // a change by a smaller share is none
    bool adds_up; // so what is absent has 0, and there is a total
};

struct measures {
    const char *command;
    const struct measure *list; // the main one first; it ends with a NULL name
    bool is_sampled;            // so a kernel or a line may be missing by chance
    // Adds to the array an object for each kernel: its "name", "values" by the measures' names, and
    // "lines", each with "file", "line", "what" and "values". A value that is not known is absent.
    // A sampled one has a value "samples". The kernels are in the order of the document's.
    void (*reduce)(const json_t *document, json_t *kernels);
};

// NULL for a command whose runs cannot be compared.
const struct measures *measures_of(const char *command);

// The measure of a name in "values". Those of `metrics` are described by the document.
struct measure measures_find(const struct measures *measures, const json_t *document,
                             const char *name);

#endif
