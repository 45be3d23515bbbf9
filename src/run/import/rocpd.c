// rocprofv3's database, through the views that it defines for its readers.
#include <jansson.h>
#include <math.h>
#include <sqlite3.h>

#include "run/import/readers.h"

static uint64_t count_in(sqlite3_stmt *row, int column) {
    sqlite3_int64 count = sqlite3_column_int64(row, column);
    return sqlite3_column_type(row, column) == SQLITE_INTEGER && count >= 0 ? (uint64_t)count
                                                                            : UNKNOWN;
}

static const char *text_in(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

// Every query but the agents' starts with these.
enum { START, END, NAME, MORE };

static struct period period_in(sqlite3_stmt *row) {
    return period_between(count_in(row, START), count_in(row, END));
}

static void take_agent(const struct input_file *file, sqlite3_stmt *row) {
    json_t *agent = json_loads(text_in(row, 1), JSON_DECODE_INT_AS_REAL, NULL);
    if (json_is_object(agent))
        json_object_set_new(agent, "logical_node_id", json_integer(sqlite3_column_int64(row, 2)));
    read_json_agent(file, agent, count_in(row, 0));
    json_decref(agent);
}

enum { DISPATCH = MORE, AGENT, STREAM, CALL, GRID, BLOCK = GRID + 3, REGISTERS = BLOCK + 3 };
enum { SHARED = REGISTERS + 1, SCRATCH, PROCESS, COUNTER, VALUE };

static struct dispatch *add_dispatch(const struct input_file *file, sqlite3_stmt *row,
                                     bool is_counted) {
    struct dispatch_facts facts = {
        .id = count_in(row, DISPATCH),
        .agent = count_in(row, AGENT),
        .stream = count_in(row, STREAM),
        .correlation = count_in(row, CALL),
        .name = text_in(row, NAME),
        .registers = count_in(row, REGISTERS),
        .shared_bytes = count_in(row, SHARED),
        .scratch_bytes = count_in(row, SCRATCH),
        .period = period_in(row),
    };
    for (int axis = 0; axis < 3; axis++) {
        facts.grid[axis] = count_in(row, GRID + axis);
        facts.block[axis] = count_in(row, BLOCK + axis);
    }
    file->process->process_id = count_in(row, PROCESS);
    return readings_dispatch(file->readings, file->process, &facts, is_counted);
}

static void take_dispatch(const struct input_file *file, sqlite3_stmt *row) {
    add_dispatch(file, row, false);
}

static void take_counter(const struct input_file *file, sqlite3_stmt *row) {
    bool is_null = sqlite3_column_type(row, VALUE) == SQLITE_NULL;
    readings_counter(file->readings, file->process, add_dispatch(file, row, true),
                     text_in(row, COUNTER), is_null ? NAN : sqlite3_column_double(row, VALUE));
}

static void take_copy(const struct input_file *file, sqlite3_stmt *row) {
    readings_copy(file->readings, file->process,
                  (struct copy){period_in(row), count_in(row, MORE), count_in(row, MORE + 1),
                                count_in(row, MORE + 2), count_in(row, MORE + 3),
                                text_in(row, NAME), NULL});
}

static void take_marker(const struct input_file *file, sqlite3_stmt *row) {
    readings_span(file->readings, file->process,
                  (struct span){period_in(row), count_in(row, MORE), text_in(row, NAME)});
}

static void take_call(const struct input_file *file, sqlite3_stmt *row) {
    readings_call(file->readings, file->process, count_in(row, MORE + 1),
                  (struct call){count_in(row, MORE), count_in(row, START)});
}

// What the other formats call the correlation id is here the stack id.
static const struct query {
    const char *sql;
    void (*take)(const struct input_file *file, sqlite3_stmt *row);
} queries[] = {
    {"SELECT absolute_index, extdata, logical_index FROM rocpd_info_agent", take_agent},
    {"SELECT start, end, name, dispatch_id, agent_abs_index, stream_id, stack_id, grid_x, grid_y,"
     " grid_z, workgroup_x, workgroup_y, workgroup_z, vgpr_count + accum_vgpr_count, lds_size,"
     " scratch_size, pid FROM kernels",
     take_dispatch},
    {"SELECT start, end, kernel_name, dispatch_id, agent_abs_index, NULL, stack_id, grid_size_x,"
     " grid_size_y, grid_size_z, workgroup_size_x, workgroup_size_y, workgroup_size_z,"
     " vgpr_count + accum_vgpr_count, lds_block_size, scratch_size, pid, counter_name, value"
     " FROM counters_collection",
     take_counter},
    {"SELECT start, end, name, iif(name LIKE '%TO_HOST', src_agent_abs_index, dst_agent_abs_index),"
     " stream_id, stack_id, size FROM memory_copies",
     take_copy},
    {"SELECT start, end, coalesce(json_extract(extdata, '$.message'), name), tid FROM regions"
     " WHERE category LIKE 'MARKER_CORE%'",
     take_marker},
    {"SELECT start, end, name, tid, stack_id FROM regions WHERE category LIKE 'HIP_RUNTIME%'",
     take_call},
};

static bool run_query_on(sqlite3 *database, const struct query *query,
                         const struct input_file *file) {
    sqlite3_stmt *row = NULL;
    int result = sqlite3_prepare_v2(database, query->sql, -1, &row, NULL);
    while (row && (result = sqlite3_step(row)) == SQLITE_ROW) query->take(file, row);
    sqlite3_finalize(row);
    return result == SQLITE_DONE;
}

enum read_result read_rocpd(const struct input_file *file, struct error *error) {
    sqlite3 *database = NULL;
    bool sound = sqlite3_open_v2(file->path, &database, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK;
    enum read_result result = READ_DONE;
    if (sound && sqlite3_exec(database, "SELECT 1 FROM rocpd_metadata LIMIT 0", NULL, NULL, NULL) ==
                     SQLITE_ERROR)
        result = READ_FOREIGN;
    for (size_t at = 0; sound && result == READ_DONE && at < COUNT_OF(queries); at++)
        sound = run_query_on(database, &queries[at], file);
    if (!sound) {
        error_set(error,
                  "cannot read %s as rocprofv3's database: %s. `rocpd convert` makes CSV of it",
                  file->path, sqlite3_errmsg(database));
        result = READ_FAILED;
    }
    sqlite3_close(database);
    return result;
}
