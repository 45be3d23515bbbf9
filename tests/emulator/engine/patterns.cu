// Usage: patterns FILE. The file has an index for each thread and round, or -1 for a lane that sits
// the round out. Each element type is moved at those indices, and the results are checked here.
#include <cuda_runtime.h>
#include <stdio.h>

#include <vector>

enum { ELEMENTS = 2048, THREADS = 128, ROUNDS = 6 };

template <class T> __global__ void move(const int *indices, const T *table, T *loaded, T *stored) {
    __shared__ T staged[ELEMENTS];
    for (int at = threadIdx.x; at < ELEMENTS; at += THREADS) staged[at] = table[at];
    __syncthreads();
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        int group = blockIdx.x * ROUNDS + round, index = indices[group * THREADS + threadIdx.x];
        if (index < 0) continue;
        T value = table[index];                   // global load
        value += staged[index];                   // shared load
        stored[group * ELEMENTS + index] = value; // global store
        loaded[group * THREADS + threadIdx.x] = value;
    }
}

template <class T> T *managed(size_t count) {
    T *memory = nullptr;
    if (cudaMallocManaged(&memory, count * sizeof(T)) != cudaSuccess) exit(1);
    for (size_t at = 0; at < count; at++) memory[at] = 0;
    return memory;
}

template <class T> bool moves_right(const int *indices, size_t count) {
    T *table = managed<T>(ELEMENTS), *loaded = managed<T>(count);
    T *stored = managed<T>(count / THREADS * ELEMENTS);
    for (int at = 0; at < ELEMENTS; at++) table[at] = (T)(at * 37LL + 1);
    move<<<count / THREADS / ROUNDS, THREADS>>>(indices, table, loaded, stored);
    bool right = cudaDeviceSynchronize() == cudaSuccess;
    std::vector<T> expected(count / THREADS * ELEMENTS);
    for (size_t at = 0; at < count; at++) {
        T value = indices[at] < 0 ? 0 : (T)(2 * table[indices[at]]);
        if (indices[at] >= 0) expected[at / THREADS * ELEMENTS + indices[at]] = value;
        right &= loaded[at] == value;
    }
    return right && expected == std::vector<T>(stored, stored + expected.size());
}

int main(int, char **words) {
    std::vector<int> read;
    FILE *file = fopen(words[1], "r");
    for (int index; file && fscanf(file, "%d", &index) == 1;) read.push_back(index);
    if (file) fclose(file);
    int *indices = managed<int>(read.size());
    for (size_t at = 0; at < read.size(); at++) indices[at] = read[at];
    return !(moves_right<unsigned char>(indices, read.size()) &&
             moves_right<unsigned>(indices, read.size()) &&
             moves_right<unsigned long long>(indices, read.size()));
}
