#include "engine/export/gguf_export.h"

#include "engine/gguf/gguf_writer.h"
#include "engine/plan/weight_stages.h"

#include <cctype>

namespace quantscope {

void writeGgufExport(const Model& model, const Plan& plan, const Backend& backend,
                     std::ostream& stream, const Job& job)
{
    GgufTypes types;
    std::map<std::string, std::pair<std::size_t, Quantizer>> quantizers;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        if (const std::optional<Quantizer>& quantizer = plan.layers[i].weights.front()) {
            types.emplace(model.layers()[i].id, quantizer->scheme.format);
            quantizers.emplace(model.layers()[i].id, std::pair(i, *quantizer));
        }
    }
    const auto encode = [&](const std::string& name) {
        const auto& [place, quantizer] = quantizers.at(name);
        job.report("Quantizing the tensors", place, plan.layers.size());
        if (const QuantizedTensor* fitted = plan.layers[place].fittedCodes(0))
            return fitted->codes;
        const LayerWeight& weight = model.layers()[place].weights.front();
        const Quantizer& own = quantizer;
        return about("The weight " + inQuotes(name), [&] {
            return quantizeInStages(weight.values, weight.axes, own, backend, job).front().codes;
        });
    };
    writeGguf(*model.gguf(), types, encode, stream);
}

std::string tensorTypesOf(const Model& model, const Plan& plan)
{
    std::string text;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const std::string& name = model.layers()[i].id;
        const Format type = plan.layers[i].quantizesWeights() ? plan.layers[i].asked.weights.format
                                                              : model.gguf()->find(name)->format();
        // Each name is a regular expression, and ends at a space or an equals sign.
        text += '^';
        for (const char letter : name) {
            const bool isPlain =
                std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
            text += letter == '.' ? "\\." : std::string(1, isPlain ? letter : '.');
        }
        text += concat("$=", type == Format::None ? "f32" : infoOf(type).name, '\n');
    }
    return text;
}

} // namespace quantscope
