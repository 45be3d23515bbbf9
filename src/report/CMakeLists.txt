file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
kernhone_library(kernhone_report ${sources})
target_link_libraries(kernhone_report PUBLIC kernhone_analysis)
