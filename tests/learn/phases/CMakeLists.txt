if(TARGET kernhone_phases)
    kernhone_test(phases_search SOURCES test_search.c LIBRARIES kernhone_phases kernhone_embed)
endif()
