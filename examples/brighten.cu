// Brightens an image, slowly. docs/tutorial.md finds out why, and mends it.
#include <cstdio>
#include <vector>

constexpr int WIDTH = 256, HEIGHT = 128;

__global__ void brighten(const float *in, float *out, float gain) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int y = thread % HEIGHT, x = thread / HEIGHT;
    out[y * WIDTH + x] = gain * in[y * WIDTH + x] + (float)y / HEIGHT;
}

int main() {
    std::vector<float> image(WIDTH * HEIGHT);
    for (size_t at = 0; at < image.size(); at++) image[at] = (float)(at % 251) / 251;
    size_t bytes = image.size() * sizeof(float);
    float *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, image.data(), bytes, cudaMemcpyHostToDevice);
    brighten<<<WIDTH * HEIGHT / 256, 256>>>(in, out, 1.5f);
    cudaMemcpy(image.data(), out, bytes, cudaMemcpyDeviceToHost);
    printf("the last pixel is %.3f\n", image.back());
}
