#include "analysis/measures.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"

#define TIMING_NOISE 0.05

#define COUNTED(name, label, better) {name, label, NULL, better, 0, true}
#define LAUNCHES COUNTED("launches", "launches", 0)
#define GPU_TIME                                                                                   \
    {"time_us", "time", "us", -1, TIMING_NOISE, true}, {                                           \
        "mean_time_us", "time of a launch", "us", -1, TIMING_NOISE, false                          \
    }

static void copy_value(json_t *values, const char *name, const json_t *item, const char *key) {
    json_t *value = json_object_get(item, key);
    if (json_is_number(value)) document_put(values, name, json_incref(value));
}

// `keys` ends with NULL.
static json_t *copy_values(json_t *owner, const json_t *item, const char *const *keys) {
    json_t *values = document_put(owner, "values", json_object());
    for (; *keys; keys++) copy_value(values, *keys, item, *keys);
    return values;
}
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

static json_t *add_kernel(json_t *kernels, const json_t *item) {
    json_t *kernel = document_append(kernels, json_object());
    for (const char *const *key = KEYS("name", "arch", "process", "kernel_launch"); *key; key++)
        if (json_object_get(item, *key))
            document_put(kernel, *key, json_incref(json_object_get(item, *key)));
    document_put(kernel, "lines", json_array());
    return kernel;
}

static json_t *add_line(json_t *kernel, const json_t *item, const char *line_key) {
    json_t *line = document_append(json_object_get(kernel, "lines"), json_object());
    uint64_t number = document_get_count(item, line_key);
    document_put_text(line, "file", number ? document_get_text(item, "file") : NULL);
    document_put_position(line, "line", number);
    if (document_get_text(item, "space"))
        document_put_format(line, "what", "%s %s", document_get_text(item, "space"),
                            document_get_text(item, "access"));
    return line;
}

static void put_traffic(json_t *owner, const json_t *item) {
    json_t *values = copy_values(owner, item, KEYS("transactions", "requests", "launches"));
    document_put_count(values, "wasted_transactions",
                       document_get_count(item, "transactions") -
                           document_get_count(item, "ideal_transactions"));
}

static void reduce_memory(const json_t *document, json_t *kernels) {
    DOCUMENT_EACH (item, document, "kernels") {
        json_t *kernel = add_kernel(kernels, item);
        put_traffic(kernel, item);
        DOCUMENT_EACH (site, item, "sites") put_traffic(add_line(kernel, site, "line"), site);
    }
}

static void put_heat(json_t *owner, const json_t *item) {
    document_put_count(copy_values(owner, item, KEYS("reads", "writes", "launches")), "accesses",
                       document_get_count(item, "reads") + document_get_count(item, "writes"));
}

static void reduce_heatmap(const json_t *document, json_t *kernels) {
    DOCUMENT_EACH (item, document, "kernels") {
        json_t *kernel = add_kernel(kernels, item);
        put_heat(kernel, item);
        DOCUMENT_EACH (allocation, item, "allocations") {
            json_t *line = add_line(kernel, allocation, "line");
            if (document_get_text(allocation, "name"))
                document_put_text(line, "what", document_get_text(allocation, "name"));
            else
                document_put_format(line, "what", "allocation %" PRIu64,
                                    document_get_count(allocation, "allocation"));
            put_heat(line, allocation);
        }
    }
}

// A block's first line is often an earlier statement's, whose work the compiler has moved there.
static void reduce_blocks(const json_t *document, json_t *kernels) {
    const char *const *keys = KEYS("instructions", "active_lane_percent", "cycles", "launches");
    DOCUMENT_EACH (item, document, "kernels") {
        json_t *kernel = add_kernel(kernels, item);
        copy_values(kernel, item, keys);
        DOCUMENT_EACH (block, item, "blocks")
            copy_values(add_line(kernel, block, "last_line"), block, keys);
    }
}

static void reduce_addresses(const json_t *document, json_t *kernels) {
    const char *const *keys = KEYS("requests", "logged", "launches");
    DOCUMENT_EACH (item, document, "kernels") {
        json_t *kernel = add_kernel(kernels, item);
        copy_values(kernel, item, keys);
        DOCUMENT_EACH (site, item, "sites") copy_values(add_line(kernel, site, "line"), site, keys);
    }
}

static void reduce_timed(const json_t *document, json_t *kernels) {
    DOCUMENT_EACH (item, document, "kernels") {
        json_t *values = copy_values(add_kernel(kernels, item), item,
                                     KEYS("launches", "registers", "shared_bytes", "local_bytes")),
               *metric;
        copy_value(values, "time_us", json_object_get(item, "duration_us"), "total");
        copy_value(values, "mean_time_us", json_object_get(item, "duration_us"), "avg");
        const char *name;
        json_object_foreach (json_object_get(item, "metrics"), name, metric)
            copy_value(values, name, metric, "avg");
    }
}

static void reduce_lines(const json_t *document, json_t *kernels) {
    const char *const *keys = KEYS("cycles", "stall_cycles", "executions", "samples", "launches");
    DOCUMENT_EACH (item, document, "kernels") {
        json_t *kernel = add_kernel(kernels, item);
        copy_values(kernel, item, keys);
        DOCUMENT_EACH (line, item, "lines") copy_values(add_line(kernel, line, "line"), line, keys);
    }
}

static void put_instructions(json_t *owner, size_t count) {
    document_put_count(document_put(owner, "values", json_object()), "instructions", count);
}

static void reduce_source(const json_t *document, json_t *kernels) {
    DOCUMENT_EACH (item, document, "kernels") {
        json_t *kernel = add_kernel(kernels, item);
        put_instructions(kernel, document_get_size(item, "instructions"));
        DOCUMENT_EACH (instruction, item, "instructions")
            put_instructions(add_line(kernel, instruction, "line"), 1);
    }
}

// Shares would hide a program that became faster all over.
static void put_cpu_time(json_t *owner, const json_t *document, const json_t *item) {
    json_t *values = document_put(owner, "values", json_object());
    copy_value(values, "samples", item, "self_samples");
    if (json_is_number(json_object_get(document, "cpu_seconds")))
        document_put_real(values, "cpu_time_us",
                          1e4 * document_get_real(item, "self_percent") *
                              document_get_real(document, "cpu_seconds"));
}

// A line that was inlined goes to the hottest function that it is part of.
static void reduce_hotspots(const json_t *document, json_t *kernels) {
    json_t *by_name = json_object();
    DOCUMENT_EACH (function, document, "functions") {
        json_t *kernel = add_kernel(kernels, function);
        put_cpu_time(kernel, document, function);
        const char *name = document_get_text(function, "name");
        if (!json_object_get(by_name, name)) json_object_set(by_name, name, kernel);
        DOCUMENT_EACH (inlined, function, "inlined")
            if (!json_object_get(by_name, document_get_text(inlined, "name")))
                json_object_set(by_name, document_get_text(inlined, "name"), kernel);
    }
    DOCUMENT_EACH (line, document, "lines") {
        json_t *kernel = json_object_get(by_name, document_get_text(line, "name"));
        if (kernel && document_get_count(line, "self_samples"))
            put_cpu_time(add_line(kernel, line, "line"), document, line);
    }
    json_decref(by_name);
}

static const struct measure traffic[] = {
    COUNTED("transactions", "transactions", -1),
    COUNTED("wasted_transactions", "wasted transactions", -1),
    COUNTED("requests", "requests", -1),
    LAUNCHES,
    {0},
};
static const struct measure heat[] = {
    COUNTED("accesses", "accesses", -1),
    COUNTED("reads", "reads", -1),
    COUNTED("writes", "writes", -1),
    LAUNCHES,
    {0},
};
static const struct measure blocks[] = {
    COUNTED("instructions", "instructions", -1),
    {"active_lane_percent", "lanes active", "Percent", 1, 1e-9, false},
    {"cycles", "cycles", NULL, -1, TIMING_NOISE, true},
    LAUNCHES,
    {0},
};
static const struct measure logged[] = {
    COUNTED("requests", "requests", -1),
    COUNTED("logged", "logged", 0),
    LAUNCHES,
    {0},
};
static const struct measure timed[] = {
    GPU_TIME,
    LAUNCHES,
    {"registers", "registers", NULL, 0, 0, false},
    {"shared_bytes", "shared memory", "Bytes", 0, 0, false},
    {"local_bytes", "local memory", "Bytes", -1, 0, false},
    {0},
};
static const struct measure stalls[] = {
    {"cycles", "cycles", NULL, -1, TIMING_NOISE, true},
    {"stall_cycles", "stalled cycles", NULL, -1, TIMING_NOISE, true},
    {"samples", "samples", NULL, -1, TIMING_NOISE, true},
    COUNTED("executions", "executions", -1),
    LAUNCHES,
    {0},
};
static const struct measure code[] = {COUNTED("instructions", "instructions", -1), {0}};
static const struct measure cpu_time[] = {{"cpu_time_us", "CPU time", "us", -1, TIMING_NOISE, true},
                                          {0}};

static const struct measures table[] = {
    {"memory", traffic, false, reduce_memory},     {"heatmap", heat, false, reduce_heatmap},
    {"blocks", blocks, false, reduce_blocks},      {"addresses", logged, false, reduce_addresses},
    {"trace", timed, false, reduce_timed},         {"metrics", timed, false, reduce_timed},
    {"lines", stalls, true, reduce_lines},         {"source", code, false, reduce_source},
    {"hotspots", cpu_time, true, reduce_hotspots},
};

const struct measures *measures_of(const char *command) {
    for (size_t at = 0; at < COUNT_OF(table); at++)
        if (strcmp(table[at].command, command) == 0) return &table[at];
    return NULL;
}

struct measure measures_find(const struct measures *measures, const json_t *document,
                             const char *name) {
    for (const struct measure *measure = measures->list; measure->name; measure++)
        if (strcmp(measure->name, name) == 0) return *measure;
    const json_t *kernel = json_array_get(json_object_get(document, "kernels"), 0);
    const char *label = document_get_text(json_object_get(document, "labels"), name);
    const char *origin = document_get_text(document, "origin");
    return (struct measure){
        .name = name,
        .label = label ? label : name,
        .unit =
            document_get_text(json_object_get(json_object_get(kernel, "metrics"), name), "unit"),
        .noise = origin && strcmp(origin, "emulated") == 0 ? 1e-9 : TIMING_NOISE,
    };
}
