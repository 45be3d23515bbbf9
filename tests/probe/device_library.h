// All that the tests' kernels need of AMD's device libraries, which Debian has in no usable form.
#define OCKL(name)                                                                                 \
    extern "C" __attribute__((device, const, always_inline)) unsigned long __ockl_get_##name(      \
        unsigned axis)
#define ALONG(built_in) (axis == 0 ? built_in##_x() : axis == 1 ? built_in##_y() : built_in##_z())

OCKL(local_id) {
    return ALONG(__builtin_amdgcn_workitem_id);
}

OCKL(group_id) {
    return ALONG(__builtin_amdgcn_workgroup_id);
}

OCKL(local_size) {
    return ((const __attribute__((
        address_space(4))) unsigned short *)__builtin_amdgcn_dispatch_ptr())[2 + axis];
}
