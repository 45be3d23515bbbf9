if(TARGET kernhone-embed)
    kernhone_test(embed_interface SOURCES test_interface.c
        LIBRARIES kernhone-embed kernhone_llvm Threads::Threads m)
endif()

# A Python test builds this with sanitizers. Here it is held to the warnings and the linter.
add_library(embed_fuzz_target OBJECT fuzz_vocabulary.c)
