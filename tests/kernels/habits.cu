// The ways in which programs launch kernels and end. Usage: habits HABIT [COUNT]
// One launch of `spread` makes 4 loads of 4 * stride sectors each, and 4 stores of 4 sectors.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void spread(const float *in, float *out, int stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i * stride];
}

__global__ void clear(float *out) {
    out[threadIdx.x] = 0;
}

__global__ void meet(volatile int *own, volatile int *other) {
    *own = 1;
    while (!*other) continue;
}

constexpr int POOL_PAGES = 16384; // the collector's; a launch of `spread` takes one

static float *in, *out;

static void launch(int stride, cudaStream_t stream = 0) {
    spread<<<2, 64, 0, stream>>>(in, out, stride);
}

static long resident_kib() {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1) exit(9);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static void many(int count) {
    long before = 0;
    for (int at = 0; at < count; at++) {
        launch(1 + at % 2);
        if (at == count / 5) before = resident_kib();
    }
    printf("grew by %ld KiB\n", resident_kib() - before);
}

static void graph(int count) {
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch(2, stream);
    clear<<<1, 32, 0, stream>>>(out);
    launch(4, stream);
    if (cudaStreamEndCapture(stream, &captured) || cudaGraphInstantiate(&ready, captured, 0))
        exit(8);
    for (int at = 0; at < count; at++) cudaGraphLaunch(ready, stream);
    cudaStreamSynchronize(stream);
}

// Many nodes on two branches, each with a stride of its own.
static void wide_graph(int count) {
    cudaStream_t streams[2];
    cudaEvent_t event;
    cudaGraph_t captured;
    cudaGraphExec_t ready;
    cudaEventCreate(&event);
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    cudaEventRecord(event, streams[0]);
    cudaStreamWaitEvent(streams[1], event);
    for (int at = 0; at < count; at++) launch(1 + at % 8, streams[at % 2]);
    cudaEventRecord(event, streams[1]);
    cudaStreamWaitEvent(streams[0], event);
    if (cudaStreamEndCapture(streams[0], &captured) || cudaGraphInstantiate(&ready, captured, 0))
        exit(8);
    for (int at = 0; at < 3; at++) cudaGraphLaunch(ready, streams[at % 2]);
}

static void threads(int count) {
    std::vector<std::thread> workers;
    for (int stride = 1; stride <= 4; stride++)
        workers.emplace_back([=] {
            cudaStream_t stream = cudaStreamPerThread;
            if (stride % 2) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
            for (int at = 0; at < count; at++) {
                launch(stride, stream);
                if (at % 7 == stride) cudaStreamSynchronize(stream);
            }
            if (stride == 3) cudaStreamDestroy(stream);
        });
    for (std::thread &worker : workers) worker.join();
}

// Threads end, and streams with them, while another thread does something over and over.
static void brief_threads(int rounds, void (*meanwhile)()) {
    std::atomic<bool> goes_on(meanwhile != nullptr);
    std::thread other([&] {
        while (goes_on) meanwhile();
    });
    for (int round = 0; round < rounds; round++) threads(20);
    goes_on = false;
    other.join();
}

// Repeated with no wait, it fills the collector's pool.
static void clear_on_own_stream() {
    clear<<<1, 32, 0, cudaStreamPerThread>>>(out + 4096);
}

// One thread fills the collector's pool from a stream, which it destroys as others ask for room.
static void hoard(int rounds) {
    for (int round = 0; round < rounds; round++) {
        cudaStream_t stream;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        for (int at = 0; at < POOL_PAGES; at++) launch(1, stream);
        std::thread others[4];
        for (std::thread &other : others) other = std::thread(launch, 2, cudaStreamPerThread);
        usleep(round % 8 * 250);
        cudaStreamDestroy(stream);
        for (std::thread &other : others) other.join();
        cudaDeviceSynchronize();
    }
}

static void meeting() {
    int *flags = (int *)out;
    cudaStream_t first, second;
    cudaMemset(flags, 0, 8);
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    meet<<<1, 1, 0, first>>>(flags, flags + 1);
    meet<<<1, 1, 0, second>>>(flags + 1, flags);
}

static void marked() {
    launch(1);
    nvtxRangePushA("outer");
    launch(2);
    cudaProfilerStart();
    nvtxRangePushA("inner");
    launch(3);
    nvtxRangePop();
    launch(4);
    nvtxRangePop();
    cudaProfilerStop();
    launch(5);
}

// As a data loader's: they are forked while another thread launches, and leave through exit().
static void workers(int count) {
    std::thread launcher([=] {
        for (int at = 0; at < 100 * count; at++) launch(1);
    });
    for (int at = 0; at < count; at++) {
        int status = 0;
        pid_t worker = fork();
        if (!worker) exit(0);
        if (waitpid(worker, &status, 0) != worker || status) _exit(6);
    }
    launcher.join();
}

static int finish_after_interrupt() {
    static volatile sig_atomic_t is_interrupted;
    signal(SIGINT, [](int) { is_interrupted = 1; });
    launch(1);
    puts("waiting");
    fflush(stdout);
    while (!is_interrupted) usleep(1000);
    launch(2);
    cudaDeviceSynchronize();
    puts("saved");
    return 3;
}

static void copy_back() {
    float value;
    cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost);
}

static void wait_for_event() {
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event);
    cudaEventSynchronize(event);
}

int main(int argc, char **argv) {
    auto is = [=](const char *habit) { return argc > 1 && strcmp(argv[1], habit) == 0; };
    int count = argc > 2 ? atoi(argv[2]) : 1;
    cudaMalloc(&in, 1 << 16);
    cudaMalloc(&out, 1 << 16);
    if (is("nothing")) return 0;
    if (is("many")) many(count);
    if (is("graph")) graph(count);
    if (is("wide-graph")) wide_graph(count);
    if (is("threads")) threads(count);
    if (is("brief-threads")) brief_threads(count, nullptr);
    if (is("waited-threads")) brief_threads(count, [] { cudaDeviceSynchronize(); });
    if (is("crowded-threads")) brief_threads(count, clear_on_own_stream);
    if (is("hoard")) hoard(count);
    if (is("meeting")) meeting();
    if (is("marked")) marked();
    if (is("workers")) workers(count);
    if (is("handler")) return finish_after_interrupt();
    if (is("strides"))
        for (int stride = 1; stride <= count; stride++) {
            launch(stride);
            clear<<<1, 32>>>(out);
        }
    if (is("exit") || is("crash") || is("copy-crash") || is("event-crash") || is("hang") ||
        is("reset") || is("fork") || is("fault"))
        launch(2);
    if (is("exit")) return count;
    if (is("copy-crash")) copy_back();
    if (is("event-crash")) wait_for_event();
    if (is("copy-crash") || is("event-crash")) raise(SIGSEGV);
    if (is("reset")) {
        cudaDeviceReset();
        cudaMalloc(&out, 1 << 16);
        clear<<<1, 32>>>(out);
    }
    if (is("fork")) {
        if (fork() == 0) _exit(0);
        wait(nullptr);
        launch(2);
    }
    if (cudaDeviceSynchronize() != cudaSuccess) return 7;
    if (is("crash")) raise(SIGSEGV);
    if (is("hang")) {
        puts("hanging");
        fflush(stdout);
        pause();
    }
    if (is("fault")) clear<<<1, 32>>>(nullptr);
    return cudaDeviceSynchronize() != cudaSuccess ? 7 : 0;
}
