// The processes, or ranks, that mpirun or srun starts together. Without DNAVIT_MPI there can be only one.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <mutex>
#include <queue>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <vector>

#include <unistd.h>

#include <dnavit/core/parallel.hpp>
#include <dnavit/io/message.hpp>
#include <dnavit/tensor/array.hpp>
#include <dnavit/train/cores.hpp>
#include <dnavit/train/mpi_calls.hpp>

namespace dnavit {

/// This process's part in a job. MPI starts only if a launcher has started several processes; otherwise the session is
/// rank 0 of 1, and costs nothing. Every rank makes the same collective calls in the same order, one at a time.
class MpiSession {
public:
    MpiSession() {
        const int launched = launched_ranks();
        if (launched <= 1) return;
        std::tie(job_, node_) = detail::mpi::start();
        if (size() != launched) {
            throw Error(
                "{} processes were started, but MPI has joined {}: use the mpirun of the MPI library that this "
                "program was built with, or srun --mpi=pmix",
                launched, size());
        }
    }

    MpiSession(const MpiSession&) = delete;
    MpiSession& operator=(const MpiSession&) = delete;

    /// Waits for the other ranks. If an exception has bypassed `run`, they may never come, so it ends the job instead.
    ~MpiSession() {
        if (size() == 1) return;
        if (std::uncaught_exceptions() > 0 && !interrupted_) detail::mpi::abort_job();
        detail::mpi::meet();
        detail::mpi::finish();
    }

    [[nodiscard]] int rank() const { return job_.rank; }
    [[nodiscard]] int size() const { return job_.size; }

    /// The same, among the ranks on this machine. The local rank picks a GPU.
    [[nodiscard]] int local_rank() const { return node_.rank; }
    [[nodiscard]] int local_size() const { return node_.size; }

    /// Calls `work()`. Among several ranks, an exception is printed after `program` and ends the whole job, which would
    /// otherwise wait for this rank for ever. Interrupted passes through: all ranks must throw it together.
    void run(std::string_view program, const std::function<void()>& work) {
        try {
            work();
        } catch (const Interrupted&) {
            interrupted_ = true;
            throw;
        } catch (const std::exception& error) {
            if (size() == 1) throw;
            // Most faults strike all ranks at once. Rank 0 goes first, and then the others have nothing to add.
            if (rank() > 0) std::this_thread::sleep_for(std::chrono::seconds(1));
            print_message(fmt::format("{}: rank {}: {}\n", program, rank(), error.what()));
            detail::mpi::abort_job();
        }
    }

    /// Sets this rank's threads to its share of the machine's cores, unless OMP_NUM_THREADS says otherwise. Open MPI
    /// by default binds each of one or two ranks to a single core; that binding is lifted. Collective.
    void share_cores() const {
        const detail::Cores launchers = detail::allowed_cores(::getppid());
        if (detail::bound_by_default() && detail::allowed_cores(0).count() < launchers.count() / local_size()) {
            detail::allow_cores(launchers);
        } else if (size() == 1) {
            return;
        }
        const detail::Cores own = detail::allowed_cores(0);
        const std::string place = detail::host_name() + '\n' + own.to_string();
        const int sharing = count_equal(place);
        if (std::getenv("OMP_NUM_THREADS") == nullptr)
            set_threads(std::max(static_cast<int>(own.count()) / sharing, 1));
    }

    /// Rank 0's bytes, on every rank. Collective, and meant for small messages.
    [[nodiscard]] std::string broadcast(std::string_view bytes) const {
        if (rank() > 0) return detail::mpi::receive(0);
        for (int other = 1; other < size(); ++other) detail::mpi::send(bytes, other);
        return std::string(bytes);
    }

    /// On rank 0, every rank's bytes in order; elsewhere nothing. Collective.
    [[nodiscard]] std::vector<std::string> gather(std::string_view bytes) const {
        if (rank() > 0) {
            detail::mpi::send(bytes, 0);
            return {};
        }
        std::vector<std::string> all{std::string(bytes)};
        for (int other = 1; other < size(); ++other) all.push_back(detail::mpi::receive(other));
        return all;
    }

    /// Replaces counts by their sums over all ranks. Collective.
    void sum(std::span<Index> counts) const {
        if (size() > 1) detail::mpi::sum(counts);
    }

private:
    /// What Open MPI's mpirun, MPICH's, or srun says that it has started.
    static int launched_ranks() {
        for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
            if (const char* value = std::getenv(name)) return static_cast<int>(std::strtol(value, nullptr, 10));
        }
        return 1;
    }

    /// How many ranks give the same bytes as this one.
    [[nodiscard]] int count_equal(std::string_view bytes) const {
        const std::vector<std::string> all = gather(bytes);
        if (rank() > 0) return std::stoi(detail::mpi::receive(0));
        for (int other = 1; other < size(); ++other) {
            detail::mpi::send(std::to_string(std::ranges::count(all, all[other])), other);
        }
        return static_cast<int>(std::ranges::count(all, bytes));
    }

    detail::mpi::Place job_;
    detail::mpi::Place node_;
    bool interrupted_ = false;
};

/// The Communicator for backends in host memory. MPI moves data only inside its own calls, so a thread of this class
/// makes them while backward goes on. Between `start_sum` and `finish_sums`, the session's collectives are off limits.
class MpiCommunicator {
public:
    /// Within one machine a sum is only copying, which would take the cores from backward; it then waits for
    /// `finish_sums`. Between machines it overlaps.
    explicit MpiCommunicator(const MpiSession& session)
        : MpiCommunicator(session, session.local_size() < session.size()) {}

    MpiCommunicator(const MpiSession& session, bool overlap) : session_(&session) {
        if (size() > 1 && overlap) worker_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
    }

    [[nodiscard]] int rank() const { return session_->rank(); }
    [[nodiscard]] int size() const { return session_->size(); }

    template <Backend B>
        requires B::host_memory
    void start_sum(const Array<B>& values) {
        if (size() == 1) return;
        if (!values.is_dense()) throw ShapeError("start_sum: the array {} is not dense", values.shape().text());
        const std::scoped_lock lock(mutex_);
        sums_.emplace(
            [alive = values.storage(), all = std::span(values.data(), values.elements())] { detail::mpi::sum(all); });
        changed_.notify_all();
    }

    void finish_sums() {
        std::unique_lock lock(mutex_);
        if (!worker_.joinable() && !sums_.empty()) {
            detail::mpi::meet();
            for (; !sums_.empty(); sums_.pop()) sums_.front()();
        }
        changed_.wait(lock, [&] { return sums_.empty(); });
    }

private:
    void serve(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (changed_.wait(lock, stop, [&] { return !sums_.empty(); })) {
            const auto& sum = sums_.front();
            lock.unlock();
            if (!detail::mpi::meet(stop)) return;
            sum();
            lock.lock();
            sums_.pop();
            changed_.notify_all();
        }
    }

    const MpiSession* session_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::queue<std::function<void()>> sums_;  ///< the first is under way
    std::jthread worker_;                     ///< last, so that it stops before the rest dies
};

}  // namespace dnavit
