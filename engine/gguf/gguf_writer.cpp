#include "engine/gguf/gguf_writer.h"

#include "engine/base/error.h"
#include "engine/gguf/ggml_library.h"

#include <algorithm>
#include <ggml-cpp.h>
#include <llama.h>
#include <ostream>

namespace quantscope {
namespace {

/// A file names one preset, which programs show to people. This gives the one that is mostly made
/// of the type.
llama_ftype presetFor(Format type)
{
    using enum Format;
    static const std::map<Format, llama_ftype> presets{{None, LLAMA_FTYPE_ALL_F32},
                                                       {F16, LLAMA_FTYPE_MOSTLY_F16},
                                                       {Bf16, LLAMA_FTYPE_MOSTLY_BF16},
                                                       {Q80, LLAMA_FTYPE_MOSTLY_Q8_0},
                                                       {Q6K, LLAMA_FTYPE_MOSTLY_Q6_K},
                                                       {Q51, LLAMA_FTYPE_MOSTLY_Q5_1},
                                                       {Q50, LLAMA_FTYPE_MOSTLY_Q5_0},
                                                       {Q5K, LLAMA_FTYPE_MOSTLY_Q5_K_M},
                                                       {Q41, LLAMA_FTYPE_MOSTLY_Q4_1},
                                                       {Q40, LLAMA_FTYPE_MOSTLY_Q4_0},
                                                       {Q4K, LLAMA_FTYPE_MOSTLY_Q4_K_M},
                                                       {Iq4Nl, LLAMA_FTYPE_MOSTLY_IQ4_NL},
                                                       {GgmlNvFp4, LLAMA_FTYPE_MOSTLY_NVFP4},
                                                       {Iq4Xs, LLAMA_FTYPE_MOSTLY_IQ4_XS},
                                                       {GgmlMxFp4, LLAMA_FTYPE_MOSTLY_MXFP4_MOE},
                                                       {Q3K, LLAMA_FTYPE_MOSTLY_Q3_K_M},
                                                       {Iq3S, LLAMA_FTYPE_MOSTLY_IQ3_S},
                                                       {Iq3Xxs, LLAMA_FTYPE_MOSTLY_IQ3_XXS},
                                                       {Q2K, LLAMA_FTYPE_MOSTLY_Q2_K},
                                                       {Iq2S, LLAMA_FTYPE_MOSTLY_IQ2_M},
                                                       {Iq2Xs, LLAMA_FTYPE_MOSTLY_IQ2_XS},
                                                       {Iq2Xxs, LLAMA_FTYPE_MOSTLY_IQ2_XXS},
                                                       {Tq20, LLAMA_FTYPE_MOSTLY_TQ2_0},
                                                       {Iq1M, LLAMA_FTYPE_MOSTLY_IQ1_M},
                                                       {Tq10, LLAMA_FTYPE_MOSTLY_TQ1_0},
                                                       {Iq1S, LLAMA_FTYPE_MOSTLY_IQ1_S},
                                                       {Q10, LLAMA_FTYPE_MOSTLY_Q1_0}};
    return presets.at(type);
}

void declareTensor(gguf_context* header, const std::string& name, ggml_type type,
                   const Shape& shape)
{
    const ggml_context_ptr scratch(ggml_init({ggml_tensor_overhead(), nullptr, true}));
    const Shape lengths(shape.rbegin(), shape.rend());
    ggml_tensor* tensor =
        ggml_new_tensor(scratch.get(), type, static_cast<int>(lengths.size()), lengths.data());
    gguf_add_tensor(header, ggml_set_name(tensor, name.c_str()));
}

gguf_context_ptr headerFor(const GgufFile& source, const GgufTypes& types)
{
    listenToGgml();
    gguf_context_ptr header(gguf_init_empty());
    gguf_set_kv(header.get(), source.metadata());
    // These describe how the source's bytes lie.
    for (const char* key :
         {"split.no", "split.count", "split.tensors.count", GGUF_KEY_GENERAL_ALIGNMENT})
        gguf_remove_key(header.get(), key);
    std::map<Format, std::size_t> elements{{Format::None, 0}};
    for (const GgufTensor& tensor : source.tensors()) {
        const auto own = types.find(tensor.name);
        const ggml_type type =
            own != types.end() ? ggmlTypeOf(own->second) : static_cast<ggml_type>(tensor.type);
        declareTensor(header.get(), tensor.name, type, tensor.shape);
        elements[formatOfGgml(type)] += elementCount(tensor.shape);
    }
    gguf_set_val_u32(header.get(), "general.quantization_version", GGML_QNT_VERSION);
    const auto commonest =
        std::ranges::max_element(elements, {}, [](const auto& each) { return each.second; });
    gguf_set_val_u32(header.get(), "general.file_type", presetFor(commonest->first));
    return header;
}

void writePadded(std::span<const std::byte> bytes, std::ostream& stream)
{
    stream.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    stream << std::string(paddedInGguf(bytes.size()) - bytes.size(), '\0');
}

void writeHeader(const gguf_context* header, std::ostream& stream)
{
    std::vector<std::byte> bytes(gguf_get_meta_size(header));
    gguf_get_meta_data(header, bytes.data());
    writePadded(bytes, stream);
}

} // namespace

std::uint64_t paddedInGguf(std::uint64_t bytes)
{
    return GGML_PAD(bytes, std::uint64_t{GGUF_DEFAULT_ALIGNMENT});
}

std::uint64_t ggufHeaderBytes(const GgufFile& source)
{
    return gguf_get_meta_size(headerFor(source, {}).get());
}

void writeGguf(const GgufFile& source, const GgufTypes& types,
               const std::function<Tensor(const std::string&)>& encode, std::ostream& stream)
{
    writeHeader(headerFor(source, types).get(), stream);
    for (const GgufTensor& tensor : source.tensors())
        writePadded((types.contains(tensor.name) ? encode(tensor.name) : tensor.bytes).bytes(),
                    stream);
}

void writeImatrix(const std::vector<NamedTensor>& importance, const std::string& dataset,
                  std::size_t windows, std::size_t context, std::ostream& stream)
{
    listenToGgml();
    const gguf_context_ptr header(gguf_init_empty());
    const char* name = dataset.c_str();
    gguf_set_val_str(header.get(), "general.type", "imatrix");
    gguf_set_arr_str(header.get(), "imatrix.datasets", &name, 1);
    gguf_set_val_u32(header.get(), "imatrix.chunk_count", windows);
    gguf_set_val_u32(header.get(), "imatrix.chunk_size", context);
    std::vector<Tensor> tensors;
    for (const auto& [weight, sums] : importance) {
        if (weight.size() + std::string_view(".in_sum2").size() >= GGML_MAX_NAME)
            throw badInput("The name ", inQuotes(weight), " is too long for an importance matrix.");
        // A reader divides each row by its count.
        const std::int64_t matrices = sums.shape().front();
        declareTensor(header.get(), weight + ".in_sum2", GGML_TYPE_F32, sums.shape());
        declareTensor(header.get(), weight + ".counts", GGML_TYPE_F32, {matrices, 1});
        tensors.insert(tensors.end(),
                       {sums, Tensor::from({matrices}, std::vector<float>(matrices, 1))});
    }
    writeHeader(header.get(), stream);
    for (const Tensor& tensor : tensors)
        writePadded(tensor.bytes(), stream);
}

} // namespace quantscope
