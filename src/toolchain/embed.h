// Prepares device bitcode to be carried by the host's object file.
#ifndef KERNHONE_TOOLCHAIN_EMBED_H
#define KERNHONE_TOOLCHAIN_EMBED_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

// include/relocatable.h knows the second of these names.
#define EMBED_IMAGE_NAME "kernhone-device.image"
#define EMBED_SYMBOLS_NAME "kernhone-device.s"

// Writes the bitcode file as an image (see image.h).
bool embed_write_image(const char *bitcode, const char *arch_name, const char *image,
                       struct error *error);

// For relocatable device code. Beside the image in `folder`, writes assembly that takes it in and
// tells the host's linker which device symbols it defines and needs.
bool embed_write_symbols(struct arena *arena, const char *clang, const char *folder,
                         struct error *error);

#endif
