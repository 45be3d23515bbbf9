file(GLOB sources CONFIGURE_DEPENDS *.c)
kernhone_library(kernhone_analysis ${sources})
target_link_libraries(kernhone_analysis PUBLIC kernhone_run kernhone_collect kernhone_document dl m)
