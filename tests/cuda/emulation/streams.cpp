// Emulated streams, events and graphs. Work runs as late as it may, so a missing dependency gives a wrong result.
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "machine.hpp"

namespace {

struct Task {
    std::function<void()> work;      ///< empty for a wait
    std::shared_ptr<Task> previous;  ///< in its stream
    std::shared_ptr<Task> awaited;
    bool taken = false;
};

}  // namespace

using namespace dnavit::emulation;
using Work = std::vector<std::function<void()>>;

struct CUstream_st {
    int device;
    std::shared_ptr<Task> last = nullptr;
    std::shared_ptr<Task> last_captured = nullptr;  ///< null unless it is part of the capture
};

struct CUevent_st {
    std::shared_ptr<Task> task;
    int capture = 0;  ///< the number of the capture in which it was recorded; 0 for none
};

struct CUgraph_st {
    Work work;
};

struct CUgraphExec_st {
    Work work;
};

namespace {

struct Streams {
    std::set<cudaStream_t> all;
    cudaStream_t origin = nullptr;  ///< of the capture, if there is one
    cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    int captures = 0;
    bool spoiled = false;
};

Streams& streams() {
    static auto* const instance = new Streams;
    return *instance;
}

int& device_of_thread() {
    thread_local int device = 0;
    return device;
}

cudaError_t spoil_capture(cudaError_t status = cudaErrorStreamCaptureUnsupported) {
    streams().spoiled = true;
    return status;
}

/// The work that `goal` needs and that has not been taken yet. What a stream waits for comes before its own work.
Work take(const std::shared_ptr<Task>& goal) {
    Work work;
    std::vector<std::shared_ptr<Task>> path{goal};
    while (!path.empty()) {
        const std::shared_ptr<Task> task = path.back();
        if (!task || task->taken) {
            path.pop_back();
        } else if (task->awaited || task->previous) {
            path.push_back(std::move(task->awaited ? task->awaited : task->previous));
        } else {
            task->taken = true;
            if (task->work) work.push_back(std::exchange(task->work, nullptr));
        }
    }
    return work;
}

void run(const Work& work) {
    for (const auto& step : work) step();
}

cudaError_t finish(const std::shared_ptr<Task>& goal) {
    if (!goal || goal->taken) return cudaSuccess;
    if (settings().stalled) return cudaErrorNotReady;
    ++counts().waits;
    with_memory_open([&] { run(take(goal)); });
    return cudaSuccess;
}

cudaError_t append(cudaStream_t stream, std::function<void()> work, std::shared_ptr<Task> awaited) {
    if (!streams().all.contains(stream) || stream->device != device_of_thread()) return cudaErrorInvalidResourceHandle;
    if (stream->last_captured && streams().spoiled) return cudaErrorStreamCaptureInvalidated;
    auto& last = stream->last_captured ? stream->last_captured : stream->last;
    last = std::make_shared<Task>(Task{std::move(work), last, std::move(awaited)});
    return cudaSuccess;
}

}  // namespace

cudaError_t dnavit::emulation::enqueue(cudaStream_t stream, std::function<void()> work) {
    return append(stream, std::move(work), nullptr);
}

cudaError_t dnavit::emulation::finish_all_streams() {
    if (streams().origin) return spoil_capture();
    for (cudaStream_t stream : streams().all) cudaStreamSynchronize(stream);
    return cudaSuccess;
}

bool dnavit::emulation::capture_forbids_unsafe_calls() {
    const bool forbids = streams().origin != nullptr && streams().mode != cudaStreamCaptureModeRelaxed;
    if (forbids) spoil_capture();
    return forbids;
}

const char* cudaGetErrorString(cudaError_t status) {
    return status >= cudaErrorStreamCaptureUnsupported ? "against the rules of stream capture" : "an invalid call";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaSetDevice(int device) {
    device_of_thread() = device;
    return device == 0 || device == 1 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
    *stream = *streams().all.insert(new CUstream_st{device_of_thread()}).first;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    streams().all.erase(stream);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return stream->last_captured ? spoil_capture() : finish(stream->last);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (stream->last_captured) return spoil_capture();
    expect(finish(stream->last) == cudaSuccess, "the host must not block on work that may never end");
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    if (event->capture == 0 && stream->last_captured) return spoil_capture(cudaErrorStreamCaptureIsolation);
    if (event->capture != 0) {
        if (!streams().origin || event->capture != streams().captures) return cudaErrorCapturedEvent;
        if (!stream->last_captured) stream->last_captured = std::make_shared<Task>();
    }
    return append(stream, nullptr, event->task);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
    *event = new CUevent_st;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    *event = stream->last_captured ? CUevent_st{stream->last_captured, streams().captures} : CUevent_st{stream->last};
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return event->capture != 0 ? spoil_capture(cudaErrorCapturedEvent) : finish(event->task);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    Streams& all = streams();
    if (all.origin) return cudaErrorIllegalState;
    all.origin = stream;
    all.mode = mode;
    all.spoiled = false;
    ++all.captures;
    stream->last_captured = std::make_shared<Task>();
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
    *graph = nullptr;
    if (stream != streams().origin) return cudaErrorIllegalState;
    streams().origin = nullptr;
    Work work = take(stream->last_captured);
    cudaError_t status = streams().spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
    for (cudaStream_t other : streams().all) {
        const auto last = std::exchange(other->last_captured, nullptr);
        if (last && !last->taken) status = cudaErrorStreamCaptureUnjoined;
    }
    if (status == cudaSuccess) *graph = new CUgraph_st{std::move(work)};
    return status;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long /*flags*/) {
    *ready = new CUgraphExec_st{graph->work};
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
    delete ready;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    if (stream->last_captured) return spoil_capture();
    ++counts().graphs;
    return enqueue(stream, [work = ready->work] { run(work); });
}
