#include "analysis/heatmap.h"

#include <inttypes.h>

#include "analysis/findings.h"
#include "analysis/overview.h"
#include "base/hash.h"
#include "base/text.h"

enum {
    MOST_GROUPS = 512,
    LEAST_ACCESSES = 1024, // in a launch; fewer are never a finding
    // A lane may use a single byte, so four accesses to a word need not be any reuse.
    WORD_BYTES = 4,
    MUCH_REUSE = 16,
    REUSE_OVER_A_BUS = 8,
    LEAST_REREAD_BYTES = 4096, // a smaller table stays in the nearest cache
    HOT_PART = 8,              // one page in so many takes half of the accesses
};

struct allocation {
    uint64_t process, number, address, size;
    const char *kind, *name;
};

struct heat {
    uint64_t reads, writes;
};

struct page_heat {
    const struct allocation *allocation; // NULL for addresses outside any
    uint64_t page;
    struct heat heat;
    uint64_t launches; // that touched it
};

// The pages of one allocation that one entry touched.
struct use {
    const struct allocation *allocation;
    struct page_heat *pages;
    size_t count;
    struct heat heat;
    uint64_t bytes, launches; // of those pages, and of the page that most launches touched
    double words;             // on the pages that each launch touched, summed over launches
};

struct analysis {
    const struct selection *selection;
    struct arena arena;
    struct map allocations;
    uint64_t page_size;
    ARRAY(struct page_heat) pages;
};

static void read_allocations(struct analysis *analysis) {
    struct run *run = analysis->selection->run;
    const char *fact = run_fact(run, PAGE_SIZE_FACT);
    analysis->page_size = fact ? strtoull(fact, NULL, 10) : 0;
    if (!analysis->page_size || analysis->page_size & (analysis->page_size - 1)) {
        run_mark_damaged(run, "it has no page size");
        analysis->page_size = 1; // no report is shown, but the sums still divide by it
    }
    struct rows *rows = run_query(
        run, "SELECT id, process, number, address, size, kind, name FROM allocations", "");
    while (rows_next(rows)) {
        struct allocation found = {row_count(rows, 1), row_count(rows, 2), row_count(rows, 3),
                                   row_count(rows, 4), row_keep(rows, 5),  row_keep(rows, 6)};
        void *kept = arena_copy(&analysis->arena, &found, sizeof found);
        if (!kept || !map_put(&analysis->allocations, row_count(rows, 0), kept))
            run_mark_out_of_memory(run);
    }
}

static uint64_t page_count(const struct analysis *analysis, const struct allocation *allocation) {
    return allocation->size ? (allocation->size - 1) / analysis->page_size + 1 : 0;
}

// The last page may be short.
static uint64_t page_bytes(const struct analysis *analysis, const struct page_heat *page) {
    uint64_t rest = page->allocation->size - page->page * analysis->page_size;
    return rest < analysis->page_size ? rest : analysis->page_size;
}

static uint64_t accesses(struct heat heat) {
    return heat.reads + heat.writes;
}

static void add_heat(struct heat *total, struct heat part) {
    total->reads += part.reads;
    total->writes += part.writes;
}

static void add_tally(struct analysis *analysis, struct map *positions,
                      const struct tally_use *use) {
    struct run *run = analysis->selection->run;
    struct rows *rows = run_query(
        run, "SELECT allocation, page, reads, writes FROM pages WHERE tally = ?", "i", use->tally);
    while (rows_next(rows)) {
        uint64_t id = row_count(rows, 0), number = row_count(rows, 1);
        const struct allocation *allocation = map_get(&analysis->allocations, id);
        if (id && (!allocation || number >= page_count(analysis, allocation))) {
            run_mark_damaged(run, "a page is in no allocation");
            return;
        }
        uint64_t key = hash_bytes(id, &number, sizeof number);
        size_t position = (size_t)map_get(positions, key);
        struct page_heat fresh = {.allocation = allocation, .page = number};
        if (!position && (!ARRAY_PUSH(&analysis->pages, fresh) ||
                          !map_put(positions, key, (void *)(position = analysis->pages.count)))) {
            run_mark_out_of_memory(run);
            return;
        }
        struct page_heat *page = &analysis->pages.items[position - 1];
        add_heat(&page->heat, (struct heat){row_count(rows, 2) * use->launches,
                                            row_count(rows, 3) * use->launches});
        page->launches += use->launches;
    }
}

static int in_allocation_order(const void *left, const void *right) {
    const struct page_heat *a = left, *b = right;
    if (a->allocation == b->allocation) return COMPARE(a->page, b->page);
    if (!a->allocation || !b->allocation) return a->allocation ? -1 : 1;
    int order = COMPARE(a->allocation->process, b->allocation->process);
    if (!order) order = COMPARE(a->allocation->number, b->allocation->number);
    return order ? order : COMPARE(a->allocation->address, b->allocation->address);
}

static struct use use_from(const struct analysis *analysis, struct page_heat *first) {
    struct use use = {.allocation = first->allocation, .pages = first};
    const struct page_heat *end = analysis->pages.items + analysis->pages.count;
    for (const struct page_heat *page = first; page < end && page->allocation == use.allocation;
         page++) {
        uint64_t bytes = use.allocation ? page_bytes(analysis, page) : 0;
        add_heat(&use.heat, page->heat);
        use.count++;
        use.bytes += bytes;
        use.words += (double)bytes / WORD_BYTES * (double)page->launches;
        if (page->launches > use.launches) use.launches = page->launches;
    }
    return use;
}

static void put_heat(json_t *item, struct heat heat) {
    document_put_count(item, "reads", heat.reads);
    document_put_count(item, "writes", heat.writes);
}

static void put_pages(json_t *item, const struct analysis *analysis, const struct use *use) {
    uint64_t group = 1;
    if (analysis->selection->question->wants_outline) {
        while ((page_count(analysis, use->allocation) - 1) / group >= MOST_GROUPS) group *= 2;
        document_put_count(item, "pages_in_group", group);
    }
    json_t *pages = document_put(item, "pages", json_array());
    for (size_t at = 0; at < use->count;) {
        uint64_t first = use->pages[at].page / group * group;
        struct heat heat = {0};
        for (; at < use->count && use->pages[at].page - first < group; at++)
            add_heat(&heat, use->pages[at].heat);
        json_t *page = document_append(pages, json_object());
        document_put_count(page, "page", first);
        document_put_count(page, "address", use->allocation->address + first * analysis->page_size);
        put_heat(page, heat);
    }
}

static json_t *describe_use(const struct analysis *analysis, const struct use *use) {
    const struct allocation *allocation = use->allocation;
    json_t *item = json_object();
    document_put_count(item, "allocation", allocation->number);
    document_put_count(item, "process", allocation->process);
    document_put_text(item, "name", allocation->name);
    document_put_text(item, "kind", allocation->kind);
    document_put_count(item, "address", allocation->address);
    document_put_count(item, "size", allocation->size);
    document_put_count(item, "page_count", page_count(analysis, allocation));
    document_put_count(item, "touched_pages", use->count);
    put_heat(item, use->heat);
    put_pages(item, analysis, use);
    return item;
}

// Findings ---------------------------------------------------------------------------------------

static struct finding costing(const char *kind, double cost, const char *advice) {
    return (struct finding){
        .kind = kind,
        .cost = json_integer(cost < 0x1p62 ? (json_int_t)cost : 1ll << 62),
        .unit = "excess accesses",
        .advice = advice,
    };
}

static json_t *find_bus_traffic(const struct use *use, const char *title) {
    double times = (double)accesses(use->heat) / use->words;
    if (!use->allocation->kind || !starts_with(use->allocation->kind, "pinned") ||
        times < REUSE_OVER_A_BUS)
        return NULL;
    struct finding finding = costing(
        "host-memory", (double)accesses(use->heat) - use->words,
        "pinned memory is on the host, so these cross the bus: copy it to the device first");
    return finding_format(&finding,
                          "%s is host memory, and is used over and over: %s accesses to %s bytes",
                          title, GROUPED(accesses(use->heat)), GROUPED(use->bytes));
}

static json_t *find_reuse(const struct use *use, const char *title) {
    bool rewrites = (double)use->heat.writes >= MUCH_REUSE * use->words;
    uint64_t count = rewrites ? use->heat.writes : use->heat.reads;
    if ((double)count < MUCH_REUSE * use->words || (!rewrites && use->bytes < LEAST_REREAD_BYTES))
        return NULL;
    struct finding finding =
        rewrites
            ? costing("rewritten", (double)count - use->words,
                      "sum in registers, across the wave or in shared memory, and write the "
                      "result once for each thread block")
            : costing("reread", (double)count - use->words,
                      "load tiles into shared memory, or larger ones, or let each thread work on "
                      "several results from values that it keeps in registers");
    return finding_format(
        &finding, "%s is %s %s times for every 4 bytes in a launch: %s %s %s bytes", title,
        rewrites ? "written" : "read", GROUPED((uint64_t)((double)count / use->words)),
        GROUPED(count), rewrites ? "writes to" : "reads of", GROUPED(use->bytes));
}

static int hottest_first(const void *left, const void *right) {
    const struct page_heat *a = left, *b = right;
    int order = COMPARE(accesses(b->heat), accesses(a->heat));
    return order ? order : COMPARE(a->page, b->page);
}

// Reorders the pages.
static json_t *find_hot_pages(const struct analysis *analysis, const struct use *use,
                              const char *title) {
    qsort(use->pages, use->count, sizeof *use->pages, hottest_first);
    struct heat hot = {0};
    size_t count = 0;
    double total = (double)accesses(use->heat);
    while (count < use->count && 2 * (double)accesses(hot) < total)
        add_heat(&hot, use->pages[count++].heat);
    if (count * HOT_PART > use->count) return NULL;
    struct finding finding = costing(
        "hot-pages", (double)accesses(hot) - total * (double)count / (double)use->count,
        2 * hot.writes >= hot.reads
            ? "writes to one place take turns: give each thread block its own copy of that part, "
              "in shared memory, and merge the copies at the end"
            : "keep that part in shared or constant memory, or apart from the rest so that it "
              "stays in the cache");
    return finding_format(
        &finding,
        "%s of the %s pages touched in %s take%s %.0f%% of its accesses: the hottest "
        "starts at byte %s, and has %s",
        GROUPED(count), GROUPED(use->count), title, count == 1 ? "s" : "",
        100 * (double)accesses(hot) / total, GROUPED(use->pages[0].page * analysis->page_size),
        GROUPED(accesses(use->pages[0].heat)));
}

// At most one for an allocation, since they would all describe the same accesses.
static void judge(const struct analysis *analysis, const struct use *use, json_t *findings) {
    if (!use->launches || accesses(use->heat) / use->launches < LEAST_ACCESSES) return;
    char title[40];
    snprintf(title, sizeof title, "allocation %" PRIu64, use->allocation->number);
    const char *name = use->allocation->name ? use->allocation->name : title;
    json_t *finding = find_bus_traffic(use, name);
    if (!finding) finding = find_hot_pages(analysis, use, name);
    if (!finding) finding = find_reuse(use, name);
    if (!finding) return;
    document_put_count(finding, "allocation", use->allocation->number);
    document_append(findings, finding);
}

static struct heat add_entry(struct analysis *analysis, struct ranking *ranking,
                             const struct entry *entry) {
    struct map positions = {0}; // of each page in `pages`, from 1
    analysis->pages.count = 0;
    for (const struct tally_use *use = entry->tallies; use; use = use->next)
        add_tally(analysis, &positions, use);
    map_free(&positions);
    ARRAY_SORT(&analysis->pages, in_allocation_order);

    json_t *allocations = json_array(), *findings = json_array();
    struct heat total = {0}, outside = {0};
    for (size_t at = 0; at < analysis->pages.count;) {
        struct use use = use_from(analysis, &analysis->pages.items[at]);
        at += use.count;
        add_heat(&total, use.heat);
        if (!use.allocation) {
            outside = use.heat;
            continue;
        }
        document_append(allocations, describe_use(analysis, &use));
        judge(analysis, &use, findings);
    }
    json_t *item = counted_entry_describe(analysis->selection, entry);
    put_heat(item, total);
    put_heat(document_put(item, "outside_allocations", json_object()), outside);
    document_put(item, "allocations", allocations);
    ranking_add(ranking, analysis->selection, item, findings, (double)accesses(total));
    return total;
}

json_t *analyse_heatmap(const struct selection *selection) {
    struct analysis analysis = {.selection = selection};
    json_t *document = overview_document(selection, "heatmap");
    read_allocations(&analysis);
    struct ranking ranking = {0};
    struct heat total = {0};
    ARRAY_EACH (entry, &selection->entries)
        add_heat(&total, add_entry(&analysis, &ranking, *entry));
    document_put_count(document, "page_size", analysis.page_size);
    put_heat(document, total);
    ranking_finish(&ranking, selection, document);
    ARRAY_FREE(&analysis.pages);
    map_free(&analysis.allocations);
    arena_release(&analysis.arena);
    return document;
}
