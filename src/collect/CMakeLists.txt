kernhone_library(kernhone_collect filter.c ranges.c recorder.c)
target_link_libraries(kernhone_collect PUBLIC kernhone_spool kernhone_model kernhone_base
    PRIVATE PkgConfig::PCRE2 Threads::Threads)

if(NVTX_INCLUDE_DIR)
    target_sources(kernhone_collect PRIVATE nvtx.c)
    target_include_directories(kernhone_collect SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
endif()
