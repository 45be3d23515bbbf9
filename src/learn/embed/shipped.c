// Puts shipped/vocabulary.txt inside the library, so that no user of it has a file to find.
__asm__(".pushsection .rodata\n"
        ".globl shipped_vocabulary, shipped_vocabulary_end\n"
        ".hidden shipped_vocabulary, shipped_vocabulary_end\n"
        "shipped_vocabulary:\n"
        ".incbin \"" SHIPPED_VOCABULARY_PATH "\"\n"
        "shipped_vocabulary_end:\n"
        ".popsection\n");
