#include "emulator/engine/run/recording.h"

#include <string.h>

#include "collect/footprint.h"
#include "collect/timeline.h"
#include "device_ir/blocks.h"
#include "device_ir/sites.h"
#include "emulator/engine/run/capturing.h"
#include "emulator/engine/run/updates.h"
#include "emulator/engine/run/worker.h"

enum { LOG_BATCH = 256 };

bool order_counts_blocks(const struct recorder *recorder) {
    return recorder && (recorder_order(recorder)->subject == SUBJECT_BLOCKS ||
                        recorder_order(recorder)->subject == SUBJECT_METRICS);
}

// The recorder's names for things ------------------------------------------------------------

static uint64_t site_id(const struct grid *grid, size_t site, enum space space) {
    struct recorded_id *id = &grid->kernel->site_ids[site * SPACE_COUNT + space];
    if (id->known) return id->value;
    const struct access_site *access = &grid->program->sites[site];
    struct arena arena = {0};
    struct source_line line = device_ir_source_line((LLVMValueRef)access->origin, &arena);
    struct site described = {
        .kind = {(uint8_t)space, access->access, access->operation, access->bytes},
        .file = line.file,
        .line = line.line,
        .column = line.column,
        .offset = (uint32_t)site,
    };
    *id = (struct recorded_id){
        recorder_site(grid->engine->recorder, &grid->recording.launch, &described), true};
    arena_release(&arena);
    return id->value;
}

// The id stays unknown when memory runs out.
static struct recorded_id block_id(const struct grid *grid, size_t index) {
    struct recorded_id *id = &grid->kernel->block_ids[index];
    const struct counted_block *block = &grid->program->blocks[index];
    struct arena arena = {0};
    struct block_description found;
    if (!id->known && device_ir_describe_block((LLVMBasicBlockRef)block->origin, &arena, &found)) {
        struct basic_block described = {found.function,   block->number,   found.file,
                                        found.first_line, found.last_line, found.opcodes,
                                        found.flops};
        *id = (struct recorded_id){
            recorder_block(grid->engine->recorder, &grid->recording.launch, &described), true};
    }
    arena_release(&arena);
    return *id;
}

static bool make_id_tables(struct kernel *kernel) {
    struct program *program = kernel->program;
    if (!kernel->site_ids)
        kernel->site_ids =
            ARENA_NEW(&program->arena, struct recorded_id, program->site_count * SPACE_COUNT + 1);
    if (!kernel->block_ids)
        kernel->block_ids =
            ARENA_NEW(&program->arena, struct recorded_id, program->block_count + 1);
    return kernel->site_ids && kernel->block_ids;
}

// The start ----------------------------------------------------------------------------------

static bool begin_heatmap(struct grid *grid) {
    struct recording *recording = &grid->recording;
    recording->heat_plan = heat_begin(grid->engine->recorder, &recording->launch);
    recording->is_open = recording->heat_plan;
    if (!recording->heat_plan) return true;
    // The workers may not name sites, so those that the scope must judge are named now.
    for (size_t site = 0;
         recorder_has_scope(grid->engine->recorder) && site < grid->program->site_count; site++)
        site_id(grid, site, SPACE_GLOBAL);
    return (recording->heat = calloc(recording->heat_plan->page_count, sizeof *recording->heat));
}

bool recording_begin(struct grid *grid) {
    struct recorder *recorder = grid->engine->recorder;
    struct recording *recording = &grid->recording;
    struct launch_start start = {.symbol = grid->kernel->public.name,
                                 .arch = grid->engine->arch->name,
                                 .device = "emulator",
                                 .library_unwanted = grid->launch->library_unwanted};
    memcpy(start.grid, grid->launch->grid, sizeof start.grid);
    memcpy(start.block, grid->launch->block, sizeof start.block);
    recording->counts_sites = grid->launch->transactions;
    if (order_captures(recorder_order(recorder))) {
        if ((recording->is_captured = snapshot_begin(&recording->snapshot, recorder, &start)))
            capturing_take(&recording->snapshot, grid->kernel, grid->launch);
        return true;
    }
    if (!(recording->is_open = recorder_begin_launch(recorder, &start, &recording->launch)))
        return true;
    if (!make_id_tables(grid->kernel)) return false;

    enum subject subject = recorder_order(recorder)->subject;
    if (subject == SUBJECT_TRACE) {
        const struct engine_kernel *kernel = &grid->kernel->public;
        size_t shared_bytes = kernel->static_shared_bytes + grid->launch->dynamic_shared_bytes;
        timeline_launch(recorder, &recording->launch,
                        (struct timing_record){.stream = grid->launch->stream,
                                               .shared_bytes = (uint32_t)shared_bytes,
                                               .local_bytes = (uint32_t)kernel->local_bytes});
    }
    recording->block_filter = recorder_block_filter(recorder);
    recording->counts_blocks = order_counts_blocks(recorder);
    recording->counts_sites =
        subject == SUBJECT_MEMORY || subject == SUBJECT_ADDRESSES || subject == SUBJECT_METRICS;
    if (subject == SUBJECT_HEATMAP) return begin_heatmap(grid);
    return subject != SUBJECT_ADDRESSES ||
           (recording->log = malloc(LOG_BATCH * sizeof *recording->log));
}

// Single requests ----------------------------------------------------------------------------

bool recording_observes(const struct grid *grid, uint32_t site, enum space space) {
    if (grid->launch->footprint) return space == SPACE_GLOBAL;
    const struct recorded_id *id =
        grid->recording.heat ? &grid->kernel->site_ids[site * SPACE_COUNT + space] : NULL;
    return id ? space == SPACE_GLOBAL && (id->value || !id->known) : grid->recording.log != NULL;
}

static void add_heat(const struct grid *grid, unsigned long long *counter, unsigned lanes) {
    if (grid->alone)
        *counter += lanes;
    else
        __atomic_fetch_add(counter, lanes, __ATOMIC_RELAXED);
}

// Neighbouring lanes are mostly on one page, and then share the search and the sum.
static void observe_heat(const struct grid *grid, enum access access, uint64_t lanes,
                         const uint64_t *addresses) {
    const struct heat_plan *plan = grid->recording.heat_plan;
    unsigned near_shift = plan->page_shift < ALLOCATION_ALIGNMENT_SHIFT
                              ? plan->page_shift
                              : ALLOCATION_ALIGNMENT_SHIFT;
    while (lanes) {
        uint64_t address = addresses[first_lane(lanes)];
        bool is_aligned = allocations_own(&grid->engine->allocations, address);
        unsigned count = 0;
        do {
            count++;
            lanes &= lanes - 1;
        } while (is_aligned && lanes &&
                 (addresses[first_lane(lanes)] ^ address) >> near_shift == 0);
        struct heat_counters *page =
            &grid->recording
                 .heat[heat_page_of(plan->spans, plan->span_count, plan->page_shift, address)];
        if (access != ACCESS_STORE) add_heat(grid, &page->reads, count);
        if (access != ACCESS_LOAD) add_heat(grid, &page->writes, count);
    }
}

static void flush_log(struct grid *grid) {
    struct recording *recording = &grid->recording;
    if (!recording->logged) return;
    bool wants_more = recorder_log_requests(grid->engine->recorder, &recording->launch,
                                            recording->log, recording->logged);
    recording->logged = 0;
    if (wants_more) return;
    free(recording->log);
    recording->log = NULL;
}

// A launch that is logged runs on one thread.
static void log_request(struct warp *warp, uint64_t site, uint64_t lanes,
                        const uint64_t *addresses) {
    struct grid *grid = warp->worker->grid;
    struct logged_request *request = &grid->recording.log[grid->recording.logged++];
    *request = (struct logged_request){
        .site = site, .lane_mask = lanes, .wave = warp->index, .unit = UNKNOWN_UNIT};
    memcpy(request->block, warp->block->position, sizeof request->block);
    EACH_LANE (lane, lanes) request->addresses[lane] = addresses[lane];
    if (grid->recording.logged == LOG_BATCH) flush_log(grid);
}

// Lanes that follow one another in memory are marked together.
static void mark_footprint(struct footprint *footprint, const struct access_site *site,
                           uint64_t lanes, const uint64_t *addresses) {
    while (lanes) {
        uint64_t address = addresses[first_lane(lanes)];
        uint32_t bytes = site->extent;
        for (lanes &= lanes - 1; lanes; lanes &= lanes - 1) {
            uint64_t next = addresses[first_lane(lanes)];
            if (next != address && next != address + bytes) break;
            if (next != address) bytes += site->extent;
        }
        footprint_mark(footprint, address, bytes, site->access);
    }
}

void recording_observe(struct warp *warp, uint32_t site, enum space space, uint64_t lanes,
                       const uint64_t *addresses) {
    const struct grid *grid = warp->worker->grid;
    if (grid->launch->footprint)
        mark_footprint(grid->launch->footprint, &grid->program->sites[site], lanes, addresses);
    enum access access = grid->program->sites[site].access;
    if (grid->launch->updates && access != ACCESS_ATOMIC)
        EACH_LANE (lane, lanes)
            updates_note(grid->launch->updates, addresses[lane], warp->block->number,
                         access == ACCESS_STORE);
    if (grid->recording.heat) observe_heat(grid, access, lanes, addresses);
    uint64_t id = grid->recording.log ? site_id(grid, site, space) : 0;
    if (id) log_request(warp, id, lanes, addresses);
}

// The end ------------------------------------------------------------------------------------

// Of equally bad requests the worst is the one in the lowest block, whichever worker ran it.
static struct tally sum_tallies(struct worker *const *workers, unsigned count, size_t index) {
    struct tally sum = {0};
    for (unsigned worker = 0; worker < count; worker++) {
        const struct tally *tally = &workers[worker]->tallies[index];
        sum.requests += tally->requests;
        sum.transactions += tally->transactions;
        sum.ideal += tally->ideal;
        if (tally->worst_waste < sum.worst_waste ||
            (tally->worst_waste == sum.worst_waste && tally->worst_block >= sum.worst_block))
            continue;
        sum.worst_waste = tally->worst_waste;
        sum.worst_block = tally->worst_block;
        sum.worst = tally->worst;
    }
    return sum;
}

static bool gather_sites(const struct grid *grid, unsigned worker_count, struct results *results) {
    ARRAY(struct site_count) counts = {0};
    bool complete = true;
    for (size_t index = 0; complete && index < grid->program->site_count * SPACE_COUNT; index++) {
        struct tally sum = sum_tallies(grid->engine->workers, worker_count, index);
        if (!sum.requests) continue;
        struct site_count count = {site_id(grid, index / SPACE_COUNT, index % SPACE_COUNT),
                                   sum.requests,
                                   sum.transactions,
                                   sum.ideal,
                                   {0}};
        if (sum.worst) count.worst = *sum.worst;
        complete = ARRAY_PUSH(&counts, count);
    }
    results->sites = counts.items;
    results->site_count = counts.count;
    return complete;
}

static bool gather_blocks(const struct grid *grid, unsigned worker_count, struct results *results) {
    struct block_count *counts = calloc(grid->program->block_count + 1, sizeof *counts);
    results->blocks = counts;
    for (size_t index = 0; counts && index < grid->program->block_count; index++) {
        struct recorded_id id = block_id(grid, index);
        if (!id.known) return false;
        struct block_count *sum = &counts[results->block_count];
        for (unsigned worker = 0; worker < worker_count; worker++) {
            sum->executions += grid->engine->workers[worker]->block_counts[index].executions;
            sum->lanes += grid->engine->workers[worker]->block_counts[index].lanes;
        }
        sum->block = id.value;
        results->block_count += sum->executions != 0;
    }
    return counts;
}

bool recording_end(struct grid *grid, unsigned worker_count) {
    struct recording *recording = &grid->recording;
    struct recorder *recorder = grid->engine->recorder;
    if (recording->is_captured) snapshot_end(&recording->snapshot, NULL);
    recording->is_captured = false;
    uint64_t *transactions = grid->launch->transactions;
    for (size_t index = 0; transactions && index < grid->program->site_count * SPACE_COUNT; index++)
        *transactions += sum_tallies(grid->engine->workers, worker_count, index).transactions;
    if (!recording->is_open) return true;
    uint64_t code = grid->kernel->module->code;
    if (recording->heat || code) {
        if (code)
            recorder_end_with_code(recorder, &recording->launch, code, grid->kernel->public.name);
        else
            heat_end(recorder, &recording->launch, recording->heat_plan, recording->heat);
        recording->is_open = false;
        return true;
    }
    flush_log(grid);
    struct results results = {0};
    bool complete = (!recording->counts_sites || gather_sites(grid, worker_count, &results)) &&
                    (!recording->counts_blocks || gather_blocks(grid, worker_count, &results));
    if (complete) recorder_end_with(recorder, &recording->launch, &results);
    recording->is_open = !complete;
    free(results.sites);
    free((void *)results.blocks);
    return complete;
}

void recording_close(struct grid *grid, const char *reason) {
    struct recording *recording = &grid->recording;
    if (recording->is_captured) {
        snapshot_abandon(&recording->snapshot, reason);
        snapshot_end(&recording->snapshot, NULL);
    }
    if (recording->is_open) {
        flush_log(grid);
        heat_release(recording->heat_plan);
        recorder_abandon_launch(grid->engine->recorder, &recording->launch, reason);
    }
    free(recording->heat);
    free(recording->log);
}
