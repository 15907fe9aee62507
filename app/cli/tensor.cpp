#include "app/cli/reporting.h"
#include "engine/data/array_file.h"
#include "engine/data/array_writer.h"
#include "engine/quantizers/array_quantization.h"

namespace quantscope::cli {
namespace {

Tensor readArray(const Path& path)
{
    const ArrayFile file(path);
    if (file.names().size() > 1)
        throw badInput(shown(path), " holds ", file.names().size(),
                       " arrays. Save the one that is meant as a .npy file.");
    return file.open(file.names().front()).readAll();
}

} // namespace

ExitCode runTensor(const TensorArguments& arguments, const Context& context)
{

    ArrayRequest request{parseScheme(arguments.scheme, Role::Array),
                         parseConvention(arguments.convention)};
    const Tensor array = readArray(arguments.input);
    if (!arguments.scale.empty())
        request.scales = readArray(arguments.scale);
    if (!arguments.zeroPoint.empty())
        request.zeroPoints = readArray(arguments.zeroPoint);
    StagedOutput output(arguments.output, {arguments.input, arguments.scale, arguments.zeroPoint});
    const ArrayResult result = quantizeArray(array, request, *context.backend, context.job);
    writeNpz(result.arrays(), output);
    context.job.throwIfCancelled();
    output.commit();

    const std::string scheme = toString(request.scheme, Role::Array);
    const std::size_t scales = result.quantized.params.scales.size();
    if (context.console.wantsJson()) {
        Json json{{"scheme", scheme},
                  {"convention", nameOf(request.convention)},
                  {"shape", array.shape()},
                  {"scales", scales},
                  {"packed_bytes", result.quantized.codes.byteSize()},
                  {"mse", result.stats.mse()},
                  {"max_abs_error", result.stats.maxAbsError}};
        putSqnr(json, result.stats.sqnr());
        printJson(context.console, json);
    } else {
        context.console.print(concat(
            "Wrote ", shown(arguments.output), ": ", toString(array.shape()), " as ", scheme,
            ", with ", countOf(scales, "scale"), ". SQNR: ", toString(result.stats.sqnr()), ".\n"));
    }
    return ExitCode::Done;
}

} // namespace quantscope::cli
