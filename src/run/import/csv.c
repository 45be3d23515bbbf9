// rocprofv3's and rocprofiler-compute's tables. A file's kind is told by its header, not its name.
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "run/import/readers.h"

#define DISPATCH_ID "Dispatch_Id|Index"
#define KERNEL_NAME "Kernel_Name"
#define START "Start_Timestamp|BeginNs"
#define END "End_Timestamp|EndNs"

// A duration is kept if rounding its ends can have changed it by at most this share.
enum { FINEST_SHARE = 100 };

struct reader {
    const struct input_file *file;
    struct readings *readings;
    struct process *process;
    struct table table;
    const struct kind *kind;
    int start, end;
    bool has_lost_times;
};

static int column(const struct reader *reader, const char *names) {
    return table_column(&reader->table, names);
}

static struct period read_period(struct reader *reader) {
    uint64_t steps[2];
    uint64_t start = table_rough_count(&reader->table, reader->start, &steps[0]);
    uint64_t end = table_rough_count(&reader->table, reader->end, &steps[1]);
    uint64_t step = steps[0] > steps[1] ? steps[0] : steps[1];
    struct period period = period_between(start, end);
    if (step == 1 || step <= (period.end - period.start) / FINEST_SHARE) return period;
    if (!reader->has_lost_times)
        readings_remark(reader->readings,
                        "%s has timestamps such as %.30s, as a spreadsheet rounds them, so their "
                        "durations are lost. Import the profiler's own file to get them",
                        path_name(reader->file->path),
                        table_text(&reader->table, steps[0] > 1 ? reader->start : reader->end));
    reader->has_lost_times = true;
    return (struct period){0};
}

// "Agent 4", or in earlier releases just the number.
static uint64_t read_agent(const struct table *table, int at) {
    const char *digits = strpbrk(table_text(table, at), "0123456789");
    return digits ? strtoull(digits, NULL, 10) : UNKNOWN;
}

static uint64_t read_id(struct table *table, int at) {
    uint64_t id = table_count(table, at);
    if (id == UNKNOWN) table_refuse(table, at, "but every row needs it in full");
    return id;
}

struct dispatch_columns {
    int id, name, agent, stream, correlation, process, grid[3], block[3];
    int registers, accumulators, shared_bytes, scratch_bytes;
};

static struct dispatch_columns find_dispatch_columns(const struct reader *reader) {
    return (struct dispatch_columns){
        column(reader, DISPATCH_ID "|Correlation_Id"),
        column(reader, KERNEL_NAME),
        column(reader, "Agent_Id|GPU_ID"),
        column(reader, "Stream_Id|Queue_Id"),
        column(reader, "Correlation_Id"),
        column(reader, "Process_Id|pid"),
        {column(reader, "Grid_Size_X|Grid_Size|grd"), column(reader, "Grid_Size_Y"),
         column(reader, "Grid_Size_Z")},
        {column(reader, "Workgroup_Size_X|Workgroup_Size|wgr"), column(reader, "Workgroup_Size_Y"),
         column(reader, "Workgroup_Size_Z")},
        column(reader, "VGPR_Count|Arch_VGPR"),
        column(reader, "Accum_VGPR_Count|Accum_VGPR"),
        column(reader, "LDS_Block_Size|LDS_Per_Workgroup|Group_Segment_Size|lds"),
        column(reader, "Scratch_Size|Scratch_Per_Workitem|Private_Segment_Size|scr"),
    };
}

static struct dispatch *read_dispatch(struct reader *reader, const struct dispatch_columns *at,
                                      bool is_counted) {
    struct table *table = &reader->table;
    struct dispatch_facts facts = {.id = read_id(table, at->id),
                                   .name = table_text(table, at->name)};
    if (!*facts.name) table_refuse(table, at->name, "but every row needs it");
    facts.agent = read_agent(table, at->agent);
    facts.stream = table_count(table, at->stream);
    facts.correlation = table_count(table, at->correlation);
    for (int axis = 0; axis < 3; axis++) {
        facts.grid[axis] = table_count(table, at->grid[axis]);
        facts.block[axis] = table_count(table, at->block[axis]);
    }
    facts.registers = table_count(table, at->registers);
    uint64_t accumulators = table_count(table, at->accumulators);
    if (facts.registers != UNKNOWN && accumulators != UNKNOWN) facts.registers += accumulators;
    facts.shared_bytes = table_count(table, at->shared_bytes);
    facts.scratch_bytes = table_count(table, at->scratch_bytes);
    facts.period = read_period(reader);
    if (at->process >= 0) reader->process->process_id = table_count(table, at->process);
    return table->failed ? NULL
                         : readings_dispatch(reader->readings, reader->process, &facts, is_counted);
}

static void read_kernel_trace(struct reader *reader) {
    struct dispatch_columns at = find_dispatch_columns(reader);
    while (table_next(&reader->table)) read_dispatch(reader, &at, false);
}

// A row for each counter of each dispatch.
static void read_long_counters(struct reader *reader) {
    struct table *table = &reader->table;
    struct dispatch_columns at = find_dispatch_columns(reader);
    int name = column(reader, "Counter_Name"), value = column(reader, "Counter_Value");
    while (table_next(table)) {
        struct dispatch *dispatch = read_dispatch(reader, &at, true);
        readings_counter(reader->readings, reader->process, dispatch, table_text(table, name),
                         table_real(table, value));
    }
}

// A counter's name starts with its hardware block. Without the index of an instance, in the case
// that the tools write.
static const char *counter_titled(struct reader *reader, const char *title) {
    static const char *const blocks[] = {
        "SQ_",  "SQC_", "TA_",  "TD_",   "TCP_",  "TCC_",  "TCA_",       "SPI_",
        "CPC_", "CPF_", "GDS_", "GRBM_", "GL1C_", "GL2C_", "FETCH_SIZE", "WRITE_SIZE"};
    static const char *const endings[] = {"_sum", "_avr", "_min", "_max"};
    char name[128];
    size_t length = strcspn(title, "[");
    if (length >= sizeof name) return NULL;
    for (size_t at = 0; at < length; at++)
        name[at] = (char)(title[at] == ' ' ? '_' : toupper((unsigned char)title[at]));
    name[length] = '\0';
    for (size_t at = 0; length > 4 && at < COUNT_OF(endings); at++)
        if (strcasecmp(name + length - 4, endings[at]) == 0)
            memcpy(name + length - 4, endings[at], 4);
    for (size_t at = 0; at < COUNT_OF(blocks); at++)
        if (starts_with(name, blocks[at])) return readings_keep(reader->readings, name);
    // Derived ones, such as L2CacheHit, are single words with capitals inside.
    bool is_word =
        isupper((unsigned char)*title) && !strpbrk(title, "_- ") && !ends_with(title, "Ns");
    return is_word && strcmp(name, title) != 0 && strpbrk(title + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
               ? readings_keep(reader->readings, title)
               : NULL;
}

// A row for each dispatch, and a column for each counter or for each of its instances.
static void read_wide_counters(struct reader *reader) {
    struct table *table = &reader->table;
    struct dispatch_columns at = find_dispatch_columns(reader);
    int width = (int)table_width(table);
    const char **names = ARENA_NEW(&reader->readings->arena, const char *, (size_t)width);
    reader->readings->failed |= !names;
    for (int place = 0; names && place < width; place++)
        if (place != at.name && place != at.id)
            names[place] = counter_titled(reader, table_title(table, place));
    while (names && table_next(table)) {
        struct dispatch *dispatch = read_dispatch(reader, &at, true);
        reader->readings->file++; // so that a repeated row is not summed
        for (int place = 0; place < width; place++)
            if (names[place] && (strchr(names[place], '_') || table_is_number(table, place)))
                readings_counter(reader->readings, reader->process, dispatch, names[place],
                                 table_real(table, place));
    }
}

static void read_copies(struct reader *reader) {
    struct table *table = &reader->table;
    int direction = column(reader, "Direction"), stream = column(reader, "Stream_Id");
    int from = column(reader, "Source_Agent_Id"), to = column(reader, "Destination_Agent_Id");
    int correlation = column(reader, "Correlation_Id"), bytes = column(reader, "Bytes|Size");
    while (table_next(table)) {
        struct copy copy = {.kind = table_text(table, direction), .period = read_period(reader)};
        if (!strcasestr(copy.kind, "_TO_") && !strcasestr(copy.kind, "NONE"))
            table_refuse(table, direction, "which is no direction of a copy");
        copy.agent = read_agent(table, strcasestr(copy.kind, "TO_HOST") ? from : to);
        copy.stream = table_count(table, stream);
        copy.correlation = table_count(table, correlation);
        copy.bytes = table_count(table, bytes);
        readings_copy(reader->readings, reader->process, copy);
    }
}

// Markers, and the runtime's calls.
static void read_calls(struct reader *reader) {
    struct table *table = &reader->table;
    int domain = column(reader, "Domain"), function = column(reader, "Function");
    int thread = column(reader, "Thread_Id"), correlation = column(reader, "Correlation_Id");
    int process = column(reader, "Process_Id");
    while (table_next(table)) {
        struct span span = {read_period(reader), table_count(table, thread),
                            table_text(table, function)};
        reader->process->process_id = table_count(table, process);
        if (starts_with(table_text(table, domain), "MARKER_CORE"))
            readings_span(reader->readings, reader->process, span);
        else if (span.period.end)
            readings_call(reader->readings, reader->process, table_count(table, correlation),
                          (struct call){span.thread, span.period.start});
    }
}

static void read_samples(struct reader *reader) {
    struct table *table = &reader->table;
    int dispatch = column(reader, "Dispatch_Id"), time = column(reader, "Sample_Timestamp");
    int text = column(reader, "Instruction"), place = column(reader, "Instruction_Comment");
    int issued = column(reader, "Wave_Issued_Instruction"), stall = column(reader, "Stall_Reason");
    while (table_next(table)) {
        struct instruction instruction = {table_text(table, text), table_text(table, place),
                                          UNKNOWN, UNKNOWN};
        uint64_t id = read_id(table, dispatch), when = table_count(table, time);
        readings_sample(reader->readings, reader->process, id, when, instruction,
                        table_count(table, issued) == 1, table_text(table, stall));
    }
}

static void read_thread_trace(struct reader *reader) {
    struct table *table = &reader->table;
    int text = column(reader, "Instruction"), place = column(reader, "Source");
    int code = column(reader, "CodeObj"), offset = column(reader, "Vaddr");
    int hits = column(reader, "Hitcount"), latency = column(reader, "Latency");
    int stall = column(reader, "Stall"), idle = column(reader, "Idle");
    struct dispatch_facts kernel = NO_DISPATCH_FACTS;
    kernel.id = reader->file->traced_dispatch;
    while (table_next(table))
        readings_traced_row(reader->readings, reader->process, &kernel,
                            (struct traced_row){
                                {table_text(table, text), table_text(table, place),
                                 table_count(table, code), table_count(table, offset)},
                                table_count(table, hits),
                                table_count(table, latency),
                                table_count(table, stall),
                                table_count(table, idle),
                            });
}

static double read_fact(struct reader *reader, const char *names) {
    int at = column(reader, names);
    uint64_t count =
        table_is_number(&reader->table, at) ? table_count(&reader->table, at) : UNKNOWN;
    return count == UNKNOWN ? NAN : (double)count;
}

// rocprofv3's agent_info.csv, or rocprofiler-compute's sysinfo.csv.
static void read_agents(struct reader *reader) {
    struct table *table = &reader->table;
    int bandwidth = column(reader, "hbm_bw");
    while (table_next(table)) {
        const char *arch = table_text(table, column(reader, "gpu_arch|gpu_soc|Name"));
        if (!starts_with(arch, "gfx")) continue;
        uint64_t id = table_count(table, column(reader, "Logical_Node_Id|Node_Id"));
        struct agent agent = {
            .id = id,
            .number = id,
            .arch = arch,
            .product = table_text(table, column(reader, "gpu_model|Product_Name")),
            .multiprocessors = read_fact(reader, "cu_per_gpu|Cu_Count|numCU"),
            .dies = read_fact(reader, "num_xcd|Num_Xcc"),
            .clock_megahertz = read_fact(reader, "max_sclk|Max_Engine_Clk_Fcompute"),
            .most_waves = read_fact(reader, "max_waves_per_cu"),
            .gigabytes_per_second =
                table_is_number(table, bandwidth) ? table_real(table, bandwidth) : NAN,
        };
        if (isnan(agent.gigabytes_per_second))
            agent.gigabytes_per_second =
                read_fact(reader, "max_mclk") * read_fact(reader, "num_hbm_channels") * 32 / 1000;
        readings_agent(reader->readings, reader->process, agent);
        const char *program = table_text(table, column(reader, "command"));
        if (*program) reader->readings->program = readings_keep(reader->readings, program);
    }
}

// The first whose telling columns are all there is the file's kind. It is then refused if it lacks
// one that it needs.
static const struct kind {
    const char *telling[2], *needed[3];
    void (*read)(struct reader *reader);
} kinds[] = {
    {{"Counter_Name|Counter_Value"},
     {"Counter_Name", "Counter_Value", KERNEL_NAME},
     read_long_counters},
    {{KERNEL_NAME, "Grid_Size|grd"}, {DISPATCH_ID}, read_wide_counters},
    {{KERNEL_NAME, START "|" END "|Grid_Size_X"},
     {DISPATCH_ID "|Correlation_Id"},
     read_kernel_trace},
    {{"Kernel_Id", "Grid_Size_X|Grid_Size"}, {KERNEL_NAME}, read_kernel_trace},
    {{"Direction", START "|Source_Agent_Id"}, {NULL}, read_copies},
    {{"Domain", "Function"}, {START, END}, read_calls},
    {{"Sample_Timestamp|Exec_Mask"}, {"Instruction", "Dispatch_Id"}, read_samples},
    {{"Hitcount", "Vaddr|Latency"}, {"Instruction", "Latency"}, read_thread_trace},
    {{"Agent_Type", "Cu_Count"}, {"Name"}, read_agents},
    {{"gpu_arch|gpu_soc", "workload_name|cu_per_gpu"}, {NULL}, read_agents},
};

static bool find_kind(const struct table *table, void *context) {
    struct reader *reader = context;
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (table_width(table) > 2 && table_column(table, kind->telling[0]) >= 0 &&
            (!kind->telling[1] || table_column(table, kind->telling[1]) >= 0)) {
            reader->kind = kind;
            return true;
        }
    return false;
}

static bool read_table(struct reader *reader, struct error *error) {
    const char *path = reader->file->path;
    for (size_t at = 0; at < COUNT_OF(reader->kind->needed); at++) {
        const char *names = reader->kind->needed[at];
        if (names && column(reader, names) < 0)
            return FAIL(error, "%s lacks the column %.*s", path, (int)strcspn(names, "|"), names);
    }
    reader->start = column(reader, START);
    reader->end = column(reader, END);
    reader->kind->read(reader);
    if (reader->table.is_cut)
        readings_loss(reader->readings, "%s ends in the middle of a row", path_name(path));
    if (reader->table.is_rounded)
        readings_remark(reader->readings, "%s has counters that were rounded to a few digits",
                        path_name(path));
    return !reader->table.failed;
}

enum read_result read_csv(const struct input_file *file, const char *text, struct error *error) {
    struct reader reader = {.file = file, .readings = file->readings, .process = file->process};
    bool is_known = table_open(&reader.table, file->path, text, find_kind, &reader, error);
    bool failed = is_known ? !read_table(&reader, error) : reader.table.failed;
    table_close(&reader.table);
    return failed ? READ_FAILED : is_known ? READ_DONE : READ_FOREIGN;
}
