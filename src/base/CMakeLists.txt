kernhone_library(kernhone_base arena.c array.c child.c demangle.c error.c file.c hash.c install.c
    map.c npy.c path.c rank.c text.c unicode.c)
target_link_libraries(kernhone_base PRIVATE ${IBERTY_LIBRARY})

# Apart, so that what runs inside users' programs needs no Jansson.
kernhone_library(kernhone_document document.c)
target_link_libraries(kernhone_document PUBLIC kernhone_base PkgConfig::JANSSON m)
