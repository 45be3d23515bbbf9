// A capture. It is read as a collector's too, whose hashes are not checked.
#include "run/capture.h"
#include "fuzz/fuzz.h"
#include "validate/types/signature.h"

static void read_edges(const struct blob *blob) {
    char window[64];
    struct error error;
    blob_read(blob, -8, window, sizeof window, &error);
    blob_read(blob, (int64_t)blob->size - 8, window, sizeof window, &error);
}

static void read_launch(const struct captured_launch *launch, struct arena *arena) {
    struct signature signature;
    if (signature_read(&signature, launch->texts[TEXT_SIGNATURE], arena))
        touch(signature_write(&signature, arena));
    read_edges(&launch->code);
    for (uint32_t at = 0; at < launch->memory_count; at++) {
        const struct captured_memory *memory = &launch->memories[at];
        require(capture_find_memory(launch, memory->base + memory->size - 1) == memory);
        read_edges(&memory->before);
        read_edges(&memory->after);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    save_as("capture", bytes, size);
    for (int from_collector = 0; from_collector < 2; from_collector++) {
        struct capture capture = {0};
        struct error error;
        if (capture_add_file(&capture, "capture", from_collector, &error))
            ARRAY_EACH (launch, &capture.launches) read_launch(launch, &capture.arena);
        capture_close(&capture);
    }
    return 0;
}
