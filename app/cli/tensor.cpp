#include "app/cli/commands.h"
#include "engine/data/array_file.h"
#include "engine/data/array_writer.h"
#include "engine/frameworks/array_quantization.h"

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

    context.console.print(renderArray(request, result, arguments.output, context.console.style()));
    return ExitCode::Done;
}

} // namespace quantscope::cli
