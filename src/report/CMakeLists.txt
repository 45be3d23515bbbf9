file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
kernhone_library(kernhone_report ${sources})
target_link_libraries(kernhone_report PUBLIC kernhone_analysis)

set(style ${CMAKE_CURRENT_SOURCE_DIR}/html/style.css)
set_source_files_properties(html/frame.c PROPERTIES OBJECT_DEPENDS ${style}
    COMPILE_DEFINITIONS STYLE_SHEET_PATH="${style}")
