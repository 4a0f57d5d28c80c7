// A plain, column-major stand-in for cuBLASLt that enforces its documented rules. Its heuristic picks an "algorithm"
// that needs all the alignment and workspace that it was promised, and a bias on 16 bytes whatever it was shown.
#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include <cublasLt.h>

#include "machine.hpp"

using namespace dnavit::emulation;

struct cublasLtContext {};

struct cublasLtMatrixLayoutOpaque_t {
    cudaDataType type;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t leading;
    std::int32_t batch = 1;
    std::int64_t batch_stride = 0;
};

struct cublasLtMatmulDescOpaque_t {
    std::int32_t a_operation = CUBLAS_OP_N;
    std::int32_t b_operation = CUBLAS_OP_N;
    std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const float* bias = nullptr;
};

struct cublasLtMatmulPreferenceOpaque_t {
    std::array<std::uint32_t, 4> alignments{256, 256, 256, 256};
    std::uint64_t workspace = 0;
};

namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;
using Operation = cublasLtMatmulDescOpaque_t;

// An algorithm's data: the alignments of A, B, C and D, and then these.
constexpr int bias_alignment = 4;
constexpr int workspace_needed = 5;
constexpr int problem_hash = 6;

template <class Value>
cublasStatus_t assign(Value& to, const void* value, std::size_t bytes) {
    if (value == nullptr || bytes != sizeof(Value)) return CUBLAS_STATUS_INVALID_VALUE;
    to = *static_cast<const Value*>(value);
    return CUBLAS_STATUS_SUCCESS;
}

template <class Object>
cublasStatus_t destroy(Object* object) {
    delete object;
    return CUBLAS_STATUS_SUCCESS;
}

std::uint64_t alignment_of(const void* address) {
    return std::uint64_t{1} << std::countr_zero(std::bit_cast<std::uintptr_t>(address) | 256U);
}

std::int64_t element_bytes(const Layout& x) { return x.type == CUDA_R_16BF ? 2 : 4; }

bool fits(const void* data, const Layout& x, std::uint64_t alignment) {
    const std::int64_t extent = ((x.batch - 1) * x.batch_stride) + ((x.columns - 1) * x.leading) + x.rows;
    return on_device(data, extent * element_bytes(x)) && alignment_of(data) >= alignment;
}

/// Of op(x).
std::pair<std::int64_t, std::int64_t> rows_and_columns(const Layout& x, std::int32_t operation) {
    return operation == CUBLAS_OP_T ? std::pair(x.columns, x.rows) : std::pair(x.rows, x.columns);
}

bool agree(const Operation& operation, const Layout& a, const Layout& b, const Layout& c, const Layout& d) {
    const auto [m, k] = rows_and_columns(a, operation.a_operation);
    const auto [depth, n] = rows_and_columns(b, operation.b_operation);
    const bool with_bias = operation.epilogue == CUBLASLT_EPILOGUE_BIAS;
    return k == depth && c.rows == m && c.columns == n && d.rows == m && d.columns == n && a.type == b.type &&
           c.type == CUDA_R_32F && d.type == CUDA_R_32F && a.batch == d.batch && b.batch == d.batch &&
           c.batch == d.batch && (d.batch == 1 || d.batch_stride >= d.leading * n) &&
           with_bias == (operation.bias != nullptr);
}

std::uint64_t hash(const Operation& operation, const Layout& a, const Layout& b) {
    std::uint64_t sum = 0;
    for (const std::int64_t part :
         std::initializer_list<std::int64_t>{operation.a_operation, operation.b_operation, operation.epilogue, a.type,
                                             a.rows, a.columns, a.batch, b.rows, b.columns}) {
        sum = (sum * 1000003) + part;
    }
    return sum;
}

/// One matrix of a batch as dense, column-major floats, after its operation.
std::vector<float> unpack(const void* data, const Layout& x, std::int32_t operation, int pair) {
    std::vector<float> values(x.rows * x.columns);
    for (std::int64_t column = 0; column < x.columns; ++column) {
        for (std::int64_t row = 0; row < x.rows; ++row) {
            const std::int64_t at = (pair * x.batch_stride) + (column * x.leading) + row;
            values[operation == CUBLAS_OP_T ? (row * x.columns) + column : (column * x.rows) + row] =
                x.type == CUDA_R_32F
                    ? static_cast<const float*>(data)[at]
                    : std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data)[at]} << 16U);
        }
    }
    return values;
}

struct Product {
    Operation operation;
    float alpha, beta;
    const void *a, *b, *c;
    float* d;
    Layout a_layout, b_layout, c_layout, d_layout;

    void operator()() const {
        const auto [m, depth] = rows_and_columns(a_layout, operation.a_operation);
        for (int pair = 0; pair < d_layout.batch; ++pair) {
            const auto left = unpack(a, a_layout, operation.a_operation, pair);
            const auto right = unpack(b, b_layout, operation.b_operation, pair);
            const auto before = unpack(c, c_layout, CUBLAS_OP_N, pair);
            for (std::int64_t column = 0; column < d_layout.columns; ++column) {
                std::vector<float> sums(m);
                for (std::int64_t k = 0; k < depth; ++k) {
                    const float factor = right[(column * depth) + k];
                    for (std::int64_t row = 0; row < m; ++row) sums[row] += left[(k * m) + row] * factor;
                }
                float* out = d + (pair * d_layout.batch_stride) + (column * d_layout.leading);
                for (std::int64_t row = 0; row < m; ++row) {
                    out[row] = (alpha * sums[row]) + (beta == 0 ? 0 : beta * before[(column * m) + row]) +
                               (operation.bias ? operation.bias[row] : 0);
                }
            }
        }
    }
};

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
    *handle = new cublasLtContext;
    return finish_all_streams() == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

const char* cublasLtGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INVALID_VALUE ? "an invalid value" : "execution failed";
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t leading) {
    if (rows == 0 || columns == 0 || std::cmp_less(leading, rows)) return CUBLAS_STATUS_INVALID_VALUE;
    *layout = new Layout{type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                std::size_t bytes) {
    if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return assign(layout->batch, value, bytes);
    return assign(layout->batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t /*compute*/,
                                        cudaDataType scale) {
    if (scale != CUDA_R_32F) return CUBLAS_STATUS_INVALID_VALUE;
    *operation = new Operation;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, std::size_t bytes) {
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return assign(operation->a_operation, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return assign(operation->b_operation, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation->epilogue, value, bytes);
    return assign(operation->bias, value, bytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return destroy(operation); }

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
    *preference = new cublasLtMatmulPreferenceOpaque_t;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    std::size_t bytes) {
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return assign(preference->workspace, value, bytes);
    return assign(preference->alignments.at(attribute), value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) { return destroy(preference); }

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
    if (!handle || wanted < 1 || !agree(*operation, *a, *b, *c, *d)) return CUBLAS_STATUS_INVALID_VALUE;
    ++counts().plans;
    *found = 0;
    if (settings().refusal == Refusal::all_plans) return CUBLAS_STATUS_NOT_SUPPORTED;
    if (settings().refusal == Refusal::bias_epilogues && operation->bias) return CUBLAS_STATUS_SUCCESS;
    *found = 1;
    results[0] = {{}, preference->workspace, CUBLAS_STATUS_SUCCESS};
    std::uint64_t* data = results[0].algo.data;
    std::ranges::copy(preference->alignments, data);
    data[bias_alignment] = std::max<std::uint64_t>(alignment_of(operation->bias), 16);
    data[workspace_needed] = preference->workspace;
    data[problem_hash] = hash(*operation, *a, *b);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
    if (settings().refusal == Refusal::all_products) return CUBLAS_STATUS_NOT_SUPPORTED;
    const std::uint64_t* needs = algorithm->data;
    const float* bias = operation->bias;
    const bool valid = handle != nullptr && agree(*operation, *a_layout, *b_layout, *c_layout, *d_layout) &&
                       needs[problem_hash] == hash(*operation, *a_layout, *b_layout) && fits(a, *a_layout, needs[0]) &&
                       fits(b, *b_layout, needs[1]) && fits(c, *c_layout, needs[2]) && fits(d, *d_layout, needs[3]) &&
                       (bias == nullptr || (on_device(bias, d_layout->rows * sizeof(float)) &&
                                            alignment_of(bias) >= needs[bias_alignment])) &&
                       workspace_bytes >= needs[workspace_needed] && on_device(workspace, workspace_bytes) &&
                       alignment_of(workspace) == 256 && (c != d || c_layout == d_layout) && a != d && b != d;
    if (!valid) return CUBLAS_STATUS_INVALID_VALUE;
    const Product product{*operation,
                          *static_cast<const float*>(alpha),
                          *static_cast<const float*>(beta),
                          a,
                          b,
                          c,
                          static_cast<float*>(d),
                          *a_layout,
                          *b_layout,
                          *c_layout,
                          *d_layout};
    return enqueue(stream, product) == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
