// Distances between embeddings, and metric multidimensional scaling.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <dnavit/analysis/lanes.hpp>
#include <dnavit/core/parallel.hpp>
#include <dnavit/core/random.hpp>

namespace dnavit {

enum class Metric : std::uint8_t { euclidean, manhattan, cosine };

/// `cosine` is one minus the cosine of the angle; a vector of zeros is at right angles to every other.
inline double distance_between(std::span<const float> a, std::span<const float> b, Metric metric) {
    const auto sum = [&](auto term) {
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), term);
    };
    if (metric == Metric::manhattan) return sum([](double x, double y) { return std::abs(x - y); });
    if (metric == Metric::euclidean) return std::sqrt(sum([](double x, double y) { return (x - y) * (x - y); }));
    const double lengths = std::sqrt(sum([](double x, double /*y*/) { return x * x; }) *
                                     sum([](double /*x*/, double y) { return y * y; }));
    return lengths > 0 ? std::max(1 - (sum([](double x, double y) { return x * y; }) / lengths), 0.0) : 1;
}

/// Symmetric, with a diagonal of zeros.
class DistanceMatrix {
public:
    /// `points` holds rows of `width` numbers.
    DistanceMatrix(std::span<const float> points, Index width, Metric metric = Metric::euclidean)
        : size_(width > 0 ? std::ssize(points) / width : 0), values_(size_ * size_) {
        if (size_ * width != std::ssize(points)) {
            throw ShapeError("distances: {} numbers are not rows of {}", points.size(), width);
        }
        run_tasks(available_threads(), size_, [&](Index i) {
            for (Index j = 0; j < i; ++j) {
                values_[(i * size_) + j] = values_[(j * size_) + i] = static_cast<float>(
                    distance_between(points.subspan(i * width, width), points.subspan(j * width, width), metric));
            }
        });
    }

    [[nodiscard]] Index size() const { return size_; }
    [[nodiscard]] std::span<const float> operator[](Index row) const {
        return std::span(values_).subspan(row * size_, size_);
    }

    /// Of the points' distances from their centre, were the distances Euclidean.
    [[nodiscard]] double sum_of_squares() const {
        double sum = 0;
        for (const double value : values_) sum += value * value;
        return sum / static_cast<double>(std::max<Index>(2 * size_, 1));
    }

private:
    Index size_;
    std::vector<float> values_;
};

/// Coordinates by axis, and then by point.
using Axes = std::vector<std::vector<double>>;

namespace detail {

inline double inner(std::span<const double> a, std::span<const double> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Takes from `v` its mean, and its part along each of the orthogonal `axes`.
inline void orthogonalise(std::vector<double>& v, const Axes& axes) {
    const double mean = std::reduce(v.begin(), v.end()) / static_cast<double>(v.size());
    for (double& value : v) value -= mean;
    for (const std::vector<double>& axis : axes) {
        const double along = inner(axis, axis) > 0 ? inner(v, axis) / inner(axis, axis) : 0;
        for (std::size_t i = 0; i < v.size(); ++i) v[i] -= along * axis[i];
    }
}

/// Power iteration on the doubly centred -D^2 / 2, plus `shift` times the identity, away from the axes `found`.
/// Leaves a unit eigenvector in `v`, and returns its eigenvalue without the shift.
inline double dominant_axis(const DistanceMatrix& distances, const Axes& found, double shift, std::vector<double>& v) {
    Random random(found.size());
    std::ranges::generate(v, [&] { return random.normal(); });
    std::vector<double> next = v;
    double value = 0;
    for (int iteration = 0; iteration < 200; ++iteration) {
        const double whole = std::sqrt(inner(next, next));
        orthogonalise(next, found);
        const double length = std::sqrt(inner(next, next));
        if (length <= 1e-9 * whole) return 0;  // only rounding is left, which may point along a found axis
        std::ranges::transform(next, v.begin(), [length](double x) { return x / length; });
        run_tasks(available_threads(), distances.size(), [&](Index i) {
            const std::span<const float> row = distances[i];
            next[i] =
                (shift * v[i]) - (sum_in_lanes(v.size(), [&](std::size_t j) { return v[j] * row[j] * row[j]; }) / 2);
        });
        const double before = std::exchange(value, inner(v, next) - shift);
        if (std::abs(value - before) <= 1e-12 * std::abs(value)) break;
    }
    return value;
}

/// One point's part of a step of SMACOF, from `axes` into `moved`. Returns the summed squared errors of its distances.
inline double move_point(Index point, std::span<const float> wanted, const Axes& axes, Axes& moved) {
    const std::size_t count = wanted.size();
    std::vector<double> apart(count);
    for (const std::vector<double>& axis : axes) {
        const double own = axis[point];
        for (std::size_t j = 0; j < count; ++j) apart[j] += (own - axis[j]) * (own - axis[j]);
    }
    for (double& square : apart) square = std::sqrt(square);
    const double error =
        sum_in_lanes(count, [&](std::size_t j) { return (apart[j] - wanted[j]) * (apart[j] - wanted[j]); });
    // Points that coincide pull by a zero difference, so their ratio need only be finite.
    std::vector<double>& ratios = apart;
    for (std::size_t j = 0; j < count; ++j) ratios[j] = wanted[j] / (apart[j] + 1e-200);
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const std::vector<double>& axis = axes[k];
        const auto pull = [&, own = axis[point]](std::size_t j) { return ratios[j] * (own - axis[j]); };
        moved[k][point] = sum_in_lanes(count, pull) / static_cast<double>(count);
    }
    return error;
}

}  // namespace detail

/// Principal coordinates (Torgerson 1952), by falling variance. Each axis has its farthest point on the positive side;
/// one that the distances do not need is all zeros.
inline Axes classical_scaling(const DistanceMatrix& distances, Index dimensions) {
    Axes axes;
    double first = 0;
    while (std::ssize(axes) < dimensions) {
        std::vector<double> axis(distances.size());
        if (std::ssize(axes) + 1 < distances.size()) {
            double value = detail::dominant_axis(distances, axes, 0, axis);
            if (value < 0) value = detail::dominant_axis(distances, axes, -value, axis);
            first = std::max(first, value);
            const double farthest = std::ranges::max(axis, {}, [](double x) { return std::abs(x); });
            const double scale = value > 1e-6 * first ? std::copysign(std::sqrt(value), farthest) : 0;
            for (double& x : axis) x = scale == 0 ? 0 : x * scale;
        }
        axes.push_back(std::move(axis));
    }
    return axes;
}

/// Of the coordinates on each of some centred axes: for principal coordinates, their eigenvalues.
inline std::vector<double> sums_of_squares(const Axes& axes) {
    std::vector<double> sums;
    sums.reserve(axes.size());
    for (const auto& axis : axes) sums.push_back(std::inner_product(axis.begin(), axis.end(), axis.begin(), 0.0));
    return sums;
}

struct Ordination {
    Axes axes;
    double stress = 0;  ///< the root of: the summed squared errors of the distances, over the summed squared distances
};

/// Points whose Euclidean distances come closest to the given ones: SMACOF (de Leeuw 1977) from the principal
/// coordinates. The result depends on the distances alone.
inline Ordination multidimensional_scaling(const DistanceMatrix& distances, Index dimensions = 2) {
    constexpr int most_iterations = 300;
    const Index count = distances.size();
    Ordination result{classical_scaling(distances, dimensions)};
    Axes moved = result.axes;
    std::vector<double> errors(count);
    const double total = 2 * static_cast<double>(count) * distances.sum_of_squares();
    for (int iteration = 0; iteration <= most_iterations; ++iteration) {
        run_tasks(available_threads(), count, [&](Index point) {
            errors[point] = detail::move_point(point, distances[point], result.axes, moved);
        });
        const double stress = total > 0 ? std::sqrt(std::reduce(errors.begin(), errors.end()) / total) : 0;
        const double before = std::exchange(result.stress, stress);
        if (iteration == most_iterations || (iteration > 0 && before - stress <= 1e-6 * stress)) break;
        std::swap(result.axes, moved);
    }
    return result;
}

}  // namespace dnavit
