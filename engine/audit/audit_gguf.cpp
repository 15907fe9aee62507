// The part of the Audit that reads GGUF files.

#include "engine/audit/audit.h"
#include "engine/gguf/gguf_file.h"

namespace quantscope {

Audit::Audit(std::shared_ptr<const Model> model, std::shared_ptr<const GgufFile> quantized)
    : m_model(std::move(model))
    , m_gguf(std::move(quantized))
    , m_matches(m_model->layers().size())
    , m_probes(m_matches.size())
    , m_watched(m_gguf->stamps())
{
    if (const std::string own = m_model->gguf()->architecture(); own != m_gguf->architecture())
        throw badInput("its architecture is ", inQuotes(m_gguf->architecture()),
                       ", but the float model's is ", inQuotes(own), '.');
    for (const Layer& layer : m_model->layers()) {
        const GgufTensor* tensor = m_gguf->find(layer.id);
        const Shape& shape = layer.weights.front().values.shape();
        // A converter may or may not store a head that is the table again.
        if (tensor == nullptr && layer.id != "output.weight")
            throw badInput("it lacks the float model's tensor ", inQuotes(layer.id), '.');
        if (tensor != nullptr && tensor->shape != shape)
            throw badInput("its tensor ", inQuotes(layer.id), " is ", toString(tensor->shape),
                           ", but the float model's is ", toString(shape), '.');
    }
}

std::optional<QuantizedTensor> Audit::blocksOf(std::size_t layer) const
{
    const std::string& name = m_model->layers().at(layer).id;
    const GgufTensor* tensor = m_gguf ? m_gguf->find(name) : nullptr;
    if (tensor == nullptr || tensor->format() == Format::None
        || (tensor->isFloat() && tensor->type == m_model->gguf()->find(name)->type))
        return std::nullopt;
    return tensor->blocks();
}

} // namespace quantscope
