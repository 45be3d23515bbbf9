// Files are read and not mapped, since one that is cut short under a mapping would end Kernhone.
#include "collect/cpu/objects.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

enum { ENTRY_BYTES = 96 };

static bool is_later(struct timespec time, struct timespec than) {
    return time.tv_sec != than.tv_sec ? time.tv_sec > than.tv_sec : time.tv_nsec > than.tv_nsec;
}

// Overlays report other inodes than the kernel maps, and file servers have other clocks, so neither
// sign is trusted unless the file was touched between the mapping and now.
static bool is_what_was_mapped(const struct stat *file, const struct mapped_code *code) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec touched = file->st_ino == code->inode ? file->st_mtim : file->st_ctim;
    return S_ISREG(file->st_mode) && (!is_later(touched, code->when) || is_later(touched, now));
}

// The process may have another root than ours, or may have ended.
static bool locate(const struct mapped_code *code, char path[PATH_MAX], struct stat *file) {
    snprintf(path, PATH_MAX, "/proc/%u/root%s", code->process, code->path);
    if (stat(path, file) == 0 && is_what_was_mapped(file, code)) return true;
    snprintf(path, PATH_MAX, "%s", code->path);
    if (stat(path, file) == 0 && is_what_was_mapped(file, code)) return true;
    snprintf(path, PATH_MAX, "/proc/%u/exe", code->process);
    if (stat(path, file) == 0 && file->st_ino == code->inode) return true;
    snprintf(path, PATH_MAX, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, code->process, code->start,
             code->start + code->size);
    return stat(path, file) == 0 && file->st_ino == code->inode;
}

// Every process of our word size has the same one as we do.
static int copy_vdso(void) {
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    int descriptor = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (descriptor < 0 ||
        file_write_all(descriptor, image, image->e_shoff + image->e_shnum * sizeof(ElfW(Shdr))))
        return descriptor;
    close(descriptor);
    return -1;
}

static void read_headers(struct object *object) {
    if (object->descriptor < 0) return;
    fstat(object->descriptor, &object->status);
    object->elf = elf_begin(object->descriptor, ELF_C_READ, NULL);
}

static struct object *add(struct objects *objects, uint64_t id, enum object_kind kind,
                          const char *path) {
    struct object *object = malloc(sizeof *object);
    if (!object) return NULL;
    *object = (struct object){.kind = kind,
                              .id = id,
                              .path = strdup(path),
                              .descriptor = -1,
                              .serial = ++objects->opened};
    if (object->path && map_put(&objects->by_id, id, object)) return object;
    object_free(object);
    return NULL;
}

static struct object *find_generated(struct objects *objects, uint32_t process) {
    uint64_t id = hash_bytes(OBJECT_GENERATED, &process, sizeof process);
    struct object *object = map_get(&objects->by_id, id);
    if (!object && (object = add(objects, id, OBJECT_GENERATED, "[generated code]")))
        object->process = process;
    return object;
}

static struct object *find_vdso(struct objects *objects, const struct mapped_code *code) {
    bool is_like_ours = code->start > UINT32_MAX;
    uint64_t id = hash_string(is_like_ours, code->path);
    struct object *object = map_get(&objects->by_id, id);
    if (object || !(object = add(objects, id, OBJECT_FILE, code->path))) return object;
    if (is_like_ours) object->descriptor = copy_vdso();
    read_headers(object);
    return object;
}

struct object *objects_find(struct objects *objects, const struct mapped_code *code) {
    if (strcmp(code->path, "[vdso]") == 0) return find_vdso(objects, code);
    if (code->path[0] != '/' || strcmp(code->path, "//anon") == 0)
        return find_generated(objects, code->process);

    char path[PATH_MAX];
    struct stat file;
    bool exists = locate(code, path, &file);
    if (!exists && starts_with(code->path, "/memfd:"))
        return find_generated(objects, code->process);
    if (!exists) file = (struct stat){.st_ino = code->inode};
    int64_t identity[] = {(int64_t)file.st_ino, file.st_size, file.st_mtim.tv_sec,
                          file.st_mtim.tv_nsec};
    uint64_t id = hash_bytes(hash_string(0, code->path), identity, sizeof identity);
    struct object *object = map_get(&objects->by_id, id);
    if (object || !(object = add(objects, id, OBJECT_FILE, code->path))) return object;

    if (exists) object->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    // The process may have ended just now, and its folder in /proc with it.
    if (exists && object->descriptor < 0 && locate(code, path, &file))
        object->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (object->descriptor < 0)
        object->problem =
            exists ? "cannot be read" : "was removed or replaced before it could be read";
    read_headers(object);
    return object;
}

uint64_t object_bias(const struct object *object, const struct mapped_code *code) {
    if (object->kind != OBJECT_FILE) return 0;
    uint64_t file_start = code->start - code->offset;
    GElf_Phdr segment;
    for (int at = 0; object->elf && gelf_getphdr(object->elf, at, &segment); at++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            segment.p_offset < code->offset + code->size &&
            code->offset < segment.p_offset + segment.p_filesz)
            return file_start + segment.p_offset - segment.p_vaddr;
    return file_start;
}

bool object_has_changed(const struct object *object) {
    struct stat now;
    return fstat(object->descriptor, &now) == 0 &&
           (now.st_size != object->status.st_size || is_later(now.st_mtim, object->status.st_mtim));
}

Elf_Scn *elf_find_section(Elf *elf, const char *name) {
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0) return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *own = gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS
                              ? elf_strptr(elf, names, header.sh_name)
                              : NULL;
        if (own && strcmp(own, name) == 0) return section;
    }
    return NULL;
}

static void read_tables(struct object *object) {
    object->has_read_tables = true;
    if (!object->elf || object_has_changed(object)) return;
    object->tables[0] = dwarf_getcfi_elf(object->elf);
    if (elf_find_section(object->elf, ".debug_frame") &&
        (object->dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, NULL)))
        object->tables[1] = dwarf_getcfi(object->dwarf);
}

Dwarf_Frame *object_unwind_rules(struct object *object, uint64_t address) {
    if (!object->has_read_tables) read_tables(object);
    Dwarf_Frame *rules;
    for (size_t at = 0; at < COUNT_OF(object->tables); at++)
        if (object->tables[at] && dwarf_cfi_addrframe(object->tables[at], address, &rules) == 0)
            return rules;
    return NULL;
}

bool object_is_entry(const struct object *object, uint64_t address) {
    GElf_Ehdr header;
    return object->elf && gelf_getehdr(object->elf, &header) && header.e_entry &&
           address - header.e_entry < ENTRY_BYTES;
}

void objects_retire(struct objects *objects, size_t kept, object_list *retired) {
    if (objects->by_id.count <= kept) return;
    size_t first = retired->count;
    MAP_EACH (entry, &objects->by_id) {
        struct object *object = entry->value;
        if (!object->mapping_count && !ARRAY_PUSH(retired, object)) break;
    }
    for (size_t at = first; at < retired->count; at++)
        map_remove(&objects->by_id, retired->items[at]->id);
}

void object_free(struct object *object) {
    if (object->tables[0]) dwarf_cfi_end(object->tables[0]);
    dwarf_end(object->dwarf);
    elf_end(object->elf);
    if (object->descriptor >= 0) close(object->descriptor);
    free(object->path);
    free(object);
}
