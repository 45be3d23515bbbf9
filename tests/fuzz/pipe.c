// Any bytes as a peer's reply: through a real pipe into the frame reader, then through both formats
// and every conversion. The same bytes also serve as a runner's string.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "learn/bridge/fifo.h"
#include "learn/bridge/format.h"

static struct error error;

static void read_payload(const uint8_t *bytes, size_t size) {
    // A copy of the exact size, so that the sanitizer sees any read past the terminator.
    char *payload = calloc(size + 1, 1);
    if (!payload) abort();
    memcpy(payload, bytes, size);
    const struct format *formats[] = {&format_json, &format_bytes};
    for (size_t at = 0; at < COUNT_OF(formats) * TYPE_COUNT; at++) {
        struct question question = {.want = size % 3, .type = at / 2, .count = 1 + size % 2};
        struct text room = {0}, converted = {0};
        struct tensor advice;
        if (formats[at % 2]->read(&question, payload, size, &room, &advice, &error)) {
            if (advice.count > size) abort();
            tensor_find_nan(&advice);
            tensor_as(&advice, question.type, &converted, &error);
        }
        text_free(&room);
        text_free(&converted);
    }
    struct settings settings;
    settings_parse(&settings, payload, &error);
    settings_free(&settings);
    free(payload);
}

static void read_frame(const uint8_t *bytes, size_t size) {
    int ends[2];
    if (pipe2(ends, O_NONBLOCK) != 0 || write(ends[1], bytes, size) < 0) abort();
    close(ends[1]);
    struct text frame = {0};
    struct deadline deadline = deadline_after(1000);
    if (fifos_receive(&(struct fifos){ends[0], -1}, &frame, 1 << 16, &deadline, &error) &&
        (frame.length > size || memcmp(frame.bytes, bytes, frame.length) != 0))
        abort();
    text_free(&frame);
    close(ends[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    read_payload(bytes, size);
    read_frame(bytes, size);
    return 0;
}
