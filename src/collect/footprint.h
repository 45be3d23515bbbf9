// What one launch reads and writes, byte by byte. Valid as C and CUDA.
#ifndef KERNHONE_COLLECT_FOOTPRINT_H
#define KERNHONE_COLLECT_FOOTPRINT_H

#include "run/device.h"

// A word has the marks of 16 bytes: in its low half those that were read before they were written,
// and in its high half those that were written.
enum { BYTES_IN_A_MARK_WORD = 16 };

struct footprint {
    // The memories, each with the number of its first byte's mark, which is not 0; then the mapped
    // addresses around them, each with 1. Both lists are sorted.
    const struct heat_span *memories, *mapped;
    uint32_t memory_count, mapped_count;
    uint32_t *marks;
    uint64_t stray_write; // some address that is mapped, in no memory, and was written; or 0
};

#ifdef __CUDA_ARCH__
#define MARKS_OF(word) __ldcg(word)
#define ADD_MARKS(word, marks) atomicOr(word, marks)
#else
#define MARKS_OF(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define ADD_MARKS(word, marks) __atomic_fetch_or(word, marks, __ATOMIC_RELAXED)
#endif

RULE void footprint_mark(struct footprint *footprint, uint64_t address, uint32_t bytes,
                         uint32_t access) {
    for (uint64_t end = address + bytes; address < end;) {
        const struct heat_span *memory =
            heat_span_of(footprint->memories, footprint->memory_count, address);
        if (!memory) {
            if (access != ACCESS_LOAD &&
                heat_span_of(footprint->mapped, footprint->mapped_count, address))
                footprint->stray_write = address;
            return;
        }
        uint64_t mark = memory->first_page + (address - memory->base);
        uint64_t stop = end < memory->base + memory->size ? end : memory->base + memory->size;
        uint32_t first = (uint32_t)mark % BYTES_IN_A_MARK_WORD, count = (uint32_t)(stop - address);
        if (count > BYTES_IN_A_MARK_WORD - first) count = BYTES_IN_A_MARK_WORD - first;
        uint32_t *word = footprint->marks + mark / BYTES_IN_A_MARK_WORD;
        uint32_t old = MARKS_OF(word), bits = ((1u << count) - 1) << first;
        uint32_t marks = (access != ACCESS_STORE ? bits & ~(old >> BYTES_IN_A_MARK_WORD) : 0) |
                         (access != ACCESS_LOAD ? bits << BYTES_IN_A_MARK_WORD : 0);
        if (marks & ~old) ADD_MARKS(word, marks);
        address += count;
    }
}

#endif
