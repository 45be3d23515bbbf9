#include <stdlib.h>
#include <string.h>

#include "check.h"

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int total = 100;
static __device__ int hidden = 7;

__global__ void sum_table() {
    for (int entry : table) total += entry;
    hidden++;
}

CASE(allocation) {
    char *memory = (char *)1;
    OK(cudaMalloc(&memory, 0));
    EQUAL(memory, nullptr);
    OK(cudaFree(nullptr));
    FAILS(cudaMalloc(&memory, (size_t)1 << 50), cudaErrorMemoryAllocation);
    FAILS(cudaMalloc(nullptr, 4), cudaErrorInvalidValue);

    size_t before, after, whole;
    OK(cudaMemGetInfo(&before, &whole));
    OK(cudaMalloc(&memory, 64 << 20));
    OK(cudaMemGetInfo(&after, &whole));
    EQUAL(before - after, 64 << 20);
    EQUAL((size_t)memory % 256, 0);
    FAILS(cudaFree(memory + 256), cudaErrorInvalidValue);
    FAILS(cudaFree(&whole), cudaErrorInvalidValue);
    OK(cudaFree(memory));
    FAILS(cudaFree(memory), cudaErrorInvalidValue);
}

CASE(copies) {
    int host[4] = {1, 2, 3, 4}, other[5] = {};
    int *first = allocate<int>(4), *second = allocate<int>(4);
    OK(cudaMemcpy(first, host, sizeof host, cudaMemcpyHostToDevice));
    OK(cudaMemcpy(second + 1, first, 3 * sizeof(int), cudaMemcpyDeviceToDevice));
    OK(cudaMemset(second + 3, 0x101, 2));
    OK(cudaMemcpy(other, second, sizeof host, cudaMemcpyDefault));
    EQUAL(other[0] * 1000 + other[1] * 100 + other[2] * 10, 120);
    EQUAL(other[3], 0x101);
    OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));

    FAILS(cudaMemcpy(first, other, sizeof other, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    FAILS(cudaMemcpy(other, first + 1, sizeof host, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    FAILS(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    FAILS(cudaMemcpy(first, host, 4, (cudaMemcpyKind)7), cudaErrorInvalidMemcpyDirection);
    FAILS(cudaMemset(first, 0, sizeof other), cudaErrorInvalidValue);
    FAILS(cudaMemset(host, 0, 4), cudaErrorInvalidValue);
}

CASE(wrong_directions) {
    int host[2] = {1, 2}, *device = allocate<int>(2);
    const cudaError_t refused = BY_VENDOR(cudaErrorInvalidValue, cudaSuccess);
    FAILS(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice), refused);
    FAILS(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost), refused);
    FAILS(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice), refused);
    OK(cudaMemcpy(device + 1, device, 4, cudaMemcpyHostToDevice));
}

CASE(pitched) {
    char rows[3][5] = {"abcd", "efgh", "ijkl"}, back[3][5] = {}, *device;
    size_t pitch;
    OK(cudaMallocPitch((void **)&device, &pitch, 5, 3));
    EQUAL(pitch, 512);
    OK(cudaMemcpy2D(device, pitch, rows, 5, 5, 3, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(device + pitch + 1, pitch, '.', 2, 2));
    OK(cudaMemcpy2D(back, 5, device, pitch, 5, 3, cudaMemcpyDeviceToHost));
    EQUAL(memcmp(back, "abcd\0e..h\0i..l", sizeof back), 0);
    FAILS(cudaMemcpy2D(back, 4, device, pitch, 5, 3, cudaMemcpyDeviceToHost),
          cudaErrorInvalidPitchValue);
    FAILS(cudaMemset2D(device, pitch, 0, 5, 4), cudaErrorInvalidValue);
}

CASE(three_dimensions) {
    cudaPitchedPtr device;
    OK(cudaMalloc3D(&device, make_cudaExtent(4, 3, 2)));
    OK(cudaMemset3D(device, '-', make_cudaExtent(4, 3, 2)));
    char corner[] = "abcdefgh", back[25] = {};
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = make_cudaPitchedPtr(corner, 2, 2, 2);
    in.dstPtr = out.srcPtr = device;
    in.dstPos = make_cudaPos(1, 1, 0);
    in.extent = make_cudaExtent(2, 2, 2);
    in.kind = cudaMemcpyHostToDevice;
    out.dstPtr = make_cudaPitchedPtr(back, 4, 4, 3);
    out.extent = make_cudaExtent(4, 3, 2);
    out.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&in));
    OK(cudaMemcpy3D(&out));
    EQUAL(strcmp(back, "-----ab--cd------ef--gh-"), 0);
}

CASE(managed_and_pinned) {
    int *managed, *pinned, *mapped, *own = (int *)aligned_alloc(4096, 4096);
    OK(cudaMallocManaged(&managed, 4));
    OK(cudaHostAlloc((void **)&pinned, 4, 2));
    OK(cudaHostRegister(own, 4096, 0));
    FAILS(cudaHostRegister(own, 4096, 0), cudaErrorHostMemoryAlreadyRegistered);
    OK(cudaHostGetDevicePointer((void **)&mapped, own, 0));
    *managed = 1, *pinned = 2, *own = 3;
    for (int *number : {managed, pinned, mapped}) append<<<1, 1>>>(number, 9);
    OK(cudaDeviceSynchronize());
    EQUAL(*managed * 10000 + *pinned * 100 + *own, 192939);

    unsigned flags;
    OK(cudaHostGetFlags(&flags, pinned));
    EQUAL(flags, 2);
#ifndef __HIP__
    int *pointers[] = {(int *)&flags, pinned, allocate<int>(2) + 1, managed};
    for (int type = 0; type < 4; type++) {
        cudaPointerAttributes attributes;
        OK(cudaPointerGetAttributes(&attributes, pointers[type]));
        EQUAL(attributes.type, type);
    }
    FAILS(cudaFree(pinned), cudaErrorInvalidValue);
    FAILS(cudaFreeHost(pointers[2] - 1), cudaErrorInvalidValue);
#endif
    OK(cudaHostUnregister(own));
    FAILS(cudaHostUnregister(own), cudaErrorHostMemoryNotRegistered);
    OK(cudaMemcpy(managed, own, 4, cudaMemcpyDefault));
    EQUAL(fetch(managed), 39);
    OK(cudaFreeHost(pinned));
    OK(cudaFree(managed));
}

CASE(stream_ordered_memory) {
    cudaStream_t stream;
    cudaMemPool_t pool;
    unsigned long long threshold = 12345;
    int *number, host = 4;
    OK(cudaStreamCreate(&stream));
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    threshold = 0;
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    EQUAL(threshold, 12345);
    OK(cudaMallocAsync((void **)&number, 4, stream));
    OK(cudaMemcpyAsync(number, &host, 4, cudaMemcpyHostToDevice, stream));
    append<<<1, 1, 0, stream>>>(number, 2);
    OK(cudaMemcpyAsync(&host, number, 4, cudaMemcpyDeviceToHost, stream));
    OK(cudaFreeAsync(number, stream));
    OK(cudaStreamSynchronize(stream));
    EQUAL(host, 42);
}

CASE(symbols) {
    int value = 30, *address;
    size_t size;
    OK(cudaMemcpyToSymbol(table, &value, 4, 8));
    sum_table<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(&value, total, 4));
    EQUAL(value, 137);
    OK(cudaGetSymbolAddress((void **)&address, hidden));
    EQUAL(fetch(address), 8);
    OK(cudaGetSymbolSize(&size, table));
    EQUAL(size, 16);
    FAILS(cudaMemcpyToSymbol(table, &value, 4, 16), cudaErrorInvalidValue);
    FAILS(cudaMemcpyToSymbol(size, &value, 4), cudaErrorInvalidSymbol);
    FAILS(cudaMemcpyToSymbol(total, &value, 4, 0, cudaMemcpyDeviceToHost),
          cudaErrorInvalidMemcpyDirection);

    OK(cudaDeviceReset());
    sum_table<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(&value, total, 4));
    EQUAL(value, 110);
}
