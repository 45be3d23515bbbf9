// Three ways to transpose a matrix. `kernhone memory examples/transpose.cu` shows what is wrong
// with the first two.
#include <cstdio>
#include <vector>

constexpr int TILE = 32, SIDE = 512;

__global__ void transpose_naive(const float *in, float *out) {
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    out[x * SIDE + y] = in[y * SIDE + x];
}

__global__ void transpose_tiled(const float *in, float *out) {
    __shared__ float tile[TILE][TILE];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE, x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[(top + y) * SIDE + left + x];
    __syncthreads();
    out[(left + y) * SIDE + top + x] = tile[x][y];
}

__global__ void transpose_padded(const float *in, float *out) {
    __shared__ float tile[TILE][TILE + 1];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE, x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[(top + y) * SIDE + left + x];
    __syncthreads();
    out[(left + y) * SIDE + top + x] = tile[x][y];
}

int main() {
    std::vector<float> matrix(SIDE * SIDE), result(SIDE * SIDE);
    for (int at = 0; at < SIDE * SIDE; at++) matrix[at] = (float)at;
    size_t bytes = matrix.size() * sizeof(float);
    float *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice);

    for (auto kernel : {transpose_naive, transpose_tiled, transpose_padded}) {
        cudaMemset(out, 0, bytes);
        kernel<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(in, out);
        cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost);
        for (int at = 0; at < SIDE * SIDE; at++) {
            if (result[at] == matrix[at % SIDE * SIDE + at / SIDE]) continue;
            fprintf(stderr, "element %d is wrong\n", at);
            return 1;
        }
    }
    return 0;
}
