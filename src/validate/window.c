#include "validate/window.h"

struct window_buffers window_buffers;

struct window window_before_first(const struct extent *extent) {
    int64_t size = (int64_t)extent->layout->size;
    return (struct window){extent, floor_divide(extent->begin, extent->layout->size) * size, 0, 0};
}

bool window_next(struct window *window) {
    const struct extent *extent = window->extent;
    uint64_t size = extent->layout->size,
             step = size < WINDOW_BYTES ? WINDOW_BYTES / size * size : WINDOW_BYTES;
    for (window->at += (int64_t)window->size; window->at < extent->end;
         window->at += (int64_t)step) {
        uint64_t left = (uint64_t)(extent->end - window->at);
        window->size = LEAST(step, (left + size - 1) / size * size);
        window->words = (window->size + 7) / 8;
        if (!extent->marks.blob ||
            !blob_is_blank(extent->marks.blob, extent->marks.origin + window->at, window->size))
            return true;
    }
    return false;
}

static bool read_source(const struct source *source, const struct window *window, uint64_t *buffer,
                        struct error *error) {
    int64_t at = source->origin + window->at;
    return source->blob
               ? blob_read(source->blob, at, buffer, window->size, error)
               : replayer_read(source->replayer, source->memory, at, buffer, window->size, error);
}

bool window_read_mask(const struct window *window, struct error *error) {
    const struct extent *extent = window->extent;
    if (!extent->marks.blob)
        memset(window_buffers.mask, 0xff, window->size);
    else if (!read_source(&extent->marks, window, window_buffers.mask, error))
        return false;
    int shift = extent->wanted == MARK_WRITTEN;
    uint64_t all = UINT64_MAX;
    for (size_t at = 0, words = window->words; at < words; at++)
        all &= window_buffers.mask[at] =
            (window_buffers.mask[at] >> shift & 0x0101010101010101u) * 0xff;
    size_t whole = 8 * window->words, end = LEAST(window->size, (size_t)(extent->end - window->at));
    if (window->at < extent->begin)
        memset(window_buffers.mask, 0, LEAST(whole, (size_t)(extent->begin - window->at)));
    memset((char *)window_buffers.mask + end, 0, whole - end);
    window_buffers.all_count = all == UINT64_MAX && window->at >= extent->begin && end == whole;
    return true;
}

bool window_read(const struct source *source, const struct window *window, uint64_t *buffer,
                 struct error *error) {
    if (!read_source(source, window, buffer, error)) return false;
    for (size_t at = 0, words = window_buffers.all_count ? 0 : window->words; at < words; at++)
        buffer[at] &= window_buffers.mask[at];
    return true;
}

struct walk window_walk(const struct window *window) {
    return (struct walk){.layout = window->extent->layout,
                         .begin = window->at,
                         .end = window->at + (int64_t)window->size};
}
