kernhone_test(filter SOURCES test_filter.c LIBRARIES kernhone_collect)
