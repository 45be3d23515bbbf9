// The host's linker gathers the images of relocatable device code, and the runtime links them. But
// the linker takes a member from an archive only for a symbol that it lacks, and would miss one
// that holds nothing but device functions. So each device symbol gets a namesake on the host.
#include "toolchain/embed.h"

#include <stdio.h>
#include <string.h>

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/image.h"
#include "toolchain/tools.h"

bool embed_write_image(const char *bitcode, const char *arch_name, const char *image,
                       struct error *error) {
    struct image_header header = {.magic = IMAGE_MAGIC, .bitcode_offset = sizeof header};
    snprintf(header.arch_name, sizeof header.arch_name, "%s", arch_name);
    struct text contents = {0};
    text_add_bytes(&contents, &header, sizeof header);
    bool written = file_read(bitcode, INT32_MAX, &contents, error) &&
                   (!contents.failed || FAIL_NO_MEMORY(error));
    if (written) {
        header.bitcode_size = (uint32_t)(contents.length - sizeof header);
        memcpy(contents.bytes, &header, sizeof header);
        written = file_replace(image, contents.bytes, contents.length, error);
    }
    text_free(&contents);
    return written;
}

// The engine provides these; no file of the program does.
static bool is_built_in(const char *symbol) {
    return starts_with(symbol, "__") || strcmp(symbol, "vprintf") == 0 ||
           strcmp(symbol, "malloc") == 0 || strcmp(symbol, "free") == 0;
}

// Each line of the listing is a symbol, a space, and a letter for its kind.
static void add_namesakes(struct text *assembly, char *listing) {
    for (char *rest, *symbol = strtok_r(listing, "\n", &rest); symbol;
         symbol = strtok_r(NULL, "\n", &rest)) {
        char *space = strchr(symbol, ' ');
        if (!space) continue;
        *space = '\0';
        if (is_built_in(symbol)) continue;
        if (space[1] == 'U')
            text_format(assembly, ".globl \"device.%s\"\n", symbol);
        else
            text_format(assembly, ".weak \"device.%s\"\n\"device.%s\":\n", symbol, symbol);
    }
}

static bool list_symbols(const char *nm, const char *image, struct text *listing,
                         struct error *error) {
    const char *arguments[] = {nm, "--extern-only", "--format=posix", "--quiet", image, NULL};
    struct child_options options = {.arguments = arguments, .output = listing};
    struct child_result result;
    return child_run(&options, &result, error) &&
           (result.status == 0 || FAIL(error, "%s cannot read the device code", nm));
}

bool embed_write_symbols(struct arena *arena, const char *clang, const char *folder,
                         struct error *error) {
    const char *nm = tools_find_beside(arena, clang, "llvm-nm", error);
    const char *image = path_join(arena, folder, EMBED_IMAGE_NAME);
    const char *path = path_join(arena, folder, EMBED_SYMBOLS_NAME);
    if (!nm) return false;
    if (!image || !path) return FAIL_NO_MEMORY(error);

    struct text listing = {0}, assembly = {0};
    bool written = list_symbols(nm, image, &listing, error);
    if (written) {
        if (listing.bytes) add_namesakes(&assembly, listing.bytes);
        text_add(&assembly, ".incbin \"" EMBED_IMAGE_NAME "\"\n");
        written = listing.failed || assembly.failed
                      ? FAIL_NO_MEMORY(error)
                      : file_replace(path, assembly.bytes, assembly.length, error);
    }
    text_free(&listing);
    text_free(&assembly);
    return written;
}
