#pragma once

// The linear algebra that fitting a layer spends its time in.

#include "engine/base/job.h"

// Work is cut by shape alone. Eigen's own threads would cut it by their number.
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

#include <optional>
#include <vector>

namespace quantscope {

using Eigen::Index;
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using MatrixView = Eigen::Ref<const Matrix>;

enum class Transposed { Neither, Left, Right };

/// On one thread. Large products are left to ONNX Runtime, which picks its kernels by the CPU and
/// is several times as fast as Eigen when that is compiled for any x86-64.
[[nodiscard]] Matrix productOf(const MatrixView& left, const MatrixView& right,
                               Transposed transposed = Transposed::Neither);

/// A symmetric matrix as L times its transpose, where L is lower triangular.
class Cholesky {
public:
    /// Reads the lower triangle. Nothing unless the matrix is positive definite.
    [[nodiscard]] static std::optional<Cholesky> of(Matrix symmetric, const Job& job);

    /// What lies above the diagonal means nothing.
    [[nodiscard]] const Matrix& lower() const { return m_lower; }

    /// `rows` times the inverse of the matrix.
    [[nodiscard]] Matrix divide(Matrix rows) const;

private:
    Matrix m_lower;
    std::vector<Matrix> m_inverses; ///< Of the blocks on the diagonal.
};

} // namespace quantscope
