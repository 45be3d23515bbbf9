// Puts the shipped vocabularies inside the library, so that no user of it has a file to find.
#define CARRY(name, file)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " name ", " name "_end\n"                                                      \
            ".hidden " name ", " name "_end\n" name ":\n"                                          \
            ".incbin \"" SHIPPED_FOLDER "/" file "\"\n" name "_end:\n"                             \
            ".popsection\n")

CARRY("shipped_vocabulary", "vocabulary.txt");
CARRY("shipped_machine_vocabulary", "machine.txt");
