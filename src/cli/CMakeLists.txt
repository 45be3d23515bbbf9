file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(kernhone ${sources})
target_compile_definitions(kernhone PRIVATE KERNHONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernhone PRIVATE kernhone_report kernhone_listing dl Threads::Threads
    kernhone_analysis kernhone_toolchain kernhone_validate)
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

kernhone_place(shells/kernhone.bash share/bash-completion/completions/kernhone)
kernhone_place(shells/kernhone.fish share/fish/vendor_completions.d/kernhone.fish)
kernhone_place(shells/kernhone.zsh share/zsh/site-functions/_kernhone)

set(page ${PROJECT_BINARY_DIR}/share/man/man1/kernhone.1)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
add_custom_command(OUTPUT ${page} COMMAND kernhone man > ${page} DEPENDS kernhone)
add_custom_target(manual_page ALL DEPENDS ${page})
install(FILES ${page} DESTINATION share/man/man1)

file(GLOB skills CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/skills/*/SKILL.md)
foreach(skill ${skills})
    kernhone_place(${PROJECT_SOURCE_DIR}/${skill} ${KERNHONE_LIBRARY_DIR}/${skill})
endforeach()
