// Rank r of an MPI job copies r + 1 times, and the last rank also clears. With an argument, each
// first works on the CPU for that many milliseconds times r + 1.
// A launch of `copy` is one wave that loads and stores 256 bytes: 2 lines of gfx942 each.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <hip/hip_runtime.h>
#include <mpi.h>

__global__ void copy(const float *in, float *out) {
    out[threadIdx.x] = in[threadIdx.x];
}

__global__ void clear(float *out) {
    out[threadIdx.x] = 0;
}

__attribute__((noinline)) static void churn(long milliseconds) {
    for (clock_t end = clock() + milliseconds * CLOCKS_PER_SEC / 1000; clock() < end;)
        for (volatile int at = 0; at < 100000; at = at + 1) continue;
}

int main(int count, char **words) {
    int rank, ranks, sum;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (count > 1) churn(atol(words[1]) * (rank + 1));
    float *in, *out;
    if (hipMalloc(&in, 256) || hipMalloc(&out, 256)) return 1;
    for (int at = 0; at <= rank; at++) copy<<<1, 64>>>(in, out);
    if (rank == ranks - 1) clear<<<1, 64>>>(out);
    if (hipDeviceSynchronize()) return 1;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (!rank) fprintf(stderr, "the ranks add up to %d\n", sum);
    return MPI_Finalize();
}
