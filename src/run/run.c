#include "run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/path.h"
#include "run/schema.h"

struct run {
    sqlite3 *database;
    const char *path, *absolute;
    struct arena arena;
    struct map statements; // the address of the SQL to its rows
    bool writing, failed, has_other;
    struct error error;
};

struct rows {
    struct run *run;
    sqlite3_stmt *statement;
};

// The first bytes of any SQLite file. Its numbers are big-endian.
struct file_header {
    char magic[16];
    unsigned char unused[44], version[4], vacuum[4], application[4];
};

void run_mark_damaged(struct run *run, const char *what) {
    if (!run->failed)
        error_set(&run->error, "%s is damaged (%s). Record the run again", run->path, what);
    run->failed = true;
}

void run_mark_out_of_memory(struct run *run) {
    if (!run->failed) error_set(&run->error, "out of memory");
    run->failed = true;
}

static void mark_database_error(struct run *run) {
    const char *message = sqlite3_errmsg(run->database);
    if (sqlite3_errcode(run->database) == SQLITE_NOMEM) run_mark_out_of_memory(run);
    if (!run->writing) run_mark_damaged(run, message);
    if (!run->failed) error_set(&run->error, "cannot write %s: %s", run->path, message);
    run->failed = true;
}

bool run_check(const struct run *run, struct error *error) {
    if (run->failed) *error = run->error;
    return !run->failed;
}

static void execute_script(struct run *run, const char *script) {
    if (!run->failed && sqlite3_exec(run->database, script, NULL, NULL, NULL) != SQLITE_OK)
        mark_database_error(run);
}

static struct run *open_database(const char *path, bool writing, struct error *error) {
    struct run *run = calloc(1, sizeof *run);
    if (run) run->path = path ? arena_string(&run->arena, path) : "a temporary file";
    // An absolute path cannot be taken for a URI or for ":memory:".
    if (run && run->path) run->absolute = path ? path_absolute(&run->arena, path) : "";
    if (!run || !run->absolute) {
        error_set(error, "out of memory");
        run_close(run);
        return NULL;
    }
    run->writing = writing;
    int mode = writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(run->absolute, &run->database, mode | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK) {
        mark_database_error(run);
        return run;
    }
    // A run file may come from anyone, and holds data only.
    sqlite3_db_config(run->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(run->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return run;
}

static struct run *keep_if_sound(struct run *run, struct error *error) {
    if (run_check(run, error)) return run;
    run_close(run);
    return NULL;
}

static bool read_header(const char *path, struct file_header *header, struct error *error) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return FAIL_ERRNO(error, "cannot open %s", path);
    bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    ssize_t size = is_file ? read(descriptor, header, sizeof *header) : -1;
    close(descriptor);
    if (size == 0) return FAIL(error, "%s is empty, so it is not a run file", path);
    if (size < (ssize_t)sizeof *header || memcmp(header->magic, "SQLite format 3", 16) != 0 ||
        memcmp(header->application, RUN_APPLICATION_ID, sizeof header->application) != 0)
        return FAIL(error, "%s is not a run file, or its start is damaged. --save writes one",
                    path);
    return true;
}

bool run_file_is_one(const char *path) {
    struct file_header header;
    struct error error;
    return read_header(path, &header, &error);
}

static uint32_t big_endian(const void *four_bytes) {
    const unsigned char *bytes = four_bytes;
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

static void check_structure(struct run *run) {
    struct rows *rows = run_query(run, "PRAGMA quick_check(1)", "");
    const char *verdict = rows_next(rows) ? row_text(rows, 0) : NULL;
    if (!verdict || strcmp(verdict, "ok") != 0) run_mark_damaged(run, "its tables are broken");

    // SQLite reads a last page that was cut short as if it ended in zeros.
    struct stat status;
    rows = run_query(run, "PRAGMA page_size", "");
    if (rows_next(rows) && stat(run->path, &status) == 0 && row_count(rows, 0) &&
        (uint64_t)status.st_size % row_count(rows, 0))
        run_mark_damaged(run, "it was cut short");
}

struct run *run_open(const char *path, struct error *error) {
    struct file_header header;
    if (!read_header(path, &header, error)) return NULL;
    uint32_t version = big_endian(header.version);
    if (version > RUN_VERSION) {
        error_set(error,
                  "%s was written by a newer Kernhone: its format is version %u, and this one "
                  "reads up to %d. Upgrade Kernhone",
                  path, version, RUN_VERSION);
        return NULL;
    }
    struct run *run = open_database(path, false, error);
    if (!run) return NULL;
    if (!version) run_mark_damaged(run, "it has no version");
    check_structure(run);
    return keep_if_sound(run, error);
}

struct run *run_open_draft(const char *path, struct error *error) {
    bool is_new = !path || access(path, F_OK) != 0;
    struct run *run = open_database(path, true, error);
    if (!run) return NULL;
    execute_script(run, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                        "PRAGMA cache_size = -32000; BEGIN");
    if (is_new) {
        char marks[100];
        snprintf(marks, sizeof marks, "PRAGMA application_id = %u; PRAGMA user_version = %d",
                 big_endian(RUN_APPLICATION_ID), RUN_VERSION);
        execute_script(run, marks);
        execute_script(run, RUN_SCHEMA);
    }
    return keep_if_sound(run, error);
}

struct run *run_open_scratch(struct error *error) {
    return run_open_draft(NULL, error);
}

static void commit(struct run *run) {
    MAP_EACH (entry, &run->statements) sqlite3_reset(((struct rows *)entry->value)->statement);
    execute_script(run, "COMMIT");
}

bool run_commit(struct run *run, struct error *error) {
    commit(run);
    return run_check(run, error);
}

void run_attach(struct run *draft, const struct run *other) {
    commit(draft);
    if (draft->has_other) execute_script(draft, "DETACH other");
    run_execute(draft, "ATTACH ? AS other", "t", other->absolute);
    draft->has_other = true;
    execute_script(draft, "BEGIN");
}

const char *run_path(const struct run *run) {
    return run->path;
}

void run_close(struct run *run) {
    if (!run) return;
    MAP_EACH (entry, &run->statements) sqlite3_finalize(((struct rows *)entry->value)->statement);
    sqlite3_close(run->database);
    map_free(&run->statements);
    arena_release(&run->arena);
    free(run);
}

static struct rows *prepare(struct run *run, const char *sql) {
    struct rows *rows = map_get(&run->statements, (uintptr_t)sql);
    if (rows) {
        sqlite3_reset(rows->statement);
        return rows;
    }
    rows = ARENA_NEW(&run->arena, struct rows, 1);
    if (!rows || !map_put(&run->statements, (uintptr_t)sql, rows)) {
        run_mark_out_of_memory(run);
        return NULL;
    }
    rows->run = run;
    if (sqlite3_prepare_v2(run->database, sql, -1, &rows->statement, NULL) != SQLITE_OK)
        mark_database_error(run);
    return rows;
}

static int bind(sqlite3_stmt *statement, int position, char type, va_list *values) {
    if (type == 'r') return sqlite3_bind_double(statement, position, va_arg(*values, double));
    if (type == 't') {
        const char *text = va_arg(*values, const char *);
        return sqlite3_bind_text(statement, position, text && *text ? text : NULL, -1, NULL);
    }
    if (type == 'b') {
        const void *bytes = va_arg(*values, const void *);
        return sqlite3_bind_blob64(statement, position, bytes, va_arg(*values, size_t), NULL);
    }
    uint64_t number = va_arg(*values, uint64_t);
    return type == 'p' && !number ? sqlite3_bind_null(statement, position)
                                  : sqlite3_bind_int64(statement, position, (int64_t)number);
}

static struct rows *start(struct run *run, const char *sql, const char *types, va_list *values) {
    struct rows *rows = run->failed ? NULL : prepare(run, sql);
    for (int at = 0; rows && !run->failed && types[at]; at++)
        if (bind(rows->statement, at + 1, types[at], values) != SQLITE_OK) mark_database_error(run);
    return rows;
}

struct rows *run_query(struct run *run, const char *sql, const char *types, ...) {
    va_list values;
    va_start(values, types);
    struct rows *rows = start(run, sql, types, &values);
    va_end(values);
    return rows;
}

void run_execute(struct run *run, const char *sql, const char *types, ...) {
    va_list values;
    va_start(values, types);
    rows_next(start(run, sql, types, &values));
    va_end(values);
}

bool rows_next(struct rows *rows) {
    if (!rows || rows->run->failed) return false;
    int result = sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE) mark_database_error(rows->run);
    return result == SQLITE_ROW;
}

bool row_is_null(struct rows *rows, int column) {
    return sqlite3_column_type(rows->statement, column) == SQLITE_NULL;
}

uint64_t row_count(struct rows *rows, int column) {
    return (uint64_t)sqlite3_column_int64(rows->statement, column);
}

double row_real(struct rows *rows, int column) {
    return sqlite3_column_double(rows->statement, column);
}

const char *row_text(struct rows *rows, int column) {
    return (const char *)sqlite3_column_text(rows->statement, column);
}

const void *row_bytes(struct rows *rows, int column, size_t *size) {
    const void *bytes = sqlite3_column_blob(rows->statement, column);
    *size = (size_t)sqlite3_column_bytes(rows->statement, column);
    return bytes;
}

const char *row_keep(struct rows *rows, int column) {
    const char *text = row_text(rows, column);
    const char *copy = text ? arena_string(&rows->run->arena, text) : NULL;
    if (text && !copy) run_mark_out_of_memory(rows->run);
    return copy;
}

void run_set_fact(struct run *run, const char *name, const char *value) {
    if (value && *value)
        run_execute(run, "INSERT OR REPLACE INTO facts VALUES(?, ?)", "tt", name, value);
}

const char *run_fact(struct run *run, const char *name) {
    struct rows *rows = run_query(run, "SELECT value FROM facts WHERE name = ?", "t", name);
    return rows_next(rows) ? row_keep(rows, 0) : NULL;
}

void run_add_note(struct run *run, const char *kind, uint64_t kernel, const char *text) {
    run_execute(run, "INSERT OR IGNORE INTO notes VALUES(?, ?, ?)", "tit", kind, kernel, text);
}
