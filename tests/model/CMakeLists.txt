kernhone_test(cost SOURCES test_cost.c LIBRARIES kernhone_model)
