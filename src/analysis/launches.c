#include "analysis/launches.h"

void launches_begin(struct launch_finder *finder, const struct selection *selection) {
    *finder = (struct launch_finder){.selection = selection, .one_by_one = *selection->question};
    if (selection->question->per_launch) return;
    for (size_t at = 0; at < selection->entries.count; at++)
        if (!map_put(&finder->by_kernel, selection->entries.items[at]->kernel->id,
                     (void *)(at + 1)))
            run_mark_out_of_memory(selection->run);
    finder->one_by_one.per_launch = true;
    if (selection->question->filter.random_launch)
        selection_make(&finder->singles, selection->run, &finder->one_by_one);
}

void launches_end(struct launch_finder *finder) {
    map_free(&finder->by_kernel);
    selection_free(&finder->singles);
}

static int compare_launches(const void *key, const void *item) {
    const struct entry *a = key, *b = *(const struct entry *const *)item;
    return a->process != b->process ? COMPARE(a->process, b->process)
                                    : COMPARE(a->number, b->number);
}

static ptrdiff_t find_single(const struct selection *singles, struct rows *row) {
    struct entry key = {.process = row_count(row, 0), .number = row_count(row, 1)};
    struct entry **found = singles->entries.count
                               ? bsearch(&key, singles->entries.items, singles->entries.count,
                                         sizeof *singles->entries.items, compare_launches)
                               : NULL;
    return found ? found - singles->entries.items : -1;
}

ptrdiff_t launches_entry(const struct launch_finder *finder, struct rows *row) {
    const struct question *question = finder->selection->question;
    if (question->per_launch) return find_single(finder->selection, row);
    bool selected = question->filter.random_launch
                        ? find_single(&finder->singles, row) >= 0
                        : filter_wants_launch(&question->filter, "", row_count(row, 3));
    return selected ? (ptrdiff_t)map_get(&finder->by_kernel, row_count(row, 2)) - 1 : -1;
}
