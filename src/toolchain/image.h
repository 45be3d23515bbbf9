// How device code travels from the toolchain to the emulator's runtime. Where a program built for a
// GPU holds a fat binary, one built for the emulator holds an image: LLVM bitcode behind this
// header. The header is LLVM's own bitcode wrapper with the architecture's name after it, so
// llvm-dis reads an image as it is.
#ifndef KERNHONE_TOOLCHAIN_IMAGE_H
#define KERNHONE_TOOLCHAIN_IMAGE_H

#include <stdint.h>

#define IMAGE_MAGIC 0x0B17C0DEu
#define IMAGE_VERSION 0

struct image_header {
    uint32_t magic, version;
    uint32_t bitcode_offset, bitcode_size; // both multiples of 4, so images can lie end to end
    uint32_t cpu_type;                     // unused
    char arch_name[44];
};

// What a program hands to __cudaRegisterFatBinary or __hipRegisterFatBinary.
struct image_wrapper {
    uint32_t magic, version;
    const void *begin;
    const void *end; // of several images that are to be linked; NULL if there is one
};

#endif
