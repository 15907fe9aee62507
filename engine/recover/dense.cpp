#include "engine/recover/dense.h"

#include "engine/base/parallel.h"
#include "engine/runtime/matrix_product.h"

#include <Eigen/Cholesky>
#include <array>

namespace quantscope {
namespace {

constexpr Index blockSide = 128;
constexpr std::size_t updatedRows = 512;

/// Below this many multiplications, calling the runtime costs more than it saves.
constexpr Index leastRuntimeWork = 1 << 18;

/// `spare` holds the copy, where the columns do not follow one another.
Tensor tensorOf(const MatrixView& matrix, Matrix& spare)
{
    const bool isWhole = matrix.outerStride() == matrix.rows();
    if (!isWhole)
        spare = matrix;
    return Tensor::view(DType::Float32, {matrix.cols(), matrix.rows()},
                        isWhole ? matrix.data() : spare.data());
}

} // namespace

Matrix productOf(const MatrixView& left, const MatrixView& right, Transposed transposed)
{
    const Index rows = transposed == Transposed::Left ? left.cols() : left.rows();
    if (rows * right.size() < leastRuntimeWork) {
        if (transposed == Transposed::Neither)
            return left * right;
        return transposed == Transposed::Left ? productOf(left.transpose(), right)
                                              : productOf(left, right.transpose());
    }
    // A tensor lies row by row, and Eigen's matrices column by column, so the operands swap.
    std::array<Matrix, 2> spare;
    const Tensor product = matrixProduct(tensorOf(right, spare[1]), transposed == Transposed::Right,
                                         tensorOf(left, spare[0]), transposed == Transposed::Left);
    return Eigen::Map<const Matrix>(product.values<float>().data(), rows, product.shape().front());
}

std::optional<Cholesky> Cholesky::of(Matrix symmetric, const Job& job)
{
    Cholesky result;
    Matrix& lower = result.m_lower = std::move(symmetric);
    for (Index first = 0; first < lower.cols(); first += blockSide) {
        job.throwIfCancelled();
        const Index side = std::min(blockSide, lower.cols() - first);
        const Matrix before = lower.block(first, 0, side, first);
        const Eigen::LLT<Matrix> diagonal(Matrix(lower.block(first, first, side, side)
                                                 - productOf(before, before, Transposed::Right)));
        if (diagonal.info() != Eigen::Success)
            return std::nullopt;
        lower.block(first, first, side, side) = diagonal.matrixLLT();
        Matrix& inverse = result.m_inverses.emplace_back(Matrix::Identity(side, side));
        diagonal.matrixL().solveInPlace(inverse);
        parallelChunks(lower.rows() - first - side, updatedRows,
                       [&](std::size_t begin, std::size_t end) {
                           auto rows = lower.middleRows(first + side + begin, end - begin);
                           rows.middleCols(first, side) -=
                               productOf(rows.leftCols(first), before, Transposed::Right);
                           rows.middleCols(first, side) =
                               productOf(rows.middleCols(first, side), inverse, Transposed::Right);
                       });
    }
    return result;
}

Matrix Cholesky::divide(Matrix rows) const
{
    for (Index block = 0; block < std::ssize(m_inverses); ++block) {
        const Index first = block * blockSide;
        auto part = rows.middleCols(first, m_inverses[block].cols());
        part -= productOf(rows.leftCols(first), m_lower.block(first, 0, part.cols(), first),
                          Transposed::Right);
        part = productOf(part, m_inverses[block], Transposed::Right);
    }
    for (Index block = std::ssize(m_inverses) - 1; block >= 0; --block) {
        const Index first = block * blockSide;
        auto part = rows.middleCols(first, m_inverses[block].cols());
        const Index after = rows.cols() - first - part.cols();
        part -= productOf(rows.rightCols(after),
                          m_lower.block(first + part.cols(), first, after, part.cols()));
        part = productOf(part, m_inverses[block]);
    }
    return rows;
}

} // namespace quantscope
