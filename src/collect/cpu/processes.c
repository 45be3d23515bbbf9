#include "collect/cpu/processes.h"

#include <stdio.h>
#include <string.h>

static void unmap_all(struct process *process) {
    ARRAY_EACH (mapping, &process->mappings) mapping->object->mapping_count--;
    ARRAY_FREE(&process->mappings);
}

static struct process *find_process(struct processes *processes, uint32_t id) {
    struct process *process = map_get(&processes->by_id, id);
    if (process || !(process = calloc(1, sizeof *process))) return process;
    process->id = id;
    if (map_put(&processes->by_id, id, process)) return process;
    free(process);
    return NULL;
}

struct thread *processes_thread(struct processes *processes, uint32_t process, uint32_t id) {
    struct thread *thread = map_get(&processes->threads, id);
    if (thread || !(thread = malloc(sizeof *thread))) return thread;
    *thread = (struct thread){id, find_process(processes, process), "[unknown]", NULL, false};
    if (!thread->process || !map_put(&processes->threads, id, thread)) {
        free(thread);
        return NULL;
    }
    thread->process->thread_count++;
    return thread;
}

bool processes_fork(struct processes *processes, uint32_t parent_thread, uint32_t process,
                    uint32_t id) {
    processes_exit(processes, id); // in case its last owner's end was lost
    const struct thread *parent = map_get(&processes->threads, parent_thread);
    struct thread *thread = processes_thread(processes, process, id);
    if (!thread || !parent || parent == thread) return thread;
    memcpy(thread->name, parent->name, sizeof thread->name);
    if (thread->process == parent->process) return true;
    unmap_all(thread->process);
    ARRAY_EACH (mapping, &parent->process->mappings) {
        if (!ARRAY_PUSH(&thread->process->mappings, *mapping)) return false;
        mapping->object->mapping_count++;
    }
    return true;
}

bool processes_rename(struct processes *processes, uint32_t process, uint32_t id, const char *name,
                      bool by_exec) {
    struct thread *thread = processes_thread(processes, process, id);
    if (!thread) return false;
    if (strcmp(thread->name, name) != 0) thread->tally = NULL;
    snprintf(thread->name, sizeof thread->name, "%s", *name ? name : "[unnamed]");
    if (!by_exec) return true;
    thread->is_rank_read = false;
    unmap_all(thread->process);
    return true;
}

// The first mapping that ends after the address.
static size_t position_of(const struct process *process, uint64_t address) {
    size_t low = 0, high = process->mappings.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (process->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool overlay(struct process *process, struct mapping added) {
    if (!ARRAY_RESERVE(&process->mappings, 2)) return false;
    struct mapping *all = process->mappings.items, pieces[3];
    size_t first = position_of(process, added.start), end = first, count = 0;
    for (; end < process->mappings.count && all[end].start < added.end; end++)
        all[end].object->mapping_count--;
    if (first < end && all[first].start < added.start) {
        pieces[count] = all[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (first < end && all[end - 1].end > added.end) {
        pieces[count] = all[end - 1];
        pieces[count++].start = added.end;
    }
    memmove(all + first + count, all + end, (process->mappings.count - end) * sizeof *all);
    process->mappings.count += count - (end - first);
    for (size_t at = 0; at < count; at++) (all[first + at] = pieces[at]).object->mapping_count++;
    return true;
}

bool processes_map(struct processes *processes, uint32_t id, const struct mapped_code *code) {
    struct thread *thread = processes_thread(processes, code->process, id);
    struct object *object = thread ? objects_find(&processes->objects, code) : NULL;
    return object &&
           overlay(thread->process, (struct mapping){code->start, code->start + code->size,
                                                     object_bias(object, code), object});
}

void processes_exit(struct processes *processes, uint32_t id) {
    struct thread *thread = map_remove(&processes->threads, id);
    if (thread && !--thread->process->thread_count) {
        unmap_all(thread->process);
        free(map_remove(&processes->by_id, thread->process->id));
    }
    free(thread);
}

void processes_clear(struct processes *processes) {
    MAP_EACH (entry, &processes->threads) free(entry->value);
    MAP_EACH (entry, &processes->by_id) {
        unmap_all(entry->value);
        free(entry->value);
    }
    map_free(&processes->threads);
    map_free(&processes->by_id);
}

const struct mapping *process_find(const struct process *process, uint64_t address) {
    size_t at = position_of(process, address);
    return at < process->mappings.count && process->mappings.items[at].start <= address
               ? &process->mappings.items[at]
               : NULL;
}
