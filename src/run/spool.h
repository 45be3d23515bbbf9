// The spool: a folder with one append-only file for each collector in each process, and the code
// objects that they saved. What has been appended survives any death of the process.
#ifndef KERNHONE_RUN_SPOOL_H
#define KERNHONE_RUN_SPOOL_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/rank.h"
#include "base/text.h"
#include "run/records.h"

#define SPOOL_VARIABLE "KERNHONE_SPOOL" // names the folder to a collector
#define SPOOL_ENDING ".spool"

// Starts each file. It is rewritten in place, which works on a full disk too.
struct spool_header {
    char magic[8];
    uint32_t version;
    uint32_t collector; // enum collector
    uint32_t process_id;
    uint32_t launches_open; // whether some launch has begun whose counts are not in the file
    int32_t write_errno;    // why recording stopped, or 0
    struct rank rank;
    char program[100], host[68];
};

struct spool_writer {
    char path[PATH_MAX];
    int descriptor;
    dev_t device;
    ino_t inode;
    off_t end;
    struct spool_header header;
    struct text record;
};

// Makes a new file in the folder. False, with errno, if it cannot.
bool spool_create(struct spool_writer *writer, const char *folder, enum collector collector);
void spool_close(struct spool_writer *writer);

// Appends a record. `strings` ends with NULL. After one failure, nothing more is appended.
void spool_append(struct spool_writer *writer, enum record_type type, const void *fixed,
                  size_t fixed_size, const char *const *strings);
void spool_set_launches_open(struct spool_writer *writer, bool open);
// Stops recording, and leaves the cause in the header.
void spool_give_up(struct spool_writer *writer, int cause);

// Where the code object with this id is kept.
void spool_code_path(char path[PATH_MAX], const char *folder, uint64_t id);

struct spool_reader {
    FILE *file;
    struct spool_header header;
    struct text payload;
    bool cut_short; // the file ended inside a record, or holds something else
};

// What is left of one record. Valid until the next is read.
struct spool_record {
    enum record_type type;
    const char *next, *end;
};

bool spool_open(struct spool_reader *reader, const char *path, struct error *error);
// False at the end.
bool spool_read(struct spool_reader *reader, struct spool_record *record);
void spool_finish(struct spool_reader *reader);

// These take the next part of a record; false or NULL when it is not there.
bool record_take(struct spool_record *record, void *bytes, size_t size);
const char *record_take_string(struct spool_record *record);

#endif
