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
        if (!kernel->arch)
            kernel->arch = arch_default(starts_with(arch, "gfx") ? VENDOR_AMD : VENDOR_NVIDIA);
        kernel->wanted =
            kernel->name && filter_wants_kernel(&selection->question->filter, kernel->name);
    }
}

static struct entry *new_entry(struct selection *selection, struct run_kernel *kernel,
                               struct rows *launch) {
    struct entry *entry = ARENA_NEW(&selection->arena, struct entry, 1);
    if (!entry || !ARRAY_PUSH(&selection->entries, entry)) return NULL;
    kernel->selected = true;
    *entry = (struct entry){
        .kernel = kernel,
        .process = row_count(launch, PROCESS),
        .number = row_count(launch, NUMBER),
        .kernel_number = row_count(launch, KERNEL_NUMBER),
        .ranges = row_keep(launch, RANGES),
    };
    for (int axis = 0; axis < 3; axis++) {
        entry->grid[axis] = (uint32_t)row_count(launch, GRID + axis);
        entry->block[axis] = (uint32_t)row_count(launch, BLOCK + axis);
    }
    return entry;
}

struct grouping {
    struct map entries; // by kernel
    struct map uses;    // by tally, which belongs to one kernel
};

static bool add_launch(struct selection *selection, struct grouping *grouping,
                       struct run_kernel *kernel, struct rows *launch) {
    bool groups = !selection->question->per_launch;
    struct entry *entry = map_get(&grouping->entries, kernel->id);
    if (!entry && (!(entry = new_entry(selection, kernel, launch)) ||
                   (groups && !map_put(&grouping->entries, kernel->id, entry))))
        return false;
    uint64_t tally = row_count(launch, TALLY);
    struct tally_use *use = map_get(&grouping->uses, tally);
    if (!use) {
        use = ARENA_NEW(&selection->arena, struct tally_use, 1);
        if (!use || (groups && !map_put(&grouping->uses, tally, use))) return false;
        *use = (struct tally_use){.tally = tally, .next = entry->tallies};
        entry->tallies = use;
    }
    use->launches++;
    entry->launches++;
    return true;
}

struct draw {
    uint64_t seen, chosen;
};

// For `--launches random`: the draw of this launch's kernel in its process.
static struct draw *draw_of(struct selection *selection, struct map *draws, struct rows *launch) {
    uint64_t process = row_count(launch, PROCESS);
    uint64_t key = hash_bytes(row_count(launch, KERNEL), &process, sizeof process);
    struct draw *draw = map_get(draws, key);
    if (draw) return draw;
    draw = ARENA_NEW(&selection->arena, struct draw, 1);
    if (draw && map_put(draws, key, draw)) return draw;
    run_mark_out_of_memory(selection->run);
    return NULL;
}

static struct rows *all_launches(struct run *run) {
    return run_query(run, "SELECT " LAUNCH_COLUMNS " FROM launches ORDER BY process, number", "");
}

static struct run_kernel *wanted_kernel(struct selection *selection, struct rows *launch) {
    struct run_kernel *kernel = map_get(&selection->kernels_by_id, row_count(launch, KERNEL));
    if (!kernel) run_mark_damaged(selection->run, "a launch has no kernel");
    return kernel && kernel->wanted ? kernel : NULL;
}

// Among the launches that were recorded, so on a whole run it is the one that a collector picks.
static void draw_launches(struct selection *selection, struct map *draws) {
    for (struct rows *launch = all_launches(selection->run); rows_next(launch);) {
        const struct run_kernel *kernel = wanted_kernel(selection, launch);
        struct draw *draw = kernel ? draw_of(selection, draws, launch) : NULL;
        if (draw && filter_wants_launch(&selection->question->filter, kernel->name, draw->seen++))
            draw->chosen = row_count(launch, NUMBER);
    }
}

static bool wants_launch(struct selection *selection, struct map *draws,
                         const struct run_kernel *kernel, struct rows *launch) {
    const struct filter *filter = &selection->question->filter;
    if (!filter->random_launch)
        return filter_wants_launch(filter, kernel->name, row_count(launch, KERNEL_NUMBER));
    const struct draw *draw = draw_of(selection, draws, launch);
    return draw && draw->chosen == row_count(launch, NUMBER);
}

void selection_make(struct selection *selection, struct run *run, const struct question *question) {
    *selection = (struct selection){.run = run, .question = question};
    read_kernels(selection);
    struct grouping grouping = {0};
    struct map draws = {0};
    if (question->filter.random_launch) draw_launches(selection, &draws);
    for (struct rows *launch = all_launches(run); rows_next(launch);) {
        struct run_kernel *kernel = wanted_kernel(selection, launch);
        if (kernel && wants_launch(selection, &draws, kernel, launch) &&
            !add_launch(selection, &grouping, kernel, launch))
            run_mark_out_of_memory(run);
    }
    map_free(&draws);
    map_free(&grouping.entries);
    map_free(&grouping.uses);
}

void selection_free(struct selection *selection) {
    ARRAY_FREE(&selection->kernels);
    ARRAY_FREE(&selection->entries);
    map_free(&selection->kernels_by_id);
    arena_release(&selection->arena);
}

static json_t *triple(const uint32_t sizes[3]) {
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

static json_t *list_of_lines(const char *lines) {
    json_t *list = json_array();
    struct text line = {0};
    while (lines && *lines) {
        size_t length = strcspn(lines, "\n");
        text_clear(&line);
        text_add_bytes(&line, lines, length);
        document_append(list, document_text(text_string(&line)));
        lines += length + (lines[length] == '\n');
    }
    text_free(&line);
    return list;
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
    document_put(item, "ranges", list_of_lines(entry->ranges));
    return item;
}
