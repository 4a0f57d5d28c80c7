// The training loop in one process.
#include <atomic>
#include <limits>

#include <dnavit/backend/cpu.hpp>
#include <dnavit/train/train.hpp>

#include "support/catch.hpp"
#include "support/numbers.hpp"
#include "support/scratch.hpp"
#include "support/threads.hpp"
#include "support/toy_task.hpp"

namespace dnavit::test {
namespace {

using Toy = ToyTask<Cpu>;

std::vector<double> trained(const RunOptions& options, int threads = 2, Toy task = {}) {
    const ThreadScope scope(threads);
    train<Cpu>(task, toy_plan(), options);
    return all_weights(task.network);
}

/// Leaves the checkpoint of `options` at step 5.
void interrupt_run(Toy task, RunOptions options, const TrainPlan& plan = toy_plan()) {
    std::atomic<bool> stop = false;
    options.interrupt = &stop;
    options.report = [&](const TrainProgress& progress) { stop = progress.step == 5; };
    REQUIRE_THROWS_MATCHES(train<Cpu>(task, plan, options), Interrupted,
                           Catch::Matchers::Message("training stopped after step 5 of 12"));
}

TEST_CASE("the loop learns a toy task, and reports every step") {
    Toy task;
    TrainPlan plan = toy_plan(150);
    plan.validate_every = 60;
    std::vector<TrainProgress> reports;
    train<Cpu>(task, plan, {.report = [&](const TrainProgress& progress) { reports.push_back(progress); }});

    REQUIRE(reports.size() == 150);
    for (Index step = 1; step <= 150; ++step) {
        const TrainProgress& report = reports[step - 1];
        CHECK(report.step == step);
        CHECK(report.rate == plan.schedule(step - 1));
        CHECK(report.validation.empty() == (step != 60 && step != 120 && step != 150));
    }
    CHECK(reports.front().loss > 1);
    CHECK(reports.back().validation.at(0).second < 0.15);
    CHECK(reports.back().validation.at(1) == Scores::value_type("taped", 0));
    CHECK(reports.back().seconds_left == 0);
}

TEST_CASE("no steps leave the initialised model") {
    Toy task;
    train<Cpu>(task, toy_plan(0), {.seed = 7});
    ToyModel<Cpu> fresh;
    initialise(fresh, 7);
    CHECK(all_weights(task.network) == all_weights(fresh));
}

TEST_CASE("every example is drawn once") {
    std::vector<int> draws(12 * 22);
    trained({.max_tile = 5}, 2,
            {.on_draw = [&](const Example& example, auto /*point*/) { ++draws.at(example.number); }});
    CHECK(std::ranges::count(draws, 1) == std::ssize(draws));
}

TEST_CASE("equal tiles give the same bits on any number of threads") {
    const RunOptions options{.precision = GENERATE(Precision::f32, Precision::bf16), .max_tile = 4};  // 6 tiles
    const auto one = trained(options, 1);
    CHECK(trained(options, 2) == one);
    CHECK(trained(options, 3) == one);
    CHECK(trained({.seed = 1, .precision = options.precision, .max_tile = 4}) != one);
}

TEST_CASE("any tile size gives the same weights to rounding") {
    const auto whole = trained({.precision = Precision::f32}, 1);
    for (const Index max_tile : {1, 3, 7, 21, 100}) {
        CAPTURE(max_tile);
        CHECK(relative_error(trained({.precision = Precision::f32, .max_tile = max_tile}), whole) < 1e-5);
    }
}

TEST_CASE("the loop's steps are those of a plain loop, for parameters used twice or never") {
    Toy task;
    task.network.drop.rate = 0;
    const auto looped = trained({.precision = Precision::f32, .max_tile = 4}, 2, task);

    const TrainPlan plan = toy_plan();
    initialise(task.network, 0);
    AdamW<Cpu> optimizer(task.network, plan.optimizer);
    for (Index step = 0; step < plan.steps; ++step) {
        std::vector<Example> examples;
        for (Index place = 0; place < plan.batch_size; ++place) {
            examples.push_back({step, 0, Random(0).fork(step).fork(place)});
            examples.back().random.bits();  // the loop's dropout key
        }
        const auto [points, labels] = task.inputs(examples);
        task.loss({Array<Cpu>::from(points.values, points.shape), Indices<Cpu>::from(labels.values)}).backward();
        optimizer.step(plan.schedule(step));
    }
    CHECK(relative_error(looped, all_weights(task.network)) < 1e-5);
    CHECK(task.network.unused.bias.to_vector() == std::vector<float>(3, 0));
}

TEST_CASE("parameters outside the model get no gradient") {
    Linear<Cpu> outside(4, 4);
    initialise(outside, 1);
    if (GENERATE(false, true)) AdamW<Cpu> numbers_them(outside);
    const Toy task{
        .on_logits = [&](const Tensor<Cpu>& logits) { return outside(logits) + slice<Cpu>(outside.bias, 0, 0, 1); }};
    const auto weights = trained({.max_tile = 2}, 2, task);
    CHECK(outside.weight.grad().to_vector() == std::vector<float>(16, 0));
    outside.weight.freeze();
    outside.bias.freeze();
    CHECK(trained({.max_tile = 2}, 2, task) == weights);
}

TEST_CASE("an interrupted and resumed run equals an uninterrupted one") {
    const ThreadScope threads(2);
    const ScratchFolder folder;
    const bool tied = GENERATE(false, true);
    const auto make_task = [&] {
        Toy task{.network = ToyModel<Cpu>(4)};
        if (tied) {
            initialise(task.network, 0);
            task.network.head.weight = task.network.twice.weight;
        }
        return task;
    };
    const RunOptions options{.checkpoint = folder.path() / "run", .resume = true};
    interrupt_run(make_task(), options);

    Toy resumed = make_task();
    Index draws = 0;
    resumed.on_draw = [&](const Example& example, auto /*point*/) { draws += example.number % 22 == 0 ? 1 : 0; };
    train<Cpu>(resumed, toy_plan(), options);
    CHECK(draws == 7);
    CHECK(resumed.notes["steps seen"] == 12);
    CHECK(all_weights(resumed.network) == trained({}, 2, make_task()));
}

TEST_CASE("another run's checkpoint is refused") {
    const ScratchFolder folder;
    RunOptions options{.checkpoint = folder.path() / "run", .resume = true};
    TrainPlan plan = toy_plan();
    plan.settings = {{"input", "caf\xe9.fna"}};
    options.identity = {{"start", "a"}};
    interrupt_run({}, options, plan);
    const std::string before = read_file(options.checkpoint);

    Toy task;
    const auto refused = [&](const std::string& cause) {
        CHECK_THROWS_WITH(train<Cpu>(task, plan, options),
                          StartsWith(options.checkpoint.string()) && ContainsSubstring(cause));
        CHECK(read_file(options.checkpoint) == before);
    };
    SECTION("but not its own, whatever bytes its settings hold") { CHECK_NOTHROW(train<Cpu>(task, plan, options)); }
    SECTION("identity") {
        options.identity = {{"start", "b"}, {"not recorded", "c"}};
        refused(R"(another run: its start is "a", not "b")");
    }
    SECTION("seed") {
        options.seed = 3;
        refused("another run: its seed is 0, not 3");
    }
    SECTION("batch size") {
        plan.batch_size = 8;
        refused("its batch size is 22, not 8");
    }
    SECTION("a setting that only the checkpoint has") {
        plan.settings.clear();
        refused("its input is");
    }
    SECTION("model") {
        task.network = ToyModel<Cpu>(8);
        refused("tensor 'first.weight': its shape is [32, 2], but the model needs [8, 2]");
    }
}

TEST_CASE("a damaged checkpoint is refused") {
    const ScratchFolder folder;
    const RunOptions options{.checkpoint = folder.path() / "run", .resume = true};
    interrupt_run({}, options);
    std::string bytes = read_file(options.checkpoint);
    bytes[bytes.size() - 100] ^= 1;
    folder.write("run", bytes);
    CHECK_THROWS_WITH(trained(options), ContainsSubstring("damaged"));
    folder.write("run", bytes.substr(0, bytes.size() / 2));
    CHECK_THROWS_WITH(trained(options), ContainsSubstring("truncated"));
}

TEST_CASE("a run that cannot work is refused before its first step") {
    const ScratchFolder folder;
    Toy task;
    CHECK_THROWS_WITH(train<Cpu>(task, toy_plan(), {.checkpoint = folder.path() / "missing" / "run"}),
                      ContainsSubstring("cannot write"));
    CHECK_THROWS_WITH(train<Cpu>(task, {.steps = 1, .batch_size = 0}), StartsWith("a batch of 0 is too small"));
    CHECK(task.notes["steps seen"] == 0);
}

TEST_CASE("a NaN stops the run and keeps the last good checkpoint") {
    const ScratchFolder folder;
    const RunOptions options{.checkpoint = folder.path() / "run", .checkpoint_seconds = 0, .resume = true};
    const Toy poisoned{.on_draw = [](const Example& example, std::span<float> point) {
        if (example.number == (7 * 22) + 3) point[0] = std::numeric_limits<float>::quiet_NaN();
    }};
    CHECK_THROWS_WITH(trained(options, 2, poisoned), StartsWith("training diverged at step 8"));
    CHECK(ModelFile(options.checkpoint, "checkpoint").read("step", std::identity()) == 7);
    CHECK(trained(options) == trained({}));
}

TEST_CASE("an exception in one tile ends the run") {
    const int failing = GENERATE(0, 1, 4, 5, 8);
    const bool in_backward = GENERATE(false, true);
    std::atomic<int> calls = 0;
    const Toy task{.on_logits = [&](const Tensor<Cpu>& logits) {
        const auto fail = [](const auto&... /*gradients*/) { throw Error("a bad tile"); };
        if (calls++ != failing) return logits;
        if (!in_backward) fail();
        return record(logits.values(), fail, logits);
    }};
    CHECK_THROWS_WITH(trained({.max_tile = 4}, 3, task), "a bad tile");
}

TEST_CASE("a steady-state step asks the system for no tensor memory") {
    std::vector<std::size_t> misses;
    Toy task;
    const ThreadScope one(1);
    cpu::HostPool::of_this_thread().trim();
    const auto count = [&](const TrainProgress& /*progress*/) {
        misses.push_back(cpu::HostPool::of_this_thread().misses());
    };
    count({});
    train<Cpu>(task, toy_plan(), {.max_tile = 5, .report = count});
    CHECK(misses[1] > misses[0]);
    CHECK(misses[11] == misses[2]);  // step 12 validates
}

TEST_CASE("packed weights follow updates and a resume") {
    const ScratchFolder folder;
    const RunOptions options{.checkpoint = folder.path() / "run", .resume = true};
    const auto points = random_tensor<Cpu>({11, 2}, 1);
    const ThreadScope threads(1);
    const ModeScope mode({.recording = false, .precision = GENERATE(Precision::f32, Precision::bf16, Precision::int8)});
    Toy task;
    initialise(task.network, 5);
    const auto before = task.network(points).to_vector();
    interrupt_run({}, options);
    train<Cpu>(task, toy_plan(), options);
    CHECK(all_weights(task.network) == trained({}, 1));

    ToyModel<Cpu> repacked = task.network;
    for_each_parameter(repacked, [](const auto& /*name*/, auto& parameter) { parameter.assign(parameter.values()); });
    CHECK(task.network(points).to_vector() == repacked(points).to_vector());
    CHECK(task.network(points).to_vector() != before);
}

TEST_CASE("gradient buckets leave while backward still runs, and cover every gradient") {
    std::vector<std::pair<Index, Index>> sent;
    constexpr Index large = Index{1} << 19;
    const std::vector<Index> offsets{0, 64, 64 + large, 128 + large, 128 + (2 * large)};
    const std::vector<char> gradients(offsets.back());
    GradientFlow flow(gradients.data(), offsets, 2, [&](Index begin, Index end) { sent.emplace_back(begin, end); });
    GradientFlow::Tile(flow, 0).after_last_write(3);
    CHECK(sent.empty());
    {
        GradientFlow::Tile last(flow, 1);
        last.after_last_write(3);
        last.after_last_write(2);
        CHECK(sent == decltype(sent){{offsets[3], offsets[4]}});
    }
    flow.send_finished();
    CHECK(sent == decltype(sent){{offsets[3], offsets[4]}, {offsets[1], offsets[3]}, {0, offsets[1]}});
}

}  // namespace
}  // namespace dnavit::test
