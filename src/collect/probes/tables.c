#include "collect/probes/tables.h"

#include <string.h>

#include "base/array.h"
#include "model/arch.h"

enum { MOST_COPIES = 256, MOST_BYTES_OF_COPIES = 1 << 20 };

static bool counts_blocks(const struct recorder *recorder) {
    return recorder_order(recorder)->subject == SUBJECT_BLOCKS;
}

bool catalog_is_valid(const struct catalog *catalog, size_t size) {
    return size > sizeof *catalog && catalog->version == CATALOG_VERSION &&
           catalog_strings_at(catalog) < size && catalog->arch && catalog->arch < size &&
           !((const char *)catalog)[size - 1] && arch_find(catalog_string(catalog, catalog->arch));
}

static uint64_t name_site(struct recorder *recorder, const struct launch *launch,
                          const struct catalog *catalog, uint32_t index) {
    const struct catalog_site *site = catalog_sites(catalog) + index;
    return recorder_site(recorder, launch,
                         &(struct site){.kind = catalog_meters(catalog)[site->meter].kind,
                                        .file = catalog_string(catalog, site->file),
                                        .line = site->line,
                                        .column = site->column,
                                        .offset = site->number});
}

static uint64_t name_block(struct recorder *recorder, const struct launch *launch,
                           const struct catalog *catalog, uint32_t index) {
    const struct catalog_block *block = catalog_blocks(catalog) + index;
    return recorder_block(recorder, launch,
                          &(struct basic_block){catalog_string(catalog, block->function),
                                                block->number, catalog_string(catalog, block->file),
                                                block->first_line, block->last_line,
                                                catalog_string(catalog, block->opcodes),
                                                block->flops});
}

bool table_name_parts(struct recorder *recorder, const struct launch *launch,
                      struct probed_kernel *kernel) {
    const struct catalog *catalog = kernel->catalog;
    uint32_t count = counts_blocks(recorder) ? catalog->block_count : catalog->site_count;
    if (!(kernel->ids = calloc(count + 1, sizeof *kernel->ids))) return false;
    for (uint32_t index = 0; index < count; index++)
        kernel->ids[index] =
            (counts_blocks(recorder) ? name_block : name_site)(recorder, launch, catalog, index);
    char *lines = strdup(catalog_string(catalog, catalog->uncounted) ?: "");
    if (!lines) return false;
    for (char *rest, *what = strtok_r(lines, "\n", &rest); what; what = strtok_r(NULL, "\n", &rest))
        recorder_uncounted(recorder, launch, what);
    free(lines);
    return true;
}

static uint64_t site_of(struct ring_owner *owner, uint64_t index) {
    const struct probed_kernel *kernel = ((struct counted_launch *)owner)->kernel;
    return index < kernel->catalog->site_count ? kernel->ids[index] : 0;
}

void table_lay_out(struct recorder *recorder, struct counted_launch *counted) {
    const struct catalog *catalog = counted->kernel->catalog;
    struct table_layout *layout = &counted->layout;
    bool blocks = counts_blocks(recorder);
    layout->first_copy = table_whole_lines(
        sizeof(struct probe_head) + (blocks ? PLACEMENT_SLOTS * sizeof(struct placement)
                                            : catalog->meter_count * sizeof(struct meter_pattern)));
    layout->copy_bytes = (uint32_t)table_whole_lines(
        blocks ? catalog->block_count * sizeof(struct block_counters)
               : table_worst_at(catalog->meter_count, catalog->meter_count));
    const uint32_t *grid = counted->launch.record.grid;
    for (layout->copy_count = 1;
         layout->copy_count < MOST_COPIES &&
         2.0 * layout->copy_count <= (double)grid[0] * grid[1] * grid[2] &&
         2ull * layout->copy_count * layout->copy_bytes <= MOST_BYTES_OF_COPIES;)
        layout->copy_count *= 2;
    layout->wanted = layout->first_copy + (uint64_t)layout->copy_count * layout->copy_bytes;
    layout->spans = layout->wanted + table_whole_lines(catalog->site_count);
    layout->pages =
        layout->spans + (counted->heat ? counted->heat->span_count * sizeof(struct heat_span) : 0);
    layout->size = layout->pages +
                   (counted->heat ? counted->heat->page_count * sizeof(struct heat_counters) : 0);
    counted->owner = (struct ring_owner){&counted->launch, site_of};
}

// Reading ----------------------------------------------------------------------------------------

// Adds every copy's counters to the first's. The worst wastes after them are not needed any more.
static void add_copies(const struct table_layout *layout, char *table) {
    uint64_t *sums = (uint64_t *)(table + layout->first_copy);
    size_t words = layout->copy_bytes / sizeof *sums;
    for (uint32_t copy = 1; copy < layout->copy_count; copy++)
        for (size_t word = 0; word < words; word++) sums[word] += sums[copy * words + word];
}

static struct site_count read_site(const struct counted_launch *counted, const char *table,
                                   uint32_t index) {
    const struct catalog *catalog = counted->kernel->catalog;
    const struct catalog_site *site = catalog_sites(catalog) + index;
    const struct catalog_meter *meter = catalog_meters(catalog) + site->meter;
    const struct meter_counters *all = (const void *)(table + counted->layout.first_copy),
                                *own = all + site->meter;
    struct site_count count = {.site = counted->kernel->ids[index],
                               .requests = all[meter->requests_from].requests};
    count.ideal =
        count.requests * probe_nominal(counted->kernel->arch->rules, meter->kind) - own->shortfall;
    count.transactions = count.ideal + own->waste;
    if (!own->waste) return count;
    const struct meter_pattern *pattern =
        (const struct meter_pattern *)(table + sizeof(struct probe_head)) + site->meter;
    count.worst = (struct pattern){.lane_mask = pattern->lane_mask, .waste = pattern->state / 2};
    for (int lane = 0; lane < MAX_LANES; lane++)
        if (pattern->lane_mask >> lane & 1)
            count.worst.addresses[lane] = pattern->addresses[lane] + site->displacement;
    return count;
}

static bool record_sites(struct recorder *recorder, struct counted_launch *counted,
                         const char *table) {
    ARRAY(struct site_count) counts = {0};
    bool fits = true;
    for (uint32_t index = 0; index < counted->kernel->catalog->site_count; index++) {
        struct site_count count = read_site(counted, table, index);
        if (count.requests) fits &= ARRAY_PUSH(&counts, count);
    }
    if (fits) recorder_end_launch(recorder, &counted->launch, counts.items, counts.count);
    ARRAY_FREE(&counts);
    return fits;
}

static bool record_blocks(struct recorder *recorder, struct counted_launch *counted,
                          const char *table, bool is_emulated) {
    ARRAY(struct block_count) blocks = {0};
    ARRAY(struct placement) placements = {0};
    const struct block_counters *counters = (const void *)(table + counted->layout.first_copy);
    const struct placement *slots = (const void *)(table + sizeof(struct probe_head));
    bool fits = true;
    for (uint32_t index = 0; index < counted->kernel->catalog->block_count; index++) {
        struct block_count count = {counted->kernel->ids[index], counters[index].executions,
                                    counters[index].lanes,
                                    is_emulated ? 0 : counters[index].cycles};
        if (count.block && count.executions) fits &= ARRAY_PUSH(&blocks, count);
    }
    for (uint32_t slot = 0; slot < PLACEMENT_SLOTS && !is_emulated; slot++)
        if (slots[slot].waves) fits &= ARRAY_PUSH(&placements, slots[slot]);
    if (fits)
        recorder_end_with(recorder, &counted->launch,
                          &(struct results){.blocks = blocks.items,
                                            .block_count = blocks.count,
                                            .placements = placements.items,
                                            .placement_count = placements.count});
    ARRAY_FREE(&blocks);
    ARRAY_FREE(&placements);
    return fits;
}

void table_record(struct recorder *recorder, struct counted_launch *counted, char *table,
                  bool is_emulated) {
    if (counted->heat) {
        heat_end(recorder, &counted->launch, counted->heat,
                 (const void *)(table + counted->layout.pages));
        return;
    }
    add_copies(&counted->layout, table);
    if (!(counts_blocks(recorder) ? record_blocks(recorder, counted, table, is_emulated)
                                  : record_sites(recorder, counted, table)))
        recorder_abandon_launch(recorder, &counted->launch, "out of memory");
}
