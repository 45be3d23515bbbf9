file(GLOB sources CONFIGURE_DEPENDS *.c types/*.c)
kernhone_library(kernhone_validate ${sources})
target_link_libraries(kernhone_validate PUBLIC kernhone_capture kernhone_code kernhone_collect
    kernhone_document)
# Their loops over whole windows of memory want vectors.
set_source_files_properties(compare.c footprint.c replayer.c staging.c tolerance.c window.c
    PROPERTIES COMPILE_OPTIONS "-O3;-fno-strict-aliasing;-fno-trapping-math")

add_subdirectory(worker)
