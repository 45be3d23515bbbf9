if(TARGET kernhone-embed)
    kernhone_test(embed_interface SOURCES test_interface.c
        LIBRARIES kernhone-embed kernhone_llvm Threads::Threads m)
endif()
