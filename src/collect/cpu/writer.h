// Names the places of a batch and appends it to the spool. So the spool needs no binaries.
#ifndef KERNHONE_COLLECT_CPU_WRITER_H
#define KERNHONE_COLLECT_CPU_WRITER_H

#include "collect/cpu/profile.h"

struct writer {
    struct spool_writer spool;
    struct map functions; // the hash of a description to its id
    struct map files;     // hashes of the sources whose age has been checked
    struct text entries;
    bool names_kernel;
    ARRAY(struct unnamed_place) kernel_places; // written without their names, until then
};

bool writer_open(struct writer *writer, const char *spool_folder, struct error *error);
// Frees all that the batch holds, and leaves it empty. A failure is left in the spool.
void writer_write(struct writer *writer, struct batch *batch);
void writer_close(struct writer *writer);

// Adds a note of one of the NOTE_ kinds.
void entries_add_note(struct text *entries, const char *kind, const char *format, ...)
    PRINTF_LIKE(3);

#endif
