kernhone_library(kernhone_base
    arena.c array.c child.c demangle.c error.c file.c hash.c install.c map.c path.c text.c)
target_link_libraries(kernhone_base PRIVATE ${IBERTY_LIBRARY})
