// The whole state of a training run in one file.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <dnavit/io/model_file.hpp>
#include <dnavit/train/adamw.hpp>
#include <dnavit/train/weights.hpp>

namespace dnavit {
namespace detail {

/// Calls `visit(name, array)` on every array that training changes.
template <Backend B>
void for_each_state(Module auto& model, AdamW<B>& optimizer, const auto& visit) {
    for_each_parameter(model, [&](const std::string& name, const Array<B>& values) { visit(name, values); });
    visit("optimizer.first_moments", optimizer.state().first_moments);
    visit("optimizer.second_moments", optimizer.state().second_moments);
}

/// The same, for a `write` that changes them in place, which keeps tied parameters tied.
template <Backend B>
void overwrite_state(Module auto& model, AdamW<B>& optimizer, const auto& write) {
    for_each_state(model, optimizer, write);
    for_each_parameter(
        model, [](const std::string& /*name*/, const Tensor<B>& changed) { changed.node()->packed->refresh(); });
}

/// Throws unless two objects of settings agree.
inline void check_same_run(const Json& theirs, const Json& ours, std::string_view whose) {
    for (const Json* settings : {&ours, &theirs}) {
        for (const auto& setting : settings->items()) {
            const std::string their_value = json_text(theirs.value(setting.key(), Json()));
            const std::string our_value = json_text(ours.value(setting.key(), Json()));
            if (their_value != our_value) {
                throw Error("{} belongs to another run: its {} is {}, not {}", whose, setting.key(), their_value,
                            our_value);
            }
        }
    }
}

/// Only the names that both have are compared.
inline void check_identity(const Json& theirs, const std::map<std::string, std::string>& ours) {
    for (const auto& [name, value] : ours) {
        if (theirs.contains(name)) check_same_run({{name, theirs.at(name)}}, {{name, value}}, "it");
    }
}

}  // namespace detail

/// Replaces the file in one step. `settings`, an object, and `identity` say which run this is; `notes` is the
/// task's own state.
template <Backend B>
void save_checkpoint(const std::filesystem::path& path, Module auto& model, AdamW<B>& optimizer, const Json& settings,
                     const Json& notes, const std::map<std::string, std::string>& identity = {}) {
    std::vector<TensorToWrite> tensors;
    detail::for_each_state(model, optimizer, [&](const std::string& name, const Array<B>& values) {
        tensors.push_back(to_write(name, values));
    });
    OutputFile file(path);
    write_model_file(
        file, "checkpoint",
        {{"step", optimizer.state().steps}, {"settings", settings}, {"identity", identity}, {"notes", notes}}, tensors);
}

/// Restores a model and its optimiser, and returns the notes. Refuses the checkpoint of another run.
template <Backend B>
Json load_checkpoint(const std::filesystem::path& path, Module auto& model, AdamW<B>& optimizer, const Json& settings,
                     const std::map<std::string, std::string>& identity = {}) {
    const ModelFile file(path, "checkpoint");
    file.read("settings", [&](const Json& saved) { detail::check_same_run(saved, settings, "it"); });
    if (file.metadata().contains("identity")) {
        file.read("identity", [&](const Json& saved) { detail::check_identity(saved, identity); });
    }
    optimizer.state().steps = file.read("step", [&](const Json& saved) {
        const Index step = whole(saved, "step");
        if (step < 0 || step > settings.value("steps", step)) throw Error("this run has no step {}", step);
        return step;
    });
    detail::overwrite_state(model, optimizer, [&](const std::string& name, const Array<B>& values) {
        compute::apply(values, kernels::Identity{}, read_array<B>(file, name, values.shape()));
    });
    return file.read("notes", std::identity());
}

}  // namespace dnavit
