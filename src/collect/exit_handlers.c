#include "collect/exit_handlers.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// What atexit and C++'s static objects call. No C header declares it.
int register_at_exit(void (*handler)(void *), void *argument, void *owner) __asm__("__cxa_atexit");

struct guarded {
    pid_t process;
    void (*handler)(void *);
    void *argument;
};

static void run_in_own_process(void *argument) {
    struct guarded *guarded = argument;
    if (guarded->process == getpid()) guarded->handler(guarded->argument);
    free(guarded);
}

static int register_guarded(void (*handler)(void *), void *argument, void *owner) {
    struct guarded *guarded = malloc(sizeof *guarded);
    if (!guarded) return -1;
    *guarded = (struct guarded){getpid(), handler, argument};
    int failed = register_at_exit(run_in_own_process, guarded, owner);
    if (failed) free(guarded);
    return failed;
}

static const Elf64_Phdr *segment_with(const struct dl_phdr_info *library, Elf64_Word type,
                                      uintptr_t address) {
    for (const Elf64_Phdr *at = library->dlpi_phdr; at < library->dlpi_phdr + library->dlpi_phnum;
         at++)
        if (at->p_type == type && address - library->dlpi_addr - at->p_vaddr < at->p_memsz)
            return at;
    return NULL;
}

// The loader has made the addresses in here absolute. 0 if the entry is absent.
static uintptr_t dynamic_entry(const struct dl_phdr_info *library, Elf64_Sxword tag) {
    for (int at = 0; at < library->dlpi_phnum; at++) {
        if (library->dlpi_phdr[at].p_type != PT_DYNAMIC) continue;
        const Elf64_Dyn *entry = (void *)(library->dlpi_addr + library->dlpi_phdr[at].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry->d_un.d_ptr;
    }
    return 0;
}

static void redirect(const struct dl_phdr_info *library, uintptr_t slot) {
    size_t page_size = (size_t)getpagesize();
    uintptr_t page = slot - slot % page_size;
    bool is_sealed = segment_with(library, PT_GNU_RELRO, page + page_size - 1);
    if (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0) return;
    *(uintptr_t *)slot = (uintptr_t)register_guarded;
    if (is_sealed) mprotect((void *)page, page_size, PROT_READ);
}

static void redirect_in_table(const struct dl_phdr_info *library, Elf64_Sxword table_tag,
                              Elf64_Sxword size_tag) {
    const Elf64_Rela *table = (void *)dynamic_entry(library, table_tag);
    const Elf64_Sym *symbols = (void *)dynamic_entry(library, DT_SYMTAB);
    const char *names = (void *)dynamic_entry(library, DT_STRTAB);
    if (!table || !symbols || !names) return;
    for (size_t at = dynamic_entry(library, size_tag) / sizeof *table; at--;)
        if (strcmp(names + symbols[ELF64_R_SYM(table[at].r_info)].st_name, "__cxa_atexit") == 0)
            redirect(library, library->dlpi_addr + table[at].r_offset);
}

static int visit(struct dl_phdr_info *library, size_t size, void *inside) {
    (void)size;
    if (!segment_with(library, PT_LOAD, (uintptr_t)inside)) return 0;
    redirect_in_table(library, DT_JMPREL, DT_PLTRELSZ);
    redirect_in_table(library, DT_RELA, DT_RELASZ);
    return 1;
}

void exit_handlers_keep_from_children(const void *inside) {
    dl_iterate_phdr(visit, (void *)inside);
}
