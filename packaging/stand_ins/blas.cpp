// conda-forge's llama.cpp links 900 MB of MKL for one kind of matrix product. This library stands
// in for it under its name, and hands that product to the engine.

#include <stdexcept>

extern "C" {

/// The engine sets it. It multiplies `left` by `right` transposed, and all three lie row by row.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
void (*quantscopeMultiply)(int rows, int columns, int depth, const float* left, const float* right,
                           float* result) = nullptr;

// NOLINTNEXTLINE(readability-identifier-naming)
void cblas_sgemm(int layout, int turnsLeft, int turnsRight, int rows, int columns, int depth,
                 float alpha, const float* left, int leftStride, const float* right,
                 int rightStride, float beta, float* result, int resultStride)
{
    constexpr int byRow = 101;
    constexpr int asItIs = 111;
    constexpr int transposed = 112;
    if (quantscopeMultiply == nullptr || layout != byRow || turnsLeft != asItIs
        || turnsRight != transposed || alpha != 1 || beta != 0 || leftStride != depth
        || rightStride != depth || resultStride != columns)
        throw std::logic_error("QuantScope stands in for MKL only in llama.cpp's own product");
    quantscopeMultiply(rows, columns, depth, left, right, result);
}

// NOLINTNEXTLINE(readability-identifier-naming)
void MKL_Set_Num_Threads(int /*count*/) {}
}
