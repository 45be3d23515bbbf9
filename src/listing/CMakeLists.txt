file(GLOB sources CONFIGURE_DEPENDS *.c)
kernhone_library(kernhone_listing ${sources})
target_link_libraries(kernhone_listing PUBLIC kernhone_run kernhone_collect kernhone_toolchain)
