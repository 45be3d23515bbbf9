// libcuda. The driver's functions are in libcudart, which this library brings in; dlsym finds them
// through it.
typedef int libcuda_has_no_code;
