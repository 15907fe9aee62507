#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace quantscope {

/// Signal-to-quantization-noise ratio, 10 log10(sum x^2 / sum (x - x')^2).
struct Sqnr {
    enum class Status { Finite, Exact, NoSignal, NonFinite, Unmatched };

    Status status = Status::Exact;
    double db = 0; ///< Meaningful only where the status is Finite.

    [[nodiscard]] static Sqnr from(double signal, double noise);

    /// Orders any two: Exact is +infinity, and the others without a figure are -infinity.
    [[nodiscard]] double rank() const;

    /// "ok", "exact", "no_signal", "nonfinite" or "unmatched".
    [[nodiscard]] std::string_view statusName() const;
};

/// "43.9 dB", "exact", "no signal", "not finite" or "shapes differ".
[[nodiscard]] std::string toString(const Sqnr& sqnr);

/// Sums over a tensor's elements. An error is the dequantized value minus the original.
struct ErrorStats {
    std::uint64_t count = 0;
    std::uint64_t clippedCount = 0;
    double signal = 0;        ///< Sum of squared values.
    double noise = 0;         ///< Sum of squared errors.
    double clippingNoise = 0; ///< The part of `noise` that comes from clipped values.
    double maxAbsError = 0;

    /// Counts `weight` elements that all have this value and error.
    void add(double value, double error, bool clipped, std::uint64_t weight = 1);
    void merge(const ErrorStats& other);

    [[nodiscard]] Sqnr sqnr() const { return Sqnr::from(signal, noise); }
    [[nodiscard]] double mse() const;
    [[nodiscard]] double clippedFraction() const;
};

} // namespace quantscope
