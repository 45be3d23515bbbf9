function(add_helper name)
    cmake_parse_arguments(IT "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(${name} ${IT_SOURCES})
    target_link_libraries(${name} PRIVATE ${IT_LIBRARIES})
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNHONE_LIBRARY_DIR})
    install(TARGETS ${name} RUNTIME DESTINATION ${KERNHONE_LIBRARY_DIR})
endfunction()

add_helper(kernhone-replay-gpu SOURCES serve.c driver.c LIBRARIES kernhone_spool dl)
if(LLVM_FOUND AND CUDA_INCLUDE_DIR)
    add_helper(kernhone-replay-emulator SOURCES serve.c emulator.c LIBRARIES kernhone_engine)
    add_helper(kernhone-ir-types SOURCES ir_types.c LIBRARIES kernhone_llvm)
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
