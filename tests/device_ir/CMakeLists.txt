if(TARGET kernhone_device_ir)
    kernhone_test(device_ir SOURCES test_device_ir.c LIBRARIES kernhone_device_ir)
endif()
