kernhone_test(base SOURCES test_base.c LIBRARIES kernhone_base)
