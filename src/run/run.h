// The run file: an SQLite database that holds all that one run recorded. docs/run-file.md describes
// its tables.
//
// A failure is remembered and makes later calls do nothing, so callers check once, with run_check.
#ifndef KERNHONE_RUN_RUN_H
#define KERNHONE_RUN_RUN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

struct run;

// For reading. A file that is damaged, newer or of another kind is refused, with the cause.
struct run *run_open(const char *path, struct error *error);
// For writing, with no journal: the caller shows the file to others only after run_commit. It is
// made if it does not exist.
struct run *run_open_draft(const char *path, struct error *error);
// The same, for a run that has no file and ends when it is closed.
struct run *run_open_scratch(struct error *error);
bool run_commit(struct run *run, struct error *error);
void run_close(struct run *run);

// Lets a draft's statements read another run, as the schema `other`, until they are given the next.
void run_attach(struct run *draft, const struct run *other);
const char *run_path(const struct run *run);

// Whether the file starts as a run file of any version does.
bool run_file_is_one(const char *path);

bool run_check(const struct run *run, struct error *error);
// For readers that find a value which no Kernhone writes.
void run_mark_damaged(struct run *run, const char *what);
void run_mark_out_of_memory(struct run *run);

// `sql` must be a literal. `types` has a letter for each parameter: i for uint64_t, p for a
// uint64_t whose 0 is NULL, r for double, t for a string (NULL and "" are NULL), b for a pointer
// and a size_t. Strings and bytes must live until the last row has been read.
void run_execute(struct run *run, const char *sql, const char *types, ...);
// The rows are valid until the same literal is used again.
struct rows;
struct rows *run_query(struct run *run, const char *sql, const char *types, ...);
bool rows_next(struct rows *rows);

// Columns count from 0. Text and bytes are valid until the next row.
bool row_is_null(struct rows *rows, int column);
uint64_t row_count(struct rows *rows, int column);
double row_real(struct rows *rows, int column);
const char *row_text(struct rows *rows, int column);
const void *row_bytes(struct rows *rows, int column, size_t *size);
// A copy of the text that lives as long as the run. NULL for NULL.
const char *row_keep(struct rows *rows, int column);

// Facts about the run as a whole. A fact that is not known is NULL, and is not stored.
void run_set_fact(struct run *run, const char *name, const char *value);
const char *run_fact(struct run *run, const char *name);

// Says something of a kernel, or of the run if `kernel` is 0. Repeats are dropped.
#define NOTE_UNPROBED "unprobed"   // why some launches of the kernel have no counts
#define NOTE_UNCOUNTED "uncounted" // what the kernel's counts leave out
#define NOTE_FAULT "fault"         // why Kernhone could not do its job
#define NOTE_PARTIAL "partial"     // why launches may be missing
#define NOTE_REMARK "remark"       // anything else that the reader should know
void run_add_note(struct run *run, const char *kind, uint64_t kernel, const char *text);

#endif
