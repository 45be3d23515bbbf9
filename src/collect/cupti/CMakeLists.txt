kernhone_shared_library(kernhone-cupti "" activity.c collector.c counter_groups.c counters.c driver.c
    eviction.c executions.c graphs.c sampling.c)
# cupti_profiler_host.h is C, but for including <string>.
file(CONFIGURE OUTPUT for_c/string CONTENT "")
target_include_directories(kernhone-cupti SYSTEM PRIVATE
    ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/for_c)
target_link_libraries(kernhone-cupti PRIVATE kernhone_collect ${CUPTI_LIBRARY} dl Threads::Threads)
target_link_options(kernhone-cupti PRIVATE LINKER:-z,nodelete)

# A copy that the program has loaded, as PyTorch does, serves us too. Then comes ours, then a toolkit's.
set_target_properties(kernhone-cupti PROPERTIES INSTALL_RPATH
    "$ORIGIN/cupti;/usr/local/cuda/lib64;/usr/local/cuda/extras/CUPTI/lib64")
get_filename_component(folder ${CUPTI_LIBRARY} DIRECTORY)
file(GLOB parts RELATIVE ${folder} ${folder}/libcupti.so.?? ${folder}/libnvperf_*.so)
foreach(part ${parts})
    kernhone_bundle(${folder}/${part} cupti ${part})
endforeach()
