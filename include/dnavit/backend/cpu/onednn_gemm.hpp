// Matrix products in f32, bf16 and int8 through oneDNN 2.6 or 3.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <tuple>
#include <unordered_map>

#include <oneapi/dnnl/dnnl.hpp>

#include <dnavit/backend/cpu/memory.hpp>
#include <dnavit/backend/cpu/quantise.hpp>
#include <dnavit/backend/problems.hpp>

namespace dnavit::cpu::inline DNAVIT_ISA {
namespace onednn {

using Layout = dnnl::memory::desc;
using Type = dnnl::memory::data_type;

inline bool has(dnnl::cpu_isa isa) {
    const auto wanted = static_cast<unsigned>(isa);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

inline Type weight_type(Precision precision) {
    if (precision == Precision::int8) return Type::s8;
    return precision == Precision::bf16 ? Type::bf16 : Type::f32;
}

inline Layout plain(Index rows, Index columns, Type type, bool transposed = false) {
    return {{rows, columns}, type, transposed ? dnnl::memory::format_tag::ba : dnnl::memory::format_tag::ab};
}

/// A compiled product of one shape, with the handles through which it takes its operands.
struct Plan {
    dnnl::matmul product;
    std::unordered_map<int, dnnl::memory> arguments;
    Layout weights;
    Index scratch_bytes = 0;
};

/// Each thread has its own stream and plans, so nothing is locked.
class Context {
public:
    static Context& of_this_thread() {
        thread_local Context context;
        return context;
    }

    /// With `packed`, oneDNN chooses the layout of b.
    Plan& plan(const Matrix& a, const Matrix& b, const Epilogue<float>& epilogue, bool packed) {
        const Key key{a.rows,
                      a.columns,
                      b.columns,
                      a.precision,
                      a.transposed,
                      b.transposed,
                      packed,
                      epilogue.bias != nullptr,
                      epilogue.accumulate,
                      available_threads()};
        if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
        if (plans_.size() == max_plans) plans_.clear();
        return plans_.emplace(key, compile(a, b, epilogue, packed)).first->second;
    }

    void run(Plan& plan, const void* a, const void* b, const Epilogue<float>& epilogue) {
        const auto scratch = allocate<std::byte>(plan.scratch_bytes + 1);
        const auto bind = [&](int argument, const void* data) {
            plan.arguments.at(argument).set_data_handle(const_cast<void*>(data));
        };
        bind(DNNL_ARG_SRC, a);
        bind(DNNL_ARG_WEIGHTS, b);
        bind(DNNL_ARG_DST, epilogue.out);
        bind(DNNL_ARG_SCRATCHPAD, scratch.get());
        if (epilogue.bias != nullptr) bind(DNNL_ARG_BIAS, epilogue.bias);
        plan.product.execute(stream_, plan.arguments);
        stream_.wait();
    }

    void reorder(const Layout& from_layout, const void* from, const Layout& to_layout, void* to) {
        dnnl::memory source(from_layout, engine_, const_cast<void*>(from));
        dnnl::memory target(to_layout, engine_, to);
        dnnl::reorder(source, target).execute(stream_, source, target);
        stream_.wait();
    }

private:
    using Key = std::tuple<Index, Index, Index, Precision, bool, bool, bool, bool, bool, int>;
    static constexpr std::size_t max_plans = 1024;  // bounds memory when shapes never repeat

    [[nodiscard]] Plan compile(const Matrix& a, const Matrix& b, const Epilogue<float>& epilogue, bool packed) const {
        const Type type = weight_type(a.precision);
        const Layout left = plain(a.rows, a.columns, type == Type::s8 ? Type::u8 : type, a.transposed);
        const Layout right = packed ? Layout({b.rows, b.columns}, type, dnnl::memory::format_tag::any)
                                    : plain(b.rows, b.columns, type, b.transposed);
        const Layout bias = epilogue.bias != nullptr ? plain(1, b.columns, Type::f32) : Layout();
        const Layout out = plain(a.rows, b.columns, Type::f32);
        dnnl::primitive_attr attributes;
        attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
        if (epilogue.accumulate) {
            dnnl::post_ops sum;
            sum.append_sum();
            attributes.set_post_ops(sum);
        }
#if DNNL_VERSION_MAJOR >= 3
        const dnnl::matmul::primitive_desc description(engine_, left, right, bias, out, attributes);
#else
        const dnnl::matmul::primitive_desc description({left, right, bias, out}, attributes, engine_);
#endif
        Plan plan{dnnl::matmul(description),
                  {},
                  description.weights_desc(),
                  static_cast<Index>(description.scratchpad_desc().get_size())};
        const auto declare = [&](int argument, const Layout& layout) {
            plan.arguments.emplace(argument, dnnl::memory(layout, engine_, DNNL_MEMORY_NONE));
        };
        declare(DNNL_ARG_SRC, left);
        declare(DNNL_ARG_WEIGHTS, plan.weights);
        declare(DNNL_ARG_DST, out);
        declare(DNNL_ARG_SCRATCHPAD, description.scratchpad_desc());
        if (epilogue.bias != nullptr) declare(DNNL_ARG_BIAS, bias);
        return plan;
    }

    dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream_{engine_};
    std::map<Key, Plan> plans_;
};

/// A weight matrix in each precision and layout that products have asked for.
class PackedWeights {
public:
    struct Form {
        Matrix source;
        Precision precision;
        Layout layout;
        std::shared_ptr<std::byte> data;
        WeightScales scales;  ///< int8 only
    };

    const Form& form(const Matrix& source, Precision precision, const Layout& layout) {
        const std::scoped_lock lock(mutex_);
        for (const Form& known : forms_) {
            if (known.source.transposed == source.transposed && known.layout == layout) return known;
        }
        Form fresh{source, precision, layout, allocate<std::byte>(static_cast<Index>(layout.get_size())), {}};
        pack(fresh);
        return forms_.emplace_back(std::move(fresh));
    }

    void refresh() {
        const std::scoped_lock lock(mutex_);
        for (Form& known : forms_) pack(known);
    }

private:
    static void pack(Form& form) {
        Context& context = Context::of_this_thread();
        const Matrix& source = form.source;
        if (form.precision != Precision::int8) {
            const Layout from = plain(source.rows, source.columns, Type::f32, source.transposed);
            context.reorder(from, source.data, form.layout, form.data.get());
            return;
        }
        // Without VNNI, pairs of products are summed in 16 bits, which full-range weights would saturate.
        const bool wide_sums = has(dnnl::cpu_isa::avx512_core_vnni) || has(dnnl::cpu_isa::avx2_vnni);
        const auto levels = allocate<std::int8_t>(source.rows * source.columns);
        form.scales = quantise_weights(source, wide_sums ? 127 : 63, levels.get());
        context.reorder(plain(source.rows, source.columns, Type::s8, true), levels.get(), form.layout, form.data.get());
    }

    std::mutex mutex_;
    std::list<Form> forms_;
};

}  // namespace onednn

struct OneDnnGemm {
    using PackedWeights = onednn::PackedWeights;

    static Precision supported(Precision wanted) {
        static const bool has_bf16 = onednn::has(dnnl::cpu_isa::avx512_core_bf16);
        static const bool has_int8 = onednn::has(dnnl::cpu_isa::avx2);
        const bool available = wanted == Precision::bf16 ? has_bf16 : has_int8;
        return available ? wanted : Precision::f32;
    }

    static bool fetches_ahead() { return false; }

    static bool rounds_rows_alike(Precision precision) {
        static const bool has_avx512 = onednn::has(dnnl::cpu_isa::avx512_core);
        return has_avx512 || precision != Precision::f32;
    }

    static void multiply(const Matrix& a, const Matrix& b, const Epilogue<float>& epilogue) {
        auto& context = onednn::Context::of_this_thread();
        context.run(context.plan(a, b, epilogue, false), a.data, b.data, epilogue);
    }

    static void multiply(const Matrix& a, const Matrix& weights, PackedWeights& packed, Precision precision,
                         const Epilogue<float>& epilogue) {
        if (precision != Precision::int8) {
            multiply_packed(a, weights, packed, epilogue);
            return;
        }
        const auto levels = allocate<std::uint8_t>(a.rows * a.columns);
        const auto ranges = allocate<RowRange>(a.rows);
        const auto apart = epilogue.accumulate ? allocate<float>(a.rows * weights.columns) : nullptr;
        float* products = apart ? apart.get() : epilogue.out;
        quantise_rows(a, levels.get(), ranges.get());
        const auto& form = multiply_packed({levels.get(), precision, a.rows, a.columns}, weights, packed, {products});
        dequantise(products, a.rows, weights.columns, ranges.get(), form.scales, epilogue);
    }

private:
    static const PackedWeights::Form& multiply_packed(const Matrix& a, const Matrix& weights, PackedWeights& packed,
                                                      const Epilogue<float>& epilogue) {
        auto& context = onednn::Context::of_this_thread();
        onednn::Plan& plan = context.plan(a, weights, epilogue, true);
        const auto& form = packed.form(weights, a.precision, plan.weights);
        context.run(plan, a.data, form.data.get(), epilogue);
        return form;
    }
};

}  // namespace dnavit::cpu::inline DNAVIT_ISA
