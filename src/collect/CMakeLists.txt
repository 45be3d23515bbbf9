kernhone_library(kernhone_collect exit_handlers.c filter.c gpus.c heat.c interval.c libraries.c
    live.c moments.c order.c ranges.c recorder.c ring.c scope.c snapshot.c tally.c timeline.c)
target_link_libraries(kernhone_collect PUBLIC kernhone_spool kernhone_model kernhone_base
    PRIVATE PkgConfig::PCRE2 Threads::Threads dl)

if(NVTX_INCLUDE_DIR)
    target_sources(kernhone_collect PRIVATE nvtx.c)
    target_include_directories(kernhone_collect SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
    kernhone_shared_library(kernhone-nvtx "" nvtx_injection.c)
    target_link_libraries(kernhone-nvtx PRIVATE dl)
endif()

add_subdirectory(cpu)
add_subdirectory(probes)

if(NVCC AND CUDA_INCLUDE_DIR AND NVTX_INCLUDE_DIR AND SANITIZER_INCLUDE_DIR AND SANITIZER_LIBRARY)
    add_subdirectory(nvidia)
else()
    message(STATUS "Leaving out the NVIDIA collector: it needs nvcc and the Sanitizer API")
endif()

if(CUDA_INCLUDE_DIR AND NVTX_INCLUDE_DIR AND CUPTI_INCLUDE_DIR AND CUPTI_LIBRARY)
    add_subdirectory(cupti)
else()
    message(STATUS "Leaving out the CUPTI collector: it needs CUPTI 12.6 or later")
endif()
