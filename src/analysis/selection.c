#include "analysis/selection.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

#define LAUNCH_COLUMNS                                                                             \
    "kernel, kernel_number, tally, process, number, grid_x, grid_y, grid_z, block_x, block_y,"     \
    " block_z, ranges"
enum { KERNEL, KERNEL_NUMBER, TALLY, PROCESS, NUMBER, GRID, BLOCK = GRID + 3, RANGES = BLOCK + 3 };

static void read_kernels(struct selection *selection) {
    struct run *run = selection->run;
    struct rows *rows = run_query(
        run, "SELECT id, name, arch, device, origin, counted_on FROM kernels ORDER BY rowid", "");
    while (rows_next(rows)) {
        struct run_kernel *kernel = ARENA_NEW(&selection->arena, struct run_kernel, 1);
        if (!kernel || !ARRAY_PUSH(&selection->kernels, kernel) ||
            !map_put(&selection->kernels_by_id, row_count(rows, 0), kernel)) {
            run_mark_out_of_memory(run);
            return;
        }
        *kernel = (struct run_kernel){
            .id = row_count(rows, 0),
            .name = row_is_null(rows, 1) ? "" : row_keep(rows, 1),
            .arch_name = row_keep(rows, 2),
            .device = row_keep(rows, 3),
            .origin = row_keep(rows, 4),
            .counted_on = row_keep(rows, 5),
        };
        const char *arch = kernel->arch_name ? kernel->arch_name : "";
        kernel->arch = arch_find(arch);
        kernel->is_arch_known = kernel->arch;
        if (!kernel->arch)
            kernel->arch = arch_default(starts_with(arch, "gfx") ? VENDOR_AMD : VENDOR_NVIDIA);
        kernel->wanted =
            kernel->name && filter_wants_kernel(&selection->question->filter, kernel->name);
    }
}

static void read_launch(struct rows *rows, struct run_launch *launch) {
    launch->process = row_count(rows, PROCESS);
    launch->number = row_count(rows, NUMBER);
    launch->kernel_number = row_count(rows, KERNEL_NUMBER);
    launch->tally = row_count(rows, TALLY);
    for (int axis = 0; axis < 3; axis++) {
        launch->grid[axis] = (uint32_t)row_count(rows, GRID + axis);
        launch->block[axis] = (uint32_t)row_count(rows, BLOCK + axis);
    }
}

static struct entry *new_entry(struct selection *selection, struct run_kernel *kernel,
                               const struct run_launch *launch) {
    struct entry *entry = ARENA_NEW(&selection->arena, struct entry, 1);
    if (!entry || !ARRAY_PUSH(&selection->entries, entry)) return NULL;
    *entry = (struct entry){
        .kernel = kernel,
        .index = selection->entries.count - 1,
        .process = launch->process,
        .number = launch->number,
        .kernel_number = launch->kernel_number,
        .ranges = row_keep(launch->rows, RANGES),
    };
    memcpy(entry->grid, launch->grid, sizeof entry->grid);
    memcpy(entry->block, launch->block, sizeof entry->block);
    kernel->selected = true;
    return kernel->entry = entry;
}

// `uses` is by tally, which belongs to one kernel.
static bool add_launch(struct selection *selection, struct map *uses, struct run_kernel *kernel,
                       const struct run_launch *launch) {
    bool groups = !selection->question->per_launch;
    struct entry *entry =
        groups && kernel->entry ? kernel->entry : new_entry(selection, kernel, launch);
    if (!entry) return false;
    struct tally_use *use = entry->tallies;
    if (!use || use->tally != launch->tally) use = map_get(uses, launch->tally);
    if (!use) {
        use = ARENA_NEW(&selection->arena, struct tally_use, 1);
        if (!use || (groups && !map_put(uses, launch->tally, use))) return false;
        *use = (struct tally_use){.tally = launch->tally, .next = entry->tallies};
        entry->tallies = use;
    }
    use->launches++;
    entry->launches++;

    double blocks = (double)launch->grid[0] * launch->grid[1] * launch->grid[2];
    uint64_t threads = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    uint64_t wave_size = kernel->arch->rules.wave_size;
    uint64_t waves = (threads + wave_size - 1) / wave_size;
    entry->threads += blocks * (double)threads;
    entry->waves += blocks * (double)waves;
    return true;
}

static struct rows *all_launches(const struct selection *selection) {
    struct run *run = selection->run;
    if (selection->question->rank)
        return run_query(run,
                         "SELECT " LAUNCH_COLUMNS " FROM launches WHERE process IN"
                         " (SELECT id FROM processes WHERE rank = ?) ORDER BY process, number",
                         "i", *selection->question->rank);
    return run_query(run, "SELECT " LAUNCH_COLUMNS " FROM launches ORDER BY process, number", "");
}

// Programs launch their kernels in the same order again and again. With thousands of kernels,
// following that order saves a cache miss at every row.
static struct run_kernel *wanted_kernel(const struct selection *selection,
                                        struct run_launch *launch) {
    uint64_t id = row_count(launch->rows, KERNEL);
    struct run_kernel *last = launch->last_kernel, *kernel = last ? last->successor : NULL;
    if (!kernel || kernel->id != id) kernel = map_get(&selection->kernels_by_id, id);
    if (last) last->successor = kernel;
    launch->last_kernel = kernel;
    if (!kernel) run_mark_damaged(selection->run, "a launch has no kernel");
    return kernel && kernel->wanted ? kernel : NULL;
}

// For `--launches random`. Each kernel has one in each process.
struct draw {
    uint64_t seen, chosen;
};

static uint64_t draw_key(struct rows *launch) {
    uint64_t process = row_count(launch, PROCESS);
    return hash_bytes(row_count(launch, KERNEL), &process, sizeof process);
}

// Among the launches that were recorded, so on a whole run it is the one that a collector picks.
static void draw_launches(struct selection *selection) {
    struct rows *launch = all_launches(selection);
    for (struct run_launch cursor = {.rows = launch}; rows_next(launch);) {
        const struct run_kernel *kernel = wanted_kernel(selection, &cursor);
        if (!kernel) continue;
        struct draw *draw = map_get(&selection->draws, draw_key(launch));
        if (!draw && (!(draw = ARENA_NEW(&selection->arena, struct draw, 1)) ||
                      !map_put(&selection->draws, draw_key(launch), draw)))
            run_mark_out_of_memory(selection->run);
        else if (filter_wants_launch(&selection->question->filter, kernel->name, draw->seen++))
            draw->chosen = row_count(launch, NUMBER);
    }
}

static bool wants_launch(const struct selection *selection, const struct run_kernel *kernel,
                         struct rows *launch) {
    const struct filter *filter = &selection->question->filter;
    if (!filter->random_launch)
        return filter_wants_launch(filter, kernel->name, row_count(launch, KERNEL_NUMBER));
    const struct draw *draw = map_get(&selection->draws, draw_key(launch));
    return draw && draw->chosen == row_count(launch, NUMBER);
}

// Gives the launch's kernel, or NULL after the last.
static struct run_kernel *next_wanted(const struct selection *selection,
                                      struct run_launch *launch) {
    if (!launch->rows) launch->rows = all_launches(selection);
    while (rows_next(launch->rows)) {
        struct run_kernel *kernel = wanted_kernel(selection, launch);
        if (!kernel || !wants_launch(selection, kernel, launch->rows)) continue;
        read_launch(launch->rows, launch);
        return kernel;
    }
    return NULL;
}

void selection_make(struct selection *selection, struct run *run, const struct question *question) {
    *selection = (struct selection){.run = run, .question = question};
    read_kernels(selection);
    if (question->filter.random_launch) draw_launches(selection);
    struct map uses = {0};
    struct run_launch launch = {0};
    for (struct run_kernel *kernel; (kernel = next_wanted(selection, &launch));)
        if (!add_launch(selection, &uses, kernel, &launch)) run_mark_out_of_memory(run);
    map_free(&uses);
}

bool selection_next_launch(const struct selection *selection, struct run_launch *launch) {
    const struct run_kernel *kernel = next_wanted(selection, launch);
    size_t next = launch->entry ? launch->entry->index + 1 : 0;
    if (!kernel || !selection->question->per_launch)
        launch->entry = kernel ? kernel->entry : NULL;
    else
        launch->entry = next < selection->entries.count ? selection->entries.items[next] : NULL;
    return launch->entry;
}

void selection_free(struct selection *selection) {
    ARRAY_FREE(&selection->kernels);
    ARRAY_FREE(&selection->entries);
    map_free(&selection->kernels_by_id);
    map_free(&selection->draws);
    arena_release(&selection->arena);
}

static json_t *triple(const uint32_t sizes[3]) {
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

json_t *entry_describe(const struct selection *selection, const struct entry *entry) {
    json_t *item = json_object();
    document_put_text(item, "name", entry->kernel->name);
    document_put_count(item, "launches", entry->launches);
    document_put_text(item, "arch", entry->kernel->arch_name);
    if (!selection->question->per_launch) return item;
    document_put_count(item, "launch", entry->number);
    document_put_count(item, "kernel_launch", entry->kernel_number);
    document_put_count(item, "process", entry->process);
    document_put(item, "grid", triple(entry->grid));
    document_put(item, "block", triple(entry->block));
    document_put(item, "ranges", document_lines(entry->ranges));
    return item;
}
