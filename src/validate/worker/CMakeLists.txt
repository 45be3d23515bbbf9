function(add_worker name backend)
    add_executable(kernhone-replay-${name} serve.c ${backend})
    target_link_libraries(kernhone-replay-${name} PRIVATE ${ARGN})
    set_target_properties(kernhone-replay-${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNHONE_LIBRARY_DIR})
    install(TARGETS kernhone-replay-${name} RUNTIME DESTINATION ${KERNHONE_LIBRARY_DIR})
endfunction()

add_worker(gpu driver.c kernhone_base dl)
if(LLVM_FOUND AND CUDA_INCLUDE_DIR)
    add_worker(emulator emulator.c kernhone_engine)
endif()

if(TARGET kernhone-nvidia)
    kernhone_sanitizer_patch(fatbin marks marks.cu)
    set_source_files_properties(watcher.c PROPERTIES OBJECT_DEPENDS ${fatbin}
        COMPILE_DEFINITIONS MARKS_FATBIN="${fatbin}")
    kernhone_shared_library(kernhone-watcher "" watcher.c)
    target_include_directories(kernhone-watcher SYSTEM PRIVATE
        ${SANITIZER_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
    target_link_libraries(kernhone-watcher PRIVATE kernhone_base ${SANITIZER_LIBRARY})
endif()
