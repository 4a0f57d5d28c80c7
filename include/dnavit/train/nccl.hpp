// Sums over the GPUs of several ranks, by NCCL.
#pragma once

#include <chrono>
#include <cstring>
#include <exception>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include <nccl.h>

#include <dnavit/backend/cuda.hpp>
#include <dnavit/train/communicator.hpp>
#include <dnavit/train/mpi.hpp>

namespace dnavit {

/// The Communicator for Cuda; a process has one at a time. Sums run on a stream of their own, beside the backward pass,
/// and a Replay can record them; it must then be destroyed before the communicator, which NCCL makes wait for it.
class NcclCommunicator {
public:
    /// Collective. Opens the GPU whose number is the local rank. Once it exists, a wait for the GPU throws if NCCL has
    /// lost a peer, or after `patience`, which must cover rank 0's validations and checkpoints.
    explicit NcclCommunicator(const MpiSession& ranks,
                              std::chrono::duration<double> patience = std::chrono::minutes(30))
        : rank_(ranks.rank()), size_(ranks.size()), patience_(patience) {
        Cuda::open(ranks.local_rank());
        if (size_ == 1) return;
        nccl_ = std::make_unique<Functions>();
        ncclUniqueId id{};
        if (rank_ == 0) expect(nccl_->make_id(&id), "start");
        std::memcpy(id.internal, ranks.broadcast({id.internal, sizeof id.internal}).data(), sizeof id.internal);

        const cuda::Session session;
        stream_ = cuda::make_stream();
        event_ = cuda::make_event();
        expect(nccl_->join(&group_, size_, id, rank_), "join the other ranks, each of which needs a GPU of its own");
        session->set_watchdog([this](std::chrono::duration<double> waited) { watch(waited); });
    }

    NcclCommunicator(const NcclCommunicator&) = delete;
    NcclCommunicator& operator=(const NcclCommunicator&) = delete;

    /// Collective, unless NCCL has failed or an exception is under way: the peers may then never come.
    ~NcclCommunicator() {  // NOLINT(bugprone-exception-escape): only opening the GPU throws, and it is open
        if (!group_) return;
        const bool unwinding = std::uncaught_exceptions() > 0;
        try {
            if (!failed_ && !unwinding) Cuda::synchronise();
        } catch (...) {
            failed_ = true;
        }
        cuda::Session::remove_watchdog();
        if (failed_ || unwinding) {
            leave_in_haste();
        } else {
            nccl_->destroy(group_);
        }
    }

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }

    void start_sum(const Array<Cuda>& values) {
        if (size_ == 1) return;
        if (!values.is_dense()) throw ShapeError("start_sum: the array {} is not dense", values.shape().text());
        const cuda::Session session;
        order(session->stream(), stream_.get());
        under_way_.push_back(values.storage());
        expect(nccl_->all_reduce(values.data(), values.data(), values.elements(), ncclFloat32, ncclSum, group_,
                                 stream_.get()),
               "start a sum");
    }

    void finish_sums() {
        if (under_way_.empty()) return;
        const cuda::Session session;
        order(stream_.get(), session->stream());
        under_way_.clear();
    }

private:
    struct Functions {
        cuda::LazyLibrary library{fmt::format("libnccl.so.{}", NCCL_MAJOR)};
        DNAVIT_LAZY_FUNCTION(error_text, ncclGetErrorString);
        DNAVIT_LAZY_FUNCTION(last_error, ncclGetLastError);
        DNAVIT_LAZY_FUNCTION(make_id, ncclGetUniqueId);
        DNAVIT_LAZY_FUNCTION(join, ncclCommInitRank);
        DNAVIT_LAZY_FUNCTION(state, ncclCommGetAsyncError);
        DNAVIT_LAZY_FUNCTION(all_reduce, ncclAllReduce);
        DNAVIT_LAZY_FUNCTION(destroy, ncclCommDestroy);
        DNAVIT_LAZY_FUNCTION(abort, ncclCommAbort);
    };

    /// What `later` gets from now on runs after all that `earlier` has got. A wait keeps the event's state at the time
    /// of the call, so one event serves every wait.
    void order(cudaStream_t earlier, cudaStream_t later) const {
        cuda::check(cudaEventRecord(event_.get(), earlier), "record an event");
        cuda::check(cudaStreamWaitEvent(later, event_.get(), 0), "order two streams");
    }

    /// Even ncclCommAbort can wait for the other ranks of this machine, and would hold back the exception that ends the
    /// job. A sound communicator is not aborted, because a slower peer may still need this rank's part of the last sum.
    void leave_in_haste() const {
        std::packaged_task<ncclResult_t(ncclComm_t)> leave(failed_ ? nccl_->abort : nccl_->destroy);
        const std::future<ncclResult_t> left = leave.get_future();
        std::thread(std::move(leave), group_).detach();
        left.wait_for(std::chrono::seconds(5));
    }

    void watch(std::chrono::duration<double> waited) {
        ncclResult_t state = ncclSuccess;
        expect(nccl_->state(group_, &state), "check on the other ranks");
        expect(state, "reach another rank");
        if (waited < patience_) return;
        failed_ = true;
        throw Error("NCCL: the other ranks have not answered for {:.0f} s; one may have died", waited.count());
    }

    void expect(ncclResult_t result, std::string_view action) {
        if (result == ncclSuccess) return;
        failed_ = true;
        throw Error("NCCL: cannot {}: {}. {}", action, nccl_->error_text(result), nccl_->last_error(nullptr));
    }

    int rank_;
    int size_;
    std::chrono::duration<double> patience_;
    std::unique_ptr<Functions> nccl_;
    cuda::Owned<cudaStream_t> stream_;
    cuda::Owned<cudaEvent_t> event_;
    ncclComm_t group_ = nullptr;
    std::vector<std::shared_ptr<float>> under_way_;  ///< kept from the pool, which knows only the main stream's order
    bool failed_ = false;
};

static_assert(Communicator<NcclCommunicator, Cuda>);

}  // namespace dnavit
