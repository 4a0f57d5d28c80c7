// Fused attention on the CPU. A band of queries meets all keys at once, so scores never leave the cache and memory
// grows linearly with the number of tokens.
#pragma once

#include <algorithm>
#include <cmath>

#include <dnavit/backend/cpu/launch.hpp>
#include <dnavit/backend/cpu/panel.hpp>
#include <dnavit/backend/problems.hpp>

namespace dnavit::cpu::inline DNAVIT_ISA {

/// What the forward and backward passes share: one head's keys, and the scores of a band of queries against them.
/// A *task* is one head of one sequence.
template <class Cells>
class AttentionScores {
protected:
    using T = typename Cells::Scalar;
    using At = typename Cells::At;  ///< panels are padded, so they can take whole registers
    static constexpr Index max_band = 72;

    explicit AttentionScores(const AttentionProblem<T>& problem) : p(problem) {
        if (p.positions) positions_.pack_across(position_table());
    }

    [[nodiscard]] Block<const T> position_table() const { return {p.positions, p.head_width, distances, distances}; }

    template <class U>
    [[nodiscard]] Block<U> head(Tokens<U> tokens, Index count, Index task) const {
        U* first = tokens.data + (task / p.heads * count * tokens.stride) + (task % p.heads * p.head_width);
        return {first, count, p.head_width, tokens.stride};
    }

    /// Makes `panel` the right-hand operand of a product with the transpose of x.
    void pack_transposed(Panel<Cells>& panel, Block<const T> x) {
        by_key.pack_along(x);
        panel.transpose(by_key);
    }

    /// Scores the queries [first, first + rows), and calls `take(row, score)` for each. `score(at)` gives its scores.
    void score(Index task, Index first, Index rows, auto take) {
        by_query.pack_along(head(p.q, p.queries, task).part(first, rows), scale);
        scores.multiply(by_query, keys_transposed.block());
        const Index start = p.queries - 1 - first;
        if (p.positions) by_position_.multiply_sliding(by_query, positions_, start, p.keys);
        const T* bias = p.key_bias ? p.key_bias + (task / p.heads * p.keys) : nullptr;
        for (Index row = 0; row < rows; ++row) {
            const T* near = p.positions ? by_position_.slid_row(row, start) : nullptr;
            take(row, [near, bias, line = scores[row]](auto at) {
                auto sum = At{at.column}.load(line);
                if (near) sum = sum + at.load(near);
                return bias ? sum + at.load(bias) : sum;
            });
        }
    }

    AttentionProblem<T> p;
    Index band = round_up(ceil_div(p.queries, ceil_div(p.queries, max_band)), Panel<Cells>::tile_rows);
    Index distances = p.positions ? p.distances() : 1;
    T scale = 1 / std::sqrt(static_cast<T>(p.head_width));
    Panel<Cells> keys_transposed{p.head_width, p.keys};
    Panel<Cells> scores{band, p.keys};
    // Scratch, named by shape.
    Panel<Cells> by_key{p.keys, p.head_width};
    Panel<Cells> by_query{band, p.head_width};
    Panel<Cells> by_pair{band, p.keys};

private:
    Panel<Cells> positions_{p.head_width, distances + Panel<Cells>::slide_room};
    Panel<Cells> by_position_{band, p.positions ? p.keys + Panel<Cells>::slide_room : 1};
};

template <class Cells>
class AttentionForward : AttentionScores<Cells> {
    using Base = AttentionScores<Cells>;
    using Base::p, Base::band, Base::head, Base::scores, Base::by_key, Base::by_query, Base::by_pair;
    using typename Base::T, typename Base::At;

public:
    explicit AttentionForward(const AttentionProblem<T>& problem) : Base(problem) {}

    __attribute__((flatten, noinline)) void operator()(Index task) {
        this->pack_transposed(this->keys_transposed, head(p.k, p.keys, task));
        by_key.pack_across(head(p.v, p.keys, task));
        for (Index first = 0; first < p.queries; first += band)
            run_band(task, first, std::min(band, p.queries - first));
    }

private:
    void run_band(Index task, Index first, Index rows) {
        const Team<T> keys{0, p.keys};
        // Separate loops, so that the processor overlaps the reductions of many short rows.
        this->score(task, first, rows, [&](Index row, auto score) {
            tops_[row] = keys.max([score, line = scores[row]](auto at) {
                const auto value = score(at);
                At{at.column}.store(line, value);
                return value;
            });
        });
        by_pair.resize(rows, ceil_div(p.keys, Cells::depth));
        for (Index row = 0; row < rows; ++row) {
            sums_[row] = keys.sum([line = scores[row], weights = by_pair[row], top = tops_[row]](auto at) {
                const auto weight = at.pad(Cells::weight(At{at.column}.load(line) - top), 0);
                Cells::store_along(At{at.column}, weights, weight);
                return weight;
            });
        }
        by_query.multiply(by_pair, by_key.block());
        by_query.unpack(head(p.out, p.queries, task).part(first, rows), [&](Index row) { return 1 / sums_[row]; });
        if (!p.log_sum) return;
        T* log_sums = p.log_sum + (task * p.queries) + first;
        for (Index row = 0; row < rows; ++row) log_sums[row] = tops_[row] + std::log(sums_[row]);
    }

    std::array<T, Base::max_band> tops_{};
    std::array<T, Base::max_band> sums_{};
};

template <class Cells>
class AttentionBackward : AttentionScores<Cells> {
    using Base = AttentionScores<Cells>;
    using Base::p, Base::band, Base::head, Base::scores, Base::by_key, Base::by_query, Base::by_pair, Base::distances;
    using typename Base::T, typename Base::At;

public:
    AttentionBackward(const AttentionProblem<T>& problem, const AttentionGradients<T>& gradients)
        : Base(problem), d_(gradients) {
        if (!p.positions) return;
        d_positions_.pack_along(this->position_table());
        positions_transposed_.transpose(d_positions_);
    }

    __attribute__((flatten, noinline)) void operator()(Index task) {
        this->pack_transposed(this->keys_transposed, head(p.k, p.keys, task));
        this->pack_transposed(values_transposed_, head(p.v, p.keys, task));
        by_key.pack_across(head(p.k, p.keys, task));
        if (p.positions) std::fill(d_positions_[0], d_positions_[p.head_width], T(0));
        for (Index first = 0; first < p.queries; first += band)
            run_band(task, first, std::min(band, p.queries - first));
        unpack(d_keys_, head(d_.k, p.keys, task), this->scale);
        unpack(d_values_, head(d_.v, p.keys, task), 1);
        if (!p.positions) return;
        T* share = d_.positions + (task * p.head_width * distances);
        unpack(d_positions_, {share, p.head_width, distances, distances}, this->scale);
    }

private:
    __attribute__((flatten, noinline)) static void unpack(const Panel<Cells>& from, Block<T> to, T factor) {
        from.unpack(to, [factor](Index /*row*/) { return factor; });
    }

    void run_band(Index task, Index first, Index rows) {
        const Block<const T> d_out = head(d_.out, p.queries, task).part(first, rows);
        by_query.pack_along(d_out);
        d_scores_.multiply(by_query, values_transposed_.block());

        // Scores become weights; the weights' gradient becomes that of the scores.
        const Team<T> keys{0, p.keys};
        const T* log_sums = p.log_sum + (task * p.queries) + first;
        this->score(task, first, rows, [&](Index row, auto score) {
            const T log_sum = log_sums[row];
            expected_[row] = keys.sum([=, weights = scores[row], pull = d_scores_[row]](auto at) {
                const auto weight = Cells::weight(score(at) - log_sum);
                At{at.column}.store(weights, weight);
                return weight * At{at.column}.load(pull);
            });
        });
        for (Index row = 0; row < rows; ++row) {
            keys.each([weights = scores[row], pull = d_scores_[row], expected = expected_[row]](auto part) {
                const At at{part.column};
                at.store(pull, at.load(weights) * (at.load(pull) - expected));
            });
        }

        by_pair.pack_across(scores.block());
        by_query.pack_across(d_out);
        d_values_.multiply_transposed(by_pair, by_query, first > 0);
        by_pair.pack_across(d_scores_.block());
        by_query.pack_across(head(p.q, p.queries, task).part(first, rows));
        d_keys_.multiply_transposed(by_pair, by_query, first > 0);
        if (p.positions) pull_through_positions(first, rows);
        by_pair.pack_along(d_scores_.block());
        by_query.multiply(by_pair, by_key.block(), p.positions != nullptr);
        unpack(by_query, head(d_.q, p.queries, task).part(first, rows), this->scale);
    }

    /// Takes the queries from `by_query`, and leaves there the part of their gradient that comes through positions.
    void pull_through_positions(Index first, Index rows) {
        const Index nearest = (p.queries - first - rows) / line * line;  // the band reaches `span` distances from here
        const Index span = distances - first - nearest;
        for (Index row = 0; row < rows; ++row) {
            std::fill_n(d_distances_[row], span, T(0));
            std::copy_n(d_scores_[row], p.keys, d_distances_[row] + (p.queries - 1 - first - row - nearest));
        }
        d_distances_.resize(rows, span);
        by_distance_.pack_across(d_distances_.block());
        d_positions_.multiply_transposed(by_query, by_distance_, true, nearest);
        by_distance_.pack_along(d_distances_.block());
        by_query.multiply(by_distance_,
                          positions_transposed_.block().part(nearest / Cells::depth, ceil_div(span, Cells::depth)));
    }

    static constexpr Index line = Panel<Cells>::lanes;

    AttentionGradients<T> d_;
    std::array<T, Base::max_band> expected_{};
    Panel<Cells> values_transposed_{p.head_width, p.keys};
    Panel<Cells> d_scores_{band, p.keys};
    Panel<Cells> d_keys_{p.keys, p.head_width};
    Panel<Cells> d_values_{p.keys, p.head_width};
    Panel<Cells> positions_transposed_{distances, p.head_width};
    Panel<Cells> d_positions_{p.head_width, distances};
    Panel<Cells> d_distances_{band, distances};
    Panel<Cells> by_distance_{band, distances};
};

template <template <class> class Pass, class T, class... More>
void run_attention(const AttentionProblem<T>& problem, const More&... more) {
    const auto run = [&]<class Cells>(Cells) {
        share_out(problem.sequences * problem.heads, problem.queries * problem.keys * 8, [&](Index begin, Index end) {
            Pass<Cells> pass(problem, more...);
            for (Index task = begin; task < end; ++task) pass(task);
        });
    };
#ifdef DNAVIT_SIMD_BF16
    if constexpr (std::is_same_v<T, float>) {
        if (problem.precision != Precision::f32) return run(PairedCells{});
    }
#endif
    run(FullCells<T>{});
}

}  // namespace dnavit::cpu::inline DNAVIT_ISA
