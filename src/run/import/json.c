// rocprofv3's results.json, and a thread trace's code.json. The records are parsed one at a time,
// since a tree of them all would take several times the file's size.
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/document.h"
#include "run/import/readers.h"

// Finding values. These take and give the start of a value in the text, or NULL.

static char *skip_blanks(char *next) {
    return next + strspn(next, " \t\n\r");
}

static char *skip_string(char *next) {
    for (next++; *next && *next != '"'; next++) next += *next == '\\' && next[1];
    return *next ? next + 1 : NULL;
}

// Gives what follows the value.
static char *skip_value(char *next) {
    size_t depth = 0;
    while (next && *next) {
        if (!depth && strchr(",]}", *next)) return next;
        if (*next == '"') {
            next = skip_string(next);
        } else {
            if (*next == '[' || *next == '{') depth++;
            if (*next == ']' || *next == '}') depth--;
            next++;
        }
    }
    return depth ? NULL : next;
}

static char *find_member(char *object, const char *name) {
    if (!object || *object != '{') return NULL;
    size_t length = strlen(name);
    for (char *next = object; next && (next == object || *next == ',');) {
        char *key = skip_blanks(next + 1), *after = *key == '"' ? skip_string(key) : NULL;
        if (!after || *(next = skip_blanks(after)) != ':') return NULL;
        next = skip_blanks(next + 1);
        if ((size_t)(after - key) == length + 2 && strncmp(key + 1, name, length) == 0) return next;
        next = skip_value(next);
    }
    return NULL;
}

static char *first_item(char *array) {
    char *item = array && *array == '[' ? skip_blanks(array + 1) : NULL;
    return item && *item != ']' ? item : NULL;
}

static char *next_item(char *item) {
    char *after = skip_value(item);
    return after && *after == ',' ? skip_blanks(after + 1) : NULL;
}

// Jansson's integers are signed, and masks and handles use all 64 bits, so those lose their top
// one.
static void narrow_integers(char *next) {
    while (next && *next) {
        size_t digits = strspn(next, "0123456789");
        if (digits >= 19 && digits <= 20 && next[-1] != '.' && next[digits] != '.') {
            char narrow[24];
            snprintf(narrow, sizeof narrow, "%-*" PRIu64, (int)digits,
                     (uint64_t)(strtoull(next, NULL, 10) & INT64_MAX));
            memcpy(next, narrow, digits);
        }
        next = *next == '"' ? skip_string(next) : next + (digits ? digits : 1);
    }
}

struct reader {
    const struct input_file *file;
    struct readings *readings;
    struct process *process;
    struct error *error;
    const char *text;
    bool failed;
    struct map symbols, counters, markers; // to JSON values, by id
    json_t *instructions, *places;
    struct dispatch_facts traced_kernel;
};

static json_t *parse(struct reader *reader, char *value) {
    char *end = value && !reader->failed ? skip_value(value) : NULL;
    if (!end) return NULL;
    json_error_t problem;
    json_t *parsed =
        json_loadb(value, (size_t)(end - value), JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (parsed) return parsed;
    reader->failed = true;
    error_set(reader->error, "%s is not valid JSON near byte %td: %s", reader->file->path,
              value - reader->text + problem.position, problem.text);
    return NULL;
}

static void each_item(struct reader *reader, char *array, void (*take)(struct reader *, json_t *)) {
    for (char *item = first_item(array); item && !reader->failed; item = next_item(item)) {
        json_t *record = parse(reader, item);
        if (record) take(reader, record);
        json_decref(record);
    }
}

// `path` has points between its keys.
static json_t *at_path(const json_t *object, const char *path) {
    size_t length = strcspn(path, ".");
    json_t *member = json_object_getn(object, path, length);
    return path[length] ? at_path(member, path + length + 1) : member;
}

static uint64_t count_in(const json_t *value) {
    return json_is_integer(value) && json_integer_value(value) >= 0
               ? (uint64_t)json_integer_value(value)
               : UNKNOWN;
}

static uint64_t count_at(const json_t *object, const char *path) {
    return count_in(at_path(object, path));
}

static struct period period_of(const json_t *record) {
    return period_between(count_at(record, "start_timestamp"), count_at(record, "end_timestamp"));
}

static void index_by(struct reader *reader, struct map *map, uint64_t id, json_t *value) {
    if (value && !map_get(map, id) && map_put(map, id, value))
        json_incref(value);
    else if (value && !map_get(map, id))
        reader->readings->failed = true;
}

static void free_index(struct map *map) {
    MAP_EACH (entry, map) json_decref(entry->value);
    map_free(map);
}

static void take_symbol(struct reader *reader, json_t *symbol) {
    index_by(reader, &reader->symbols, count_at(symbol, "kernel_id"), symbol);
}

static void take_counter_name(struct reader *reader, json_t *counter) {
    index_by(reader, &reader->counters, count_at(counter, "id.handle"), at_path(counter, "name"));
}

static void take_marker_name(struct reader *reader, json_t *pair) {
    index_by(reader, &reader->markers, count_at(pair, "key"), at_path(pair, "value"));
}

void read_json_agent(const struct input_file *file, const json_t *agent, uint64_t id) {
    const char *arch = document_get_text(agent, "name");
    if (!arch || !starts_with(arch, "gfx")) return;
    readings_agent(file->readings, file->process,
                   (struct agent){
                       .id = id,
                       .number = count_at(agent, "logical_node_id"),
                       .arch = arch,
                       .product = document_get_text(agent, "product_name"),
                       .multiprocessors = document_get_real(agent, "cu_count"),
                       .dies = document_get_real(agent, "num_xcc"),
                       .clock_megahertz = document_get_real(agent, "max_engine_clk_fcompute"),
                       .most_waves = document_get_real(agent, "max_waves_per_cu"),
                   });
}

static void take_agent(struct reader *reader, json_t *agent) {
    read_json_agent(reader->file, agent, count_at(agent, "id.handle"));
}

static struct dispatch *add_dispatch(struct reader *reader, const json_t *record,
                                     const json_t *stream, bool is_counted) {
    static const char *const axes[] = {"x", "y", "z"};
    const json_t *info = at_path(record, "dispatch_info");
    const json_t *symbol = map_get(&reader->symbols, count_at(info, "kernel_id"));
    const char *name = document_get_text(symbol, "kernel_name");
    struct dispatch_facts facts = {
        .id = count_at(info, "dispatch_id"),
        .agent = count_at(info, "agent_id.handle"),
        .stream = count_at(stream ? stream : at_path(info, "queue_id"), "handle"),
        .correlation = count_at(record, "correlation_id.internal"),
        .name = name && *name ? name : "(unnamed kernels)",
        .registers = count_at(symbol, "arch_vgpr_count"),
        .shared_bytes = count_at(info, "group_segment_size"),
        .scratch_bytes = count_at(info, "private_segment_size"),
        .period = period_of(record),
    };
    if (facts.registers != UNKNOWN)
        facts.registers += document_get_count(symbol, "accum_vgpr_count");
    for (int axis = 0; axis < 3; axis++) {
        facts.grid[axis] = count_at(at_path(info, "grid_size"), axes[axis]);
        facts.block[axis] = count_at(at_path(info, "workgroup_size"), axes[axis]);
    }
    if (facts.id != UNKNOWN)
        return readings_dispatch(reader->readings, reader->process, &facts, is_counted);
    reader->failed = true;
    error_set(reader->error, "%s has a dispatch with no dispatch_id", reader->file->path);
    return NULL;
}

static void take_dispatch(struct reader *reader, json_t *record) {
    add_dispatch(reader, record, at_path(record, "stream_id"), false);
}

static void take_counters(struct reader *reader, json_t *record) {
    struct dispatch *dispatch =
        add_dispatch(reader, at_path(record, "dispatch_data"), at_path(record, "stream_id"), true);
    DOCUMENT_EACH (instance, record, "records") {
        const json_t *name = map_get(&reader->counters, count_at(instance, "counter_id.handle"));
        const json_t *value = at_path(instance, "value");
        readings_counter(reader->readings, reader->process, dispatch, json_string_value(name),
                         json_is_number(value) ? json_number_value(value) : NAN);
    }
}

static void take_copy(struct reader *reader, json_t *record) {
    static const char *const kinds[] = {"NONE", "HOST_TO_HOST", "HOST_TO_DEVICE", "DEVICE_TO_HOST",
                                        "DEVICE_TO_DEVICE"};
    uint64_t operation = count_at(record, "operation");
    const char *kind = operation < COUNT_OF(kinds) ? kinds[operation] : "";
    readings_copy(reader->readings, reader->process,
                  (struct copy){
                      .period = period_of(record),
                      .agent = count_at(record, ends_with(kind, "HOST") ? "src_agent_id.handle"
                                                                        : "dst_agent_id.handle"),
                      .stream = count_at(record, "stream_id.handle"),
                      .correlation = count_at(record, "correlation_id.internal"),
                      .bytes = count_at(record, "bytes"),
                      .kind = kind,
                  });
}

static void take_marker(struct reader *reader, json_t *record) {
    const json_t *name = map_get(&reader->markers, count_at(record, "correlation_id.internal"));
    readings_span(
        reader->readings, reader->process,
        (struct span){period_of(record), count_at(record, "thread_id"), json_string_value(name)});
}

static void take_call(struct reader *reader, json_t *record) {
    readings_call(
        reader->readings, reader->process, count_at(record, "correlation_id.internal"),
        (struct call){count_at(record, "thread_id"), count_at(record, "start_timestamp")});
}

static void take_sample(struct reader *reader, json_t *item) {
    const json_t *record = at_path(item, "record"), *issued = at_path(record, "wave_issued");
    size_t index = count_at(item, "inst_index");
    struct instruction instruction = {
        json_string_value(json_array_get(reader->instructions, index)),
        json_string_value(json_array_get(reader->places, index)),
        count_at(record, "pc.code_object_id"),
        count_at(record, "pc.code_object_offset"),
    };
    readings_sample(reader->readings, reader->process, count_at(record, "dispatch_id"),
                    count_at(record, "timestamp"), instruction,
                    json_is_true(issued) || count_in(issued) == 1,
                    json_string_value(at_path(record, "snapshot.stall_reason")));
}

static void read_command(struct reader *reader, const json_t *metadata) {
    struct text command = {0};
    DOCUMENT_EACH (word, metadata, "command")
        if (json_is_string(word))
            text_format(&command, "%s%s", word_at ? " " : "", json_string_value(word));
    if (command.length)
        reader->readings->program = readings_keep(reader->readings, text_string(&command));
    text_free(&command);
    reader->process->process_id = count_at(metadata, "pid");
}

static void read_process(struct reader *reader, char *results) {
    static const struct {
        const char *section, *list;
        void (*take)(struct reader *, json_t *);
    } lists[] = {
        {NULL, "agents", take_agent},
        {NULL, "counters", take_counter_name},
        {NULL, "kernel_symbols", take_symbol},
        {"strings", "marker_api", take_marker_name},
        {"callback_records", "counter_collection", take_counters},
        {"buffer_records", "kernel_dispatch", take_dispatch},
        {"buffer_records", "hip_api", take_call},
        {"buffer_records", "marker_api", take_marker},
        {"buffer_records", "memory_copy", take_copy},
        {"buffer_records", "pc_sample_host_trap", take_sample},
        {"buffer_records", "pc_sample_stochastic", take_sample},
    };
    json_t *metadata = parse(reader, find_member(results, "metadata"));
    read_command(reader, metadata);
    json_decref(metadata);
    char *strings = find_member(results, "strings");
    reader->instructions = parse(reader, find_member(strings, "pc_sample_instructions"));
    reader->places = parse(reader, find_member(strings, "pc_sample_comments"));
    for (size_t at = 0; at < COUNT_OF(lists); at++) {
        char *section = lists[at].section ? find_member(results, lists[at].section) : results;
        each_item(reader, find_member(section, lists[at].list), lists[at].take);
    }
    json_decref(reader->instructions);
    json_decref(reader->places);
    free_index(&reader->symbols);
    free_index(&reader->counters);
    free_index(&reader->markers);
}

static void take_traced_row(struct reader *reader, json_t *row) {
    enum { TEXT, PLACE = 3, CODE, OFFSET, HITS, LATENCY, STALL, IDLE };
    uint64_t counts[IDLE + 1];
    for (size_t at = CODE; at <= IDLE; at++) counts[at] = count_in(json_array_get(row, at));
    struct instruction instruction = {json_string_value(json_array_get(row, TEXT)),
                                      json_string_value(json_array_get(row, PLACE)), counts[CODE],
                                      counts[OFFSET]};
    readings_traced_row(reader->readings, reader->process, &reader->traced_kernel,
                        (struct traced_row){instruction, counts[HITS], counts[LATENCY],
                                            counts[STALL], counts[IDLE]});
}

enum read_result read_json(const struct input_file *file, char *text, struct error *error) {
    char *root = skip_blanks(text), *results = find_member(root, "rocprofiler-sdk-tool");
    char *code = results ? NULL : find_member(root, "code"), *row = first_item(code);
    if (!results && (!row || *row != '[')) return READ_FOREIGN;
    if (!skip_value(root)) {
        error_set(error, "%s ends before its JSON does. The profiler may have been stopped",
                  file->path);
        return READ_FAILED;
    }
    narrow_integers(root);
    struct reader reader = {.file = file,
                            .readings = file->readings,
                            .process = file->process,
                            .error = error,
                            .text = text,
                            .traced_kernel = NO_DISPATCH_FACTS};
    reader.traced_kernel.id = file->traced_dispatch;
    each_item(&reader, code, take_traced_row);
    size_t count = 0;
    for (char *item = first_item(results); item && reader.process; item = next_item(item)) {
        struct input_file own = *file;
        char key[64];
        snprintf(key, sizeof key, "%zu of file %zu", count, file->readings->file);
        if (count++) own.process = readings_process(file->readings, key, file->process->pass);
        reader.file = &own;
        reader.process = own.process;
        if (own.process) read_process(&reader, item);
        reader.file = file;
    }
    return reader.failed ? READ_FAILED : READ_DONE;
}
