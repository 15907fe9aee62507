#pragma once

namespace quantscope {

/// Whether ONNX Runtime, on this machine, adds pairs of uint8 by int8 products in 16 bits, where
/// they can saturate. It does on x86 CPUs that have AVX2 but no VNNI.
[[nodiscard]] bool byteProductsSaturateHere();

} // namespace quantscope
