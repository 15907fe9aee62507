#include "engine/recover/layer_problem.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// The rows of the matrix that one task multiplies or rounds.
constexpr std::size_t multipliedRows = 256;

/// GPTQ passes its errors on to so many columns at once, by one product.
constexpr Index roundedColumns = 48;

/// See `learnRow()`.
constexpr int learningSweeps = 40;
constexpr float firstMemory = 0.6F;

/// One group's part of sampled rows, with a sample in each column.
auto samplesOf(const std::vector<float>& rows, const LayerMatrix& matrix, std::size_t group)
{
    const auto width = static_cast<Index>(matrix.groups * matrix.columns);
    return Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>(
        &rows[group * matrix.columns], static_cast<Index>(matrix.columns), std::ssize(rows) / width,
        Eigen::OuterStride<>(width));
}

/// The rows of one group's matrix from `first` to `end`, which count through all groups.
Matrix rowsOf(std::span<const float> weight, const LayerMatrix& matrix, std::size_t first,
              std::size_t end)
{
    if (matrix.isByRow)
        return Eigen::Map<const Matrix>(weight.data(), matrix.columns, matrix.outputs())
            .middleCols(first, end - first)
            .transpose();
    return Eigen::Map<const Matrix>(weight.data(), matrix.outputs(), matrix.columns)
        .middleRows(first, end - first);
}

/// Calls `task(group, first, end)` for pieces of each group's rows.
void forEachPiece(const LayerMatrix& matrix,
                  const std::function<void(std::size_t, std::size_t, std::size_t)>& task)
{
    parallelFor(matrix.groups, [&](std::size_t group) {
        parallelChunks(matrix.rows, multipliedRows, [&](std::size_t first, std::size_t end) {
            task(group, (group * matrix.rows) + first, (group * matrix.rows) + end);
        });
    });
}

std::vector<double> meansOf(const std::vector<float>& rows, std::size_t width)
{
    const std::size_t count = rows.size() / width;
    std::vector<double> means(width);
    for (std::size_t row = 0; row < count; ++row) {
        for (std::size_t column = 0; column < width; ++column)
            means[column] += rows[(row * width) + column];
    }
    for (double& mean : means)
        mean /= static_cast<double>(count);
    return means;
}

/// A sample that is small beside the number of columns shows correlations that are not there, so
/// the diagonal gains by their ratio. A column that was always 0 still counts a little.
void damp(Matrix& moments, Index samples)
{
    const float share =
        0.005F + (0.5F * static_cast<float>(moments.rows()) / static_cast<float>(samples));
    const float mean = moments.diagonal().mean();
    moments.diagonal().array() = (moments.diagonal().array() * (1 + share)) + (0.0005F * mean);
}

/// One output channel's weights on their way to codes.
struct Row {
    const LayerMatrix& matrix;
    std::span<const float> ideal;
    std::size_t output;

    [[nodiscard]] std::size_t element(Index column) const
    {
        return matrix.elementAt(output, column);
    }
    [[nodiscard]] float value(Index column) const { return ideal[element(column)]; }
};

/// With moments L L^T, errors e cost |L^T e|^2, whose term k holds e[k] and those after it. So from
/// the last column, the strongest, to the first, each can cancel its own term.
void roundRows(const std::vector<Row>& rows, const std::vector<Index>& order, const Matrix& lower,
               const LayerProblem::Rounder& round)
{
    Matrix errors(rows.size(), lower.cols());
    for (Index end = lower.cols(); end > 0; end -= roundedColumns) {
        const Index first = std::max<Index>(end - roundedColumns, 0);
        const Index done = lower.cols() - end;
        Matrix carried =
            productOf(errors.rightCols(done), lower.block(end, first, done, end - first));
        for (Index k = end - 1; k >= first; --k) {
            for (Index i = 0; i < errors.rows(); ++i) {
                const float value = rows[i].value(order[k]);
                errors(i, k) =
                    round(rows[i].element(order[k]), value - (carried(i, k - first) / lower(k, k)))
                    - value;
            }
            for (Index j = first; j < k; ++j)
                carried.col(j - first) += lower(k, j) * errors.col(k);
        }
    }
}

/// Each weight has a latent value, whose rounding is its code. A step moves that value against the
/// gradient at the code, by the inverse of the curvature. Until the codes change, what is left of
/// earlier steps adds up, which carries them over ridges; that memory fades with the sweeps, so the
/// last ones only descend.
void learnRow(const Row& row, const QuantParams& params, const Matrix& moments,
              std::vector<std::int32_t>& best)
{
    const Codec codec = params.codec();
    const Index columns = moments.rows();
    std::vector<GroupParams> groups;
    std::vector<std::int32_t> codes;
    Vector rounded(columns);
    Vector error(columns);
    for (Index k = 0; k < columns; ++k) {
        groups.push_back(params.of(params.grouping.groupOf(row.element(k))));
        codes.push_back(best[row.element(k)]);
        rounded[k] = codec.decode(codes[k], groups[k]);
        error[k] = rounded[k] - row.value(k);
    }
    const Vector curvature = moments.diagonal();
    Vector gradient = moments * error;
    Vector latent = rounded;
    double loss = 0; // From that of the start.
    double leastLoss = 0;
    for (int sweep = 0; sweep < learningSweeps; ++sweep) {
        const float memory =
            firstMemory * std::max(0.0F, 1 - (1.1F * static_cast<float>(sweep) / learningSweeps));
        for (Index k = 0; k < columns; ++k) {
            latent[k] =
                rounded[k] + (memory * (latent[k] - rounded[k])) - (gradient[k] / curvature[k]);
            const std::int32_t code = codec.encode(latent[k], groups[k]);
            if (code == codes[k])
                continue;
            const float move = codec.decode(code, groups[k]) - rounded[k];
            loss += double{move} * ((2.0 * gradient[k]) + (double{move} * curvature[k]));
            gradient += move * moments.col(k);
            codes[k] = code;
            rounded[k] = codec.decode(code, groups[k]);
        }
        if (loss >= leastLoss)
            continue;
        leastLoss = loss;
        for (Index k = 0; k < columns; ++k)
            best[row.element(k)] = codes[k];
    }
}

} // namespace

LayerProblem::LayerProblem(const LayerMatrix& matrix, const Tensor& weight, InputSample sample)
    : m_matrix(matrix)
    , m_weight(convert(weight, DType::Float32))
    , m_sample(std::move(sample))
    , m_exactMeans(meansOf(m_sample.fitting.exact, matrix.groups * matrix.columns))
    , m_actualMeans(meansOf(m_sample.fitting.actual, matrix.groups * matrix.columns))
{
    const std::size_t count = judging().exact.size() / m_exactMeans.size();
    m_expected.resize(count * matrix.outputs());
    Eigen::Map<Matrix> expected(m_expected.data(), matrix.outputs(), count);
    forEachPiece(matrix, [&](std::size_t group, std::size_t first, std::size_t end) {
        expected.middleRows(first, end - first) =
            productOf(rowsOf(m_weight.values<float>(), matrix, first, end),
                      samplesOf(judging().exact, matrix, group));
    });
}

double LayerProblem::signal() const
{
    return std::accumulate(m_expected.begin(), m_expected.end(), 0.0,
                           [](double sum, double value) { return sum + (value * value); });
}

double LayerProblem::noise(std::span<const float> restored, std::span<const float> shift) const
{
    const Eigen::Map<const Matrix> expected(m_expected.data(), m_matrix.outputs(),
                                            m_expected.size() / m_matrix.outputs());
    std::vector<double> sums(m_matrix.outputs());
    forEachPiece(m_matrix, [&](std::size_t group, std::size_t first, std::size_t end) {
        Matrix errors = productOf(rowsOf(restored, m_matrix, first, end),
                                  samplesOf(judging().actual, m_matrix, group));
        errors -= expected.middleRows(first, end - first);
        if (!shift.empty())
            errors.colwise() += Eigen::Map<const Vector>(&shift[first], errors.rows());
        sums[first] = errors.cast<double>().squaredNorm();
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
}

std::vector<float> LayerProblem::meanShift(std::span<const float> restored, bool withEarlier) const
{
    std::vector<float> shift(m_matrix.outputs());
    forEachPiece(m_matrix, [&](std::size_t group, std::size_t first, std::size_t end) {
        const Matrix exact = rowsOf(m_weight.values<float>(), m_matrix, first, end);
        const Matrix actual = rowsOf(restored, m_matrix, first, end);
        Eigen::VectorXd sums = Eigen::VectorXd::Zero(exact.rows());
        for (Index k = 0; k < exact.cols(); ++k) {
            const std::size_t column = (group * m_matrix.columns) + k;
            sums += (m_exactMeans[column] * exact.col(k).cast<double>())
                - ((withEarlier ? m_actualMeans : m_exactMeans)[column]
                   * actual.col(k).cast<double>());
        }
        std::ranges::copy(sums, &shift[first]);
    });
    return shift;
}

void LayerProblem::prepareRounding(bool withoutMean, const Job& job)
{
    m_moments.assign(m_matrix.groups, {});
    m_ideal = toVector<float>(m_weight);
    parallelFor(m_matrix.groups,
                [&](std::size_t group) { gatherMoments(group, withoutMean, job); });
    temperIdeal(withoutMean);
}

void LayerProblem::temperIdeal(bool withoutMean)
{
    const std::span<const float> weight = m_weight.values<float>();
    const auto partWay = [&](double share) {
        std::vector<float> values(weight.size());
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = weight[i] + (static_cast<float>(share) * (m_ideal[i] - weight[i]));
        return values;
    };
    const auto noiseAt = [&](double share) {
        const std::vector<float> values = partWay(share);
        return noise(values, withoutMean ? meanShift(values, true) : std::vector<float>());
    };
    if (std::ranges::equal(m_ideal, weight))
        return;
    // The noise is a parabola in the share.
    const double atNone = noiseAt(0);
    const double atHalf = noiseAt(0.5);
    const double bend = 2 * (noiseAt(1) - (2 * atHalf) + atNone);
    const double slope = (2 * (atHalf - atNone)) - (bend / 2);
    m_ideal =
        bend > 0 ? partWay(std::clamp(-slope / (2 * bend), 0.0, 1.0)) : toVector<float>(m_weight);
}

void LayerProblem::gatherMoments(std::size_t group, bool withoutMean, const Job& job)
{
    const auto columns = static_cast<Index>(m_matrix.columns);
    Matrix actual = samplesOf(m_sample.fitting.actual, m_matrix, group).transpose();
    for (Index k = 0; withoutMean && k < columns; ++k)
        actual.col(k).array() -= static_cast<float>(m_actualMeans[(group * columns) + k]);
    Moments& own = m_moments[group];
    std::vector<Index>& order = own.order;
    Matrix& moments = own.products;
    order.resize(columns);
    std::iota(order.begin(), order.end(), 0);
    const Vector energy = actual.colwise().squaredNorm();
    if (energy.allFinite())
        std::ranges::sort(order, {}, [&](Index k) { return std::pair(energy[k], k); });
    actual = Matrix(actual(Eigen::all, order));

    moments.setZero(columns, columns);
    parallelChunks(columns, multipliedRows, [&](std::size_t first, std::size_t end) {
        job.throwIfCancelled();
        moments.block(first, first, columns - first, end - first) =
            productOf(actual.rightCols(columns - first), actual.middleCols(first, end - first),
                      Transposed::Left);
    });
    damp(moments, actual.rows());
    if (moments.allFinite() && moments.diagonal().minCoeff() >= FLT_MIN)
        own.factor = Cholesky::of(moments, job);
    // Such as for an input that never varies. Under the identity, the nearest codes are the best.
    if (!own.factor) {
        moments.setIdentity();
        return;
    }
    // What the earlier layers have lost of the result is regressed on the input that is left.
    const Matrix lost = samplesOf(m_sample.fitting.exact, m_matrix, group)
        - samplesOf(m_sample.fitting.actual, m_matrix, group);
    if (lost.isZero(0))
        return;
    const Cholesky& factor = *own.factor;
    parallelChunks(m_matrix.rows, multipliedRows, [&](std::size_t first, std::size_t end) {
        job.throwIfCancelled();
        const std::size_t before = group * m_matrix.rows;
        const Matrix missing = productOf(
            rowsOf(m_weight.values<float>(), m_matrix, before + first, before + end), lost);
        const Matrix change = factor.divide(productOf(missing, actual));
        for (Index k = 0; k < columns; ++k) {
            for (Index row = 0; row < change.rows(); ++row)
                m_ideal[m_matrix.elementAt(before + first + row, own.order[k])] += change(row, k);
        }
    });
}

void LayerProblem::roundCompensating(const Rounder& round, const Job& job) const
{
    forEachPiece(m_matrix, [&](std::size_t group, std::size_t first, std::size_t end) {
        job.throwIfCancelled();
        const Moments& own = m_moments[group];
        std::vector<Row> rows;
        for (std::size_t output = first; output < end; ++output)
            rows.push_back({m_matrix, m_ideal, output});
        roundRows(rows, own.order, own.factor ? own.factor->lower() : own.products, round);
    });
}

std::vector<std::int32_t> LayerProblem::learnRounding(const QuantParams& params,
                                                      std::vector<std::int32_t> codes,
                                                      const Job& job) const
{
    parallelFor(m_matrix.groups, [&](std::size_t group) {
        const Moments& own = m_moments[group];
        Matrix moments(own.products.rows(), own.products.cols());
        for (Index k = 0; k < moments.cols(); ++k) {
            for (Index j = k; j < moments.rows(); ++j)
                moments(own.order[j], own.order[k]) = moments(own.order[k], own.order[j]) =
                    own.products(j, k);
        }
        parallelFor(m_matrix.rows, [&](std::size_t row) {
            job.throwIfCancelled();
            learnRow({m_matrix, m_ideal, (group * m_matrix.rows) + row}, params, moments, codes);
        });
    });
    return codes;
}

} // namespace quantscope
