# The sampler is a library of its own, so that the program starts on a host without libdw.
pkg_check_modules(LIBDW IMPORTED_TARGET GLOBAL libdw>=0.171)
if(NOT LIBDW_FOUND OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    message(STATUS "Leaving out the CPU sampler: it needs libdw, on x86-64 or AArch64")
    return()
endif()

kernhone_library(kernhone_cpu debug_info.c events.c names.c objects.c processes.c profile.c reader.c
    refusal.c ring.c symbols.c unwind.c writer.c)
target_link_libraries(kernhone_cpu PUBLIC kernhone_spool PkgConfig::LIBDW PkgConfig::LIBELF)

kernhone_shared_library(kernhone-cpu "" sampler.c)
target_link_libraries(kernhone-cpu PRIVATE kernhone_cpu Threads::Threads)
