// The portable matrix product, for `double` and for builds without oneDNN.
#pragma once

#include <dnavit/backend/cpu/isa.hpp>
// isa.hpp comes first, so that Eigen gets the intrinsics without their false warnings.
#include <Eigen/Core>

#include <dnavit/backend/problems.hpp>

namespace dnavit::cpu::inline DNAVIT_ISA {

template <class T>
struct EigenGemm {
    /// Eigen packs its operands anew in every product.
    struct PackedWeights {
        void refresh() {}
    };

    static Precision supported(Precision /*wanted*/) { return Precision::f32; }
    static bool fetches_ahead() { return false; }
    static bool rounds_rows_alike(Precision /*precision*/) { return false; }

    static void multiply(const Matrix& a, const Matrix& b, const Epilogue<T>& epilogue) {
        Eigen::Map<Dense<Eigen::RowMajor>> out(epilogue.out, a.rows, b.columns);
        if (!epilogue.accumulate) out.setZero();
        with_map(a, [&](const auto& left) { with_map(b, [&](const auto& right) { out.noalias() += left * right; }); });
        if (epilogue.bias) out.rowwise() += Eigen::Map<const Eigen::RowVectorX<T>>(epilogue.bias, b.columns);
    }

    static void multiply(const Matrix& a, const Matrix& weights, PackedWeights& /*packed*/, Precision /*precision*/,
                         const Epilogue<T>& epilogue) {
        multiply(a, weights, epilogue);
    }

private:
    template <int Order>
    using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Order>;

    static void with_map(const Matrix& matrix, const auto& use) {
        const auto* data = static_cast<const T*>(matrix.data);
        if (matrix.transposed) {
            use(Eigen::Map<const Dense<Eigen::ColMajor>>(data, matrix.rows, matrix.columns));
        } else {
            use(Eigen::Map<const Dense<Eigen::RowMajor>>(data, matrix.rows, matrix.columns));
        }
    }
};

}  // namespace dnavit::cpu::inline DNAVIT_ISA
