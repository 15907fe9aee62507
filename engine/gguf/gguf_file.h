#pragma once

#include "engine/base/input_file.h"
#include "engine/quant/quantizer.h"
#include <map>

struct gguf_context;

namespace quantscope {

[[nodiscard]] bool isGgufPath(const Path& path);

/// The first of the files that a split model's path belongs to, and any other path as it is.
[[nodiscard]] Path firstShardOf(const Path& path);

struct GgufTensor {
    std::string name;
    Shape shape;  ///< With a row's length last, which is the reverse of ggml's order.
    int type = 0; ///< As ggml numbers it.
    Tensor bytes; ///< They map the file, and keep it open.

    /// `None` for float32, and for a type such as i32.
    [[nodiscard]] Format format() const;
    [[nodiscard]] bool isFloat() const;
    [[nodiscard]] bool isQuantized() const { return format() != Format::None && !isFloat(); }

    /// Of a tensor that has a `format()`.
    [[nodiscard]] QuantizedTensor blocks() const;

    /// A float tensor as it is stored, and a quantized one decoded. Throws for any other.
    [[nodiscard]] Tensor values() const;
};

/// A GGUF file, or all the shards of a split one. Opening reads only their headers.
class GgufFile {
public:
    explicit GgufFile(const Path& path);

    [[nodiscard]] const std::vector<GgufTensor>& tensors() const { return m_tensors; }
    /// Null if there is none of that name.
    [[nodiscard]] const GgufTensor* find(const std::string& name) const;
    [[nodiscard]] const std::vector<FileStamp>& stamps() const { return m_stamps; }

    /// Empty if the key is missing or holds no text.
    [[nodiscard]] std::string text(const std::string& key) const;
    [[nodiscard]] std::string architecture() const { return text("general.architecture"); }

    /// A number under the architecture's name, such as "llama.block_count" for "block_count".
    [[nodiscard]] std::optional<double> setting(const std::string& key) const;

    [[nodiscard]] const gguf_context* metadata() const { return m_metadata.get(); }

private:
    std::shared_ptr<gguf_context> readShard(const Path& path);

    std::vector<GgufTensor> m_tensors;
    std::map<std::string, std::size_t> m_places;
    std::vector<FileStamp> m_stamps;
    std::shared_ptr<gguf_context> m_metadata; ///< Of the first shard.
};

} // namespace quantscope
