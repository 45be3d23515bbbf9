// One reader for each format. Each adds a file to the readings.
#ifndef KERNHONE_RUN_IMPORT_READERS_H
#define KERNHONE_RUN_IMPORT_READERS_H

#include "run/import/readings.h"

struct input_file {
    struct readings *readings;
    struct process *process;
    const char *path;
    uint64_t traced_dispatch; // for a thread trace, which has that only in its path
};

enum read_result {
    READ_DONE,
    READ_FOREIGN, // it is of no kind that this reader knows
    READ_FAILED,  // the error says why
};

// `text` is UTF-8 with LF.
enum read_result read_csv(const struct input_file *file, const char *text, struct error *error);
// rocprofv3's results, or a thread trace's code.json. It changes `text`.
enum read_result read_json(const struct input_file *file, char *text, struct error *error);
// rocprofv3's SQLite database.
enum read_result read_rocpd(const struct input_file *file, struct error *error);

// Adds a GPU as rocprofv3's JSON describes it, in its results and in its database.
struct json_t;
void read_json_agent(const struct input_file *file, const struct json_t *agent, uint64_t id);

#endif
