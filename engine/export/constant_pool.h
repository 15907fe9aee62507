#pragma once

#include "engine/tensor/tensor.h"

#include <map>
#include <optional>

namespace quantscope {

/// Recognizes a tensor that has been stored before, by its content. It keeps only digests, so the
/// tensors of a large model can leave memory as soon as they are made.
class ConstantPool {
public:
    enum class Relation { Same, Reshaped, Transposed };

    struct Match {
        std::string name;
        Relation relation;
    };

    /// A stored tensor that `tensor` can be made from, if there is one.
    [[nodiscard]] std::optional<Match> find(const Tensor& tensor) const;
    void add(const std::string& name, const Tensor& tensor);

private:
    struct Entry {
        std::string name;
        Shape shape;
        std::size_t digest;
    };

    /// The type, the number of elements, and a checksum that does not depend on their order.
    using Key = std::tuple<DType, std::size_t, std::uint64_t>;
    [[nodiscard]] static Key keyOf(const Tensor& tensor);

    std::multimap<Key, Entry> m_entries;
};

} // namespace quantscope
