// A capture: launches, each with its code, its arguments, and the memory that it can reach.
// Collectors write one for each process, and `kernhone capture` packs those into the file that
// users keep. docs/capture-file.md describes the format, whose numbers are those below.
#ifndef KERNHONE_RUN_CAPTURE_H
#define KERNHONE_RUN_CAPTURE_H

#include "base/array.h"
#include "run/chunks.h"

#define CAPTURE_MAGIC "KHCAPTUR"
#define CAPTURE_ENDING ".capture"

enum {
    CAPTURE_VERSION = 1,
    CAPTURE_HEAD_BYTES = 16,
    MOST_CAPTURED_LAUNCHES = 10000,
    MOST_CAPTURED_ARGUMENT_BYTES = 32768,
};

// What can run the code.
enum runner { RUNNER_EMULATOR, RUNNER_CUDA, RUNNER_HIP, RUNNER_EMULATED_HIP, RUNNER_COUNT };

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_HOST,
    MEMORY_VARIABLE,
    MEMORY_CONSTANT,
    MEMORY_KIND_COUNT
};

struct launch_shape {
    uint32_t grid[3], block[3];
    uint32_t cluster[3];   // zeros unless the launch chose one
    uint32_t shared_bytes; // dynamic
    uint32_t cooperative;
};

struct parameter_place {
    uint32_t offset, size; // within the argument bytes
};

// An allocation, or a variable of the kernel's module.
struct captured_memory {
    uint64_t base, size;
    enum memory_kind kind;
    const char *symbol;        // of a variable; else empty
    struct blob before, after; // the launch
};

enum launch_text {
    TEXT_SYMBOL,
    TEXT_ARCH,
    TEXT_DEVICE,
    TEXT_SOURCE,       // the file that defines the kernel
    TEXT_OBJECTS,      // the program and its libraries, one a line; they may hold DWARF
    TEXT_TRITON_CACHE, // the folder where Triton would have put this kernel
    TEXT_SIGNATURE,    // JSON; in a packed file it takes the place of the last two
    TEXT_BUILD_FLAGS,  // quoted as for a shell
    TEXT_COUNT
};

enum launch_flag {
    LAUNCH_HAS_AFTER = 1,
    LAUNCH_HAS_UNSEEN_ACCESSES = 2, // such as NVIDIA's tensor copies, which no hook sees
};

struct captured_launch {
    uint64_t number; // among its kernel's
    enum runner runner;
    uint32_t flags, source_line;
    struct launch_shape shape;
    const char *texts[TEXT_COUNT]; // NULL may be written; it is read as empty
    const struct parameter_place *parameters;
    const char *arguments;
    struct captured_memory *memories; // sorted by base, and apart
    uint32_t parameter_count, argument_bytes, memory_count;
    struct blob code;
};

static inline bool memory_is_variable(const struct captured_memory *memory) {
    return memory->kind >= MEMORY_VARIABLE;
}

// Writing. The file's blobs are written first, and `file` must be theirs.

// Starts a capture in an empty file, and takes over its descriptor.
bool capture_start_file(struct chunk_file *file, int descriptor, const char *name,
                        struct error *error);
bool capture_append(struct chunk_file *file, const struct captured_launch *launch,
                    struct error *error);

// Reading and packing, which need zstd.

// Zeroed, it is empty.
struct capture {
    struct arena arena;
    ARRAY(struct chunk_file *) files;
    ARRAY(struct captured_launch) launches;
};

// Whether the file starts as a capture does, whatever its name.
bool capture_is_file(const char *path);
// Adds a file's launches. A collector's file may end anywhere, and one that users keep must be
// whole. The file stays open, so it may be removed.
bool capture_add_file(struct capture *capture, const char *path, bool from_collector,
                      struct error *error);
// Writes a whole, compressed file, which appears at `path` only when it is complete.
bool capture_save(const struct capture *capture, const char *path, uint64_t *size,
                  struct error *error);
void capture_close(struct capture *capture);

// Starts a file in `folder` that has no name, for blobs that last as long as it is open.
bool capture_start_scratch(struct chunk_file *file, const char *folder, struct error *error);

// The memory that holds an address, or NULL.
const struct captured_memory *capture_find_memory(const struct captured_launch *launch,
                                                  uint64_t address);

#endif
