kernhone_test(advice SOURCES test_advice.c LIBRARIES kernhone_analysis)
