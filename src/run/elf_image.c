#include "run/elf_image.h"

#include <string.h>

#include "base/text.h"

// libelf writes to an image only to convert it from another byte order.
Elf *elf_image_open(const void *bytes, size_t size) {
    if (!bytes || size < EI_NIDENT || memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
        ((const char *)bytes)[EI_DATA] != ELFDATA2LSB)
        return NULL;
    elf_version(EV_CURRENT);
    return elf_memory((char *)bytes, size);
}

const char *elf_image_section_name(Elf *elf, size_t index) {
    size_t names;
    GElf_Shdr header;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(elf_getscn(elf, index), &header)
            ? elf_strptr(elf, names, header.sh_name)
            : NULL;
    return name ? name : "";
}

Elf_Scn *elf_image_section(Elf *elf, const char *name) {
    Elf_Scn *section = elf_nextscn(elf, NULL);
    while (section && strcmp(elf_image_section_name(elf, elf_ndxscn(section)), name) != 0)
        section = elf_nextscn(elf, section);
    return section;
}

const char *elf_image_function_in(Elf *elf, size_t index) {
    const char *name = elf_image_section_name(elf, index);
    return starts_with(name, ".text.") ? name + strlen(".text.") : NULL;
}
