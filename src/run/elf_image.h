// Shorthands for libelf, on a code object in memory.
#ifndef KERNHONE_RUN_ELF_IMAGE_H
#define KERNHONE_RUN_ELF_IMAGE_H

#include <gelf.h>

// NULL unless the bytes are a little-endian ELF file. They are only read, and must outlive elf_end.
Elf *elf_image_open(const void *bytes, size_t size);

// Empty if there is no such section.
const char *elf_image_section_name(Elf *elf, size_t index);
// NULL if there is none.
Elf_Scn *elf_image_section(Elf *elf, const char *name);

// In a cubin, the function whose code this section is. NULL for any other section.
const char *elf_image_function_in(Elf *elf, size_t index);

#endif
