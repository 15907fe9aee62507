#include "engine/report/result_parts.h"

namespace quantscope {

std::string renderArray(const ArrayRequest& request, const ArrayResult& result, const Path& output,
                        Style style)
{
    const Shape& shape = result.quantized.codes.shape();
    const std::string scheme = toString(request.scheme, Role::Array);
    const std::size_t scales = result.quantized.params.scales.size();
    if (style == Style::Text) {
        return concat("Wrote ", shown(output), ": ", toString(shape), " as ", scheme, ", with ",
                      countOf(scales, "scale"), ". SQNR: ", toString(result.stats.sqnr()), ".\n");
    }
    Json json{{"scheme", scheme},
              {"convention", nameOf(request.convention)},
              {"shape", shape},
              {"scales", scales},
              {"packed_bytes", result.quantized.codes.byteSize()},
              {"mse", result.stats.mse()},
              {"max_abs_error", result.stats.maxAbsError}};
    putSqnr(json, result.stats.sqnr());
    return dumped(json);
}

} // namespace quantscope
