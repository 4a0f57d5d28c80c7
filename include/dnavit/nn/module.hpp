// A module is any type that lists its parameters:
//
//     void parameters(auto&& visit) { visit("norm", norm); visit("head", head); }
//
// A member is a Parameter, a module, or a std::vector, std::optional or std::variant of these.
// Names join with dots, as in "blocks.3.norm1.weight"; an empty name adds nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <dnavit/core/parallel.hpp>
#include <dnavit/nn/parameter.hpp>

namespace dnavit {
namespace detail {

struct IgnoreMembers {
    void operator()(std::string_view /*name*/, auto& /*member*/) const {}
};

}  // namespace detail

template <class M>
concept Module = requires(M& module) { module.parameters(detail::IgnoreMembers{}); };

namespace detail {

DNAVIT_OUTLINE inline std::string member_path(const std::string& path, std::string_view name) {
    return path + (path.empty() || name.empty() ? "" : ".") + std::string(name);
}

template <class Visit>
struct ParameterWalk {
    const Visit* visit;
    std::string path;

    template <class Member>
    DNAVIT_OUTLINE void operator()(std::string_view name, Member& member) const {
        ParameterWalk{visit, member_path(path, name)}.enter(member);
    }

    template <Backend B>
    void enter(Parameter<B>& parameter) const {
        (*visit)(path, parameter);
    }
    void enter(Module auto& module) const { module.parameters(*this); }
    template <class Member>
    void enter(std::optional<Member>& member) const {
        if (member) enter(*member);
    }
    template <class... Members>
    void enter(std::variant<Members...>& member) const {
        std::visit([this](auto& chosen) { this->enter(chosen); }, member);
    }
    template <class Member>
    void enter(std::vector<Member>& members) const {
        for (std::size_t index = 0; index < members.size(); ++index) (*this)(std::to_string(index), members[index]);
    }
};

}  // namespace detail

/// Calls `visit(name, parameter)` for each parameter, in the order in which the modules list them.
template <Module M, class Visit>
void for_each_parameter(M& module, const Visit& visit) {
    detail::ParameterWalk<Visit>{&visit, {}}.enter(module);
}

/// Gives first values to the parameters that have none. They depend on the seed and the parameter's name alone.
template <Module M>
void initialise(M& module, std::uint64_t seed) {
    for_each_parameter(module, [&](const std::string& name, auto& parameter) {
        Random random(seed);
        for (const char letter : name) random = random.fork(static_cast<unsigned char>(letter));
        if (!parameter.has_values()) parameter.initialise(random);
    });
}

/// Freezes or thaws every parameter; see Parameter::freeze.
template <Module M>
void set_frozen(M& module, bool frozen) {
    for_each_parameter(module, [=](const std::string& /*name*/, auto& parameter) { parameter.freeze(frozen); });
}

template <Module M>
Index count_parameters(M& module) {
    Index count = 0;
    for_each_parameter(module, [&](const std::string& /*name*/, auto& parameter) { count += parameter.elements(); });
    return count;
}

}  // namespace dnavit
