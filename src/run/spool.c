#include "run/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"

static const char magic[8] = "KHSPOOL";
enum { SPOOL_VERSION = 1, LARGEST_RECORD = 1 << 28 };

struct record_header {
    uint32_t type, size;
};

static bool is_our_file(const struct spool_writer *writer) {
    struct stat status;
    return writer->descriptor >= 0 && fstat(writer->descriptor, &status) == 0 &&
           status.st_dev == writer->device && status.st_ino == writer->inode;
}

// A program may close descriptors that it did not open, and reuse their numbers for its own files.
static bool write_at(struct spool_writer *writer, const void *bytes, size_t size, off_t offset) {
    if (!is_our_file(writer)) writer->descriptor = open(writer->path, O_WRONLY | O_CLOEXEC);
    if (writer->descriptor < 0) return false;
    for (const char *next = bytes; size;) {
        ssize_t written = pwrite(writer->descriptor, next, size, offset);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return false;
        next += written;
        offset += written;
        size -= (size_t)written;
    }
    return true;
}

static bool write_header(struct spool_writer *writer) {
    return write_at(writer, &writer->header, sizeof writer->header, 0);
}

bool spool_create(struct spool_writer *writer, const char *folder, enum collector collector) {
    *writer = (struct spool_writer){
        .end = sizeof writer->header,
        .header = {.version = SPOOL_VERSION, .collector = collector, .process_id = getpid()},
    };
    memcpy(writer->header.magic, magic, sizeof magic);
    snprintf(writer->header.program, sizeof writer->header.program, "%s",
             program_invocation_short_name);
    writer->header.rank = rank_own();
    gethostname(writer->header.host, sizeof writer->header.host - 1);
    // The time leads the name, so that names sort as the processes started.
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(writer->path, sizeof writer->path, "%s/%012lld%09ld-XXXXXX" SPOOL_ENDING, folder,
             (long long)now.tv_sec, now.tv_nsec);
    writer->descriptor = mkostemps(writer->path, sizeof SPOOL_ENDING - 1, O_CLOEXEC);
    struct stat status;
    if (writer->descriptor >= 0 && fstat(writer->descriptor, &status) == 0) {
        writer->device = status.st_dev;
        writer->inode = status.st_ino;
        if (write_header(writer)) return true;
    }
    writer->header.write_errno = errno;
    return false;
}

void spool_close(struct spool_writer *writer) {
    if (is_our_file(writer)) close(writer->descriptor);
    writer->descriptor = -1;
    text_free(&writer->record);
}

void spool_give_up(struct spool_writer *writer, int cause) {
    if (writer->header.write_errno) return;
    writer->header.write_errno = cause;
    write_header(writer);
}

void spool_append(struct spool_writer *writer, enum record_type type, const void *fixed,
                  size_t fixed_size, const char *const *strings) {
    if (writer->header.write_errno) return;
    struct text *record = &writer->record;
    struct record_header header = {.type = type};
    text_clear(record);
    text_add_bytes(record, &header, sizeof header);
    text_add_bytes(record, fixed, fixed_size);
    for (; strings && *strings; strings++) text_add_bytes(record, *strings, strlen(*strings) + 1);
    if (record->failed || record->length > LARGEST_RECORD) {
        spool_give_up(writer, ENOMEM);
        return;
    }
    header.size = (uint32_t)(record->length - sizeof header);
    memcpy(record->bytes, &header, sizeof header);
    if (write_at(writer, record->bytes, record->length, writer->end))
        writer->end += (off_t)record->length;
    else
        spool_give_up(writer, errno);
}

void spool_set_launches_open(struct spool_writer *writer, bool open) {
    if (writer->header.write_errno || writer->header.launches_open == open) return;
    writer->header.launches_open = open;
    if (!write_header(writer)) spool_give_up(writer, errno);
}

void spool_code_path(char path[PATH_MAX], const char *folder, uint64_t id) {
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".code", folder, id);
}

bool spool_open(struct spool_reader *reader, const char *path, struct error *error) {
    *reader = (struct spool_reader){.file = fopen(path, "rbe")};
    if (!reader->file) return FAIL_ERRNO(error, "cannot open %s", path);
    struct spool_header *header = &reader->header;
    bool whole = fread(header, sizeof *header, 1, reader->file) == 1;
    header->program[sizeof header->program - 1] = header->host[sizeof header->host - 1] = '\0';
    if (whole && memcmp(header->magic, magic, sizeof magic) == 0 &&
        header->version == SPOOL_VERSION && header->collector < COLLECTOR_COUNT)
        return true;
    spool_finish(reader);
    return FAIL(error, whole ? "a process used the collector of another version of Kernhone"
                             : "a process could not start its record; the disk may be full");
}

bool spool_read(struct spool_reader *reader, struct spool_record *record) {
    struct record_header header;
    struct text *payload = &reader->payload;
    size_t got = fread(&header, 1, sizeof header, reader->file);
    if (got == 0) return false;
    if (got < sizeof header || header.type >= RECORD_TYPE_COUNT || header.size > LARGEST_RECORD ||
        !array_reserve(&payload->bytes, &payload->capacity, header.size + 1, 1) ||
        fread(payload->bytes, 1, header.size, reader->file) != header.size) {
        reader->cut_short = true;
        return false;
    }
    *record = (struct spool_record){header.type, payload->bytes, payload->bytes + header.size};
    return true;
}

void spool_finish(struct spool_reader *reader) {
    if (reader->file) fclose(reader->file);
    reader->file = NULL;
    text_free(&reader->payload);
}

bool record_take(struct spool_record *record, void *bytes, size_t size) {
    if ((size_t)(record->end - record->next) < size) return false;
    memcpy(bytes, record->next, size);
    record->next += size;
    return true;
}

const char *record_take_string(struct spool_record *record) {
    const char *string = record->next, *zero = memchr(string, 0, (size_t)(record->end - string));
    if (!zero) return NULL;
    record->next = zero + 1;
    return string;
}
