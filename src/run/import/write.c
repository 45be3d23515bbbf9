#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/path.h"
#include "run/import/readings.h"
#include "run/ingest.h"

// SQL for a count that may be UNKNOWN, which SQLite sees as -1.
#define KNOWN "nullif(?, -1)"

struct writer {
    struct readings *readings;
    const struct import_options *options;
    enum import_subject subject;
    struct run *run;
    struct map files; // hashes of the source files already kept
    const struct process *process;
    uint64_t process_number;
    bool lacks_chip;
};

// rocprofv3's tables do not give it. The figures are AMD's, for a whole GPU or for one die of an
// MI250; a product's longer name comes first.
static double peak_bandwidth(const struct agent *agent) {
    static const struct {
        const char *product;
        double gigabytes_per_second;
    } products[] = {
        {"MI100", 1228.8}, {"MI210", 1638.4}, {"MI250", 1638.4}, {"MI300", 5324.8},
        {"MI325", 6000},   {"MI35", 8000},    {"6900 XT", 512},  {"6800", 512},
        {"7900 XTX", 960}, {"7900 XT", 800},  {"7800 XT", 624},  {"W7900", 864},
        {"9070 GRE", 432}, {"9070", 640},     {"R9700", 640},
    };
    if (agent->gigabytes_per_second > 0) return agent->gigabytes_per_second;
    for (size_t at = 0; agent->product && at < COUNT_OF(products); at++)
        if (strstr(agent->product, products[at].product)) return products[at].gigabytes_per_second;
    return NAN;
}

// The one with this id, else the process's first, else any: a run is seldom on two kinds of GPU.
static const struct agent *find_agent(const struct writer *writer, uint64_t id) {
    ARRAY_EACH (agent, &writer->process->agents)
        if (agent->id == id) return agent;
    if (writer->process->agents.count) return writer->process->agents.items;
    ARRAY_EACH (process, &writer->readings->processes)
        if ((*process)->agents.count) return (*process)->agents.items;
    return NULL;
}

static uint64_t device_number(const struct writer *writer, uint64_t id) {
    const struct agent *agent = find_agent(writer, id);
    return agent && agent->id == id ? agent->number : id;
}

static void write_device(struct writer *writer, const struct agent *agent) {
    const struct {
        const char *name;
        double value;
    } facts[] = {
        {"multiprocessors", agent->multiprocessors},
        {"dies", agent->dies},
        {"clock_megahertz", agent->clock_megahertz},
        {"most_waves", agent->most_waves},
        {"memory_gigabytes_per_second", peak_bandwidth(agent)},
    };
    for (size_t at = 0; at < COUNT_OF(facts); at++)
        if (facts[at].value > 0)
            run_execute(writer->run, "INSERT OR IGNORE INTO device_facts VALUES(?, ?, ?)", "itr",
                        writer->process_number, facts[at].name, facts[at].value);
}

static void write_kernel(struct writer *writer, struct dispatch *dispatch) {
    const struct agent *agent = find_agent(writer, dispatch->facts.agent);
    const char *arch = agent && agent->arch ? agent->arch : writer->options->arch;
    const char *name = dispatch->facts.name;
    writer->lacks_chip |= !agent;
    dispatch->kernel = hash_string(hash_string(0, name), arch);
    run_execute(writer->run, "INSERT OR IGNORE INTO kernels VALUES(?, ?, ?, ?, ?, ?, ?)", "itttttt",
                dispatch->kernel, dispatch->symbol, name ? name : "(unnamed kernels)", arch,
                agent ? agent->product : NULL,
                writer->options->is_measured ? "measured" : "imported", "machine-code");
    if (agent && !dispatch->kernel_number) write_device(writer, agent);
}

static uint64_t block_size(const struct dispatch_facts *facts, int axis) {
    return facts->block[axis] != UNKNOWN ? facts->block[axis] : facts->block[0] != UNKNOWN;
}

static void write_launch(struct writer *writer, const struct dispatch *dispatch) {
    const struct dispatch_facts *facts = &dispatch->facts;
    run_execute(writer->run, "INSERT INTO launches VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                "iiiiippppppt", writer->process_number, dispatch->number, dispatch->kernel,
                dispatch->kernel_number, dispatch->kernel, dispatch_blocks(facts, 0),
                dispatch_blocks(facts, 1), dispatch_blocks(facts, 2), block_size(facts, 0),
                block_size(facts, 1), block_size(facts, 2), dispatch->ranges);
    bool takes_counted =
        writer->subject == IMPORT_METRICS ? dispatch->counted.end : !facts->period.end;
    struct period period = takes_counted ? dispatch->counted : facts->period;
    run_execute(writer->run,
                "INSERT INTO timings(process, launch, start, end, device, stream, registers,"
                " shared_bytes, local_bytes) VALUES(?, ?, " KNOWN ", ?, " KNOWN ", " KNOWN
                ", " KNOWN ", " KNOWN ", " KNOWN ")",
                "iiipiiiii", writer->process_number, dispatch->number,
                period.end ? period.start : UNKNOWN, period.end,
                device_number(writer, facts->agent), facts->stream, facts->registers,
                facts->shared_bytes, facts->scratch_bytes);
}

static void write_counters(struct writer *writer, const struct dispatch *dispatch) {
    const char *method = !writer->options->is_measured   ? "imported"
                         : writer->readings->is_repeated ? "replay"
                                                         : "single-pass";
    for (const struct reading *reading = dispatch->counters; reading; reading = reading->next)
        if (isfinite(reading->value))
            run_execute(writer->run, "INSERT INTO counters VALUES(?, ?, ?, ?, ?)", "iitrt",
                        writer->process_number, dispatch->number, reading->name, reading->value,
                        method);
}

struct place {
    const char *file;
    uint64_t line;
};

// "FILE:LINE", with perhaps a column after it.
static struct place parse_place(char *frame) {
    struct place place = {0};
    for (char *colon; (colon = strrchr(frame, ':')) && colon > frame && colon[1] &&
                      !colon[1 + strspn(colon + 1, "0123456789")];
         *colon = '\0')
        place = (struct place){frame, strtoull(colon + 1, NULL, 10)};
    return place.line && place.line <= UINT32_MAX ? place : (struct place){0};
}

// ROCm gives the instruction's own line, then with " -> " the calls that it was inlined at,
// outermost first. As everywhere, a vendor's header is charged to the line that called it.
static struct place charge_place(char *frames) {
    struct place own = {0}, caller = {0};
    for (char *frame = frames, *arrow; frame; frame = arrow ? arrow + strlen(" -> ") : NULL) {
        if ((arrow = strstr(frame, " -> "))) *arrow = '\0';
        struct place place = parse_place(frame);
        if (frame == frames)
            own = place;
        else if (place.file && !path_is_vendor_header(place.file))
            caller = place;
    }
    return caller.file && (!own.file || path_is_vendor_header(own.file)) ? caller : own;
}

static uint64_t write_instruction(struct writer *writer, const struct sighting *sighting) {
    const struct instruction *instruction = &sighting->instruction;
    uint64_t id = hash_bytes(sighting->dispatch->kernel, &instruction->offset, sizeof(uint64_t));
    id = hash_string(hash_string(id, instruction->text), instruction->place);
    struct text frames = {0};
    if (instruction->place) text_add(&frames, instruction->place);
    struct place place = frames.bytes ? charge_place(frames.bytes) : (struct place){0};
    uint64_t file = hash_string(0, place.file);
    // The toolkit's headers here may be of another release than those that an import was built
    // with.
    bool is_quotable =
        place.file && (writer->options->is_measured || !path_is_vendor_header(place.file));
    if (is_quotable && !map_get(&writer->files, file) && map_put(&writer->files, file, writer))
        run_keep_source(writer->run, place.file, 0);
    run_execute(writer->run,
                "INSERT OR IGNORE INTO instructions(id, kernel, function, offset, file, line, text)"
                " VALUES(?, ?, ?, " KNOWN ", ?, ?, ?)",
                "iititpt", id, sighting->dispatch->kernel, sighting->dispatch->symbol,
                instruction->offset, place.file, place.line, instruction->text);
    text_free(&frames);
    return id;
}

static void write_sighting(struct writer *writer, const struct sighting *sighting) {
    uint64_t instruction = write_instruction(writer, sighting), launch = sighting->dispatch->number;
    uint64_t period = writer->options->cycles_per_sample;
    if (!sighting->reason) {
        run_execute(writer->run,
                    "INSERT INTO executions VALUES(?, ?, ?, ?, NULL)"
                    " ON CONFLICT DO UPDATE SET waves = waves + excluded.waves",
                    "iiii", writer->process_number, launch, instruction, sighting->waves);
        return;
    }
    run_execute(
        writer->run,
        "INSERT INTO stalls VALUES(?, ?, ?, ?, " KNOWN ", " KNOWN ") ON CONFLICT DO UPDATE"
        " SET samples = samples + excluded.samples, cycles = cycles + excluded.cycles",
        "iiitii", writer->process_number, launch, instruction, sighting->reason, sighting->samples,
        period && sighting->samples != UNKNOWN ? period * sighting->samples : sighting->cycles);
}

static void write_timeline(struct writer *writer) {
    ARRAY_EACH (copy, &writer->process->copies)
        run_execute(
            writer->run,
            "INSERT INTO copies VALUES(?, " KNOWN ", ?, " KNOWN ", " KNOWN ", ?, " KNOWN ", ?)",
            "iipiitit", writer->process_number, copy->period.end ? copy->period.start : UNKNOWN,
            copy->period.end, device_number(writer, copy->agent), copy->stream, copy->kind,
            copy->bytes, copy->ranges);
    ARRAY_EACH (span, &writer->process->spans)
        run_execute(writer->run, "INSERT INTO spans VALUES(?, " KNOWN ", ?, ?, ?)", "iiiit",
                    writer->process_number, span->thread, span->period.start, span->period.end,
                    span->name);
}

// If the profiler gave nothing of the subject, the launches and their times are still worth having.
static bool belongs(const struct writer *writer, const struct dispatch *dispatch) {
    if (writer->subject == IMPORT_TRACE || !import_holds(writer->readings, writer->subject))
        return dispatch->facts.name;
    return writer->subject == IMPORT_METRICS ? dispatch->counters != NULL : dispatch->is_sampled;
}

static void write_process(struct writer *writer) {
    const struct process *process = writer->process;
    run_execute(writer->run,
                "INSERT INTO processes VALUES(?, " KNOWN ", ?, 'rocprofv3', NULL, NULL, NULL)",
                "iit", writer->process_number, process->process_id, writer->readings->program);
    ARRAY_EACH (dispatch, &process->dispatches) {
        if (!belongs(writer, *dispatch)) continue;
        write_kernel(writer, *dispatch);
        write_launch(writer, *dispatch);
        if (writer->subject == IMPORT_METRICS) write_counters(writer, *dispatch);
    }
    if (writer->subject == IMPORT_TRACE) write_timeline(writer);
    ARRAY_EACH (sighting, &process->sightings)
        if (writer->subject == IMPORT_LINES && (*sighting)->dispatch->is_sampled)
            write_sighting(writer, *sighting);
}

void readings_write(struct readings *readings, const struct import_options *options,
                    enum import_subject subject, struct run *run) {
    struct writer writer = {
        .readings = readings, .options = options, .subject = subject, .run = run};
    ARRAY_EACH (place, &readings->processes) {
        writer.process = *place;
        if (!(*place)->dispatches.count && !(*place)->copies.count && !(*place)->spans.count)
            continue;
        write_process(&writer);
        writer.process_number++;
    }
    if (writer.lacks_chip && subject == IMPORT_METRICS)
        run_add_note(run, NOTE_REMARK, 0,
                     "no file describes the GPU, and some metrics need that. Keep the run's "
                     "agent_info.csv or sysinfo.csv beside its counters");
    ARRAY_EACH (remark, &readings->remarks) run_add_note(run, NOTE_REMARK, 0, *remark);
    ARRAY_EACH (loss, &readings->losses) run_add_note(run, NOTE_PARTIAL, 0, *loss);
    map_free(&writer.files);
}
