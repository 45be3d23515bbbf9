file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(kernhone ${sources})
target_compile_definitions(kernhone PRIVATE KERNHONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernhone PRIVATE kernhone_report kernhone_listing dl Threads::Threads
    kernhone_analysis kernhone_toolchain)
set_target_properties(kernhone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS kernhone RUNTIME DESTINATION bin)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(name kernhone-cc kernhone-c++)
    file(CREATE_LINK kernhone ${PROJECT_BINARY_DIR}/bin/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endforeach()

foreach(ending cu hip)
    kernhone_bundle(${CMAKE_CURRENT_SOURCE_DIR}/self_test.cu "" self_test.${ending})
endforeach()
