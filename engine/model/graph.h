#pragma once

#include "engine/tensor/tensor.h"

#include <functional>
#include <map>
#include <optional>
#include <variant>

namespace quantscope {

// An editable ONNX graph, free of protobuf. Each `unparsed` member holds the encoded fields that
// the engine has no use for, so that they reach the exported file unchanged.

struct Graph;

struct Attribute {
    using Value = std::variant<std::monostate, std::int64_t, float, std::string,
                               std::vector<std::int64_t>, std::vector<float>, Tensor>;

    std::string name;
    Value value; ///< `monostate` for the kinds that stay in `unparsed`.
    std::string unparsed;
};

struct Node {
    std::string op;
    std::vector<std::string> inputs; ///< An empty name is an optional input left out.
    std::vector<std::string> outputs;
    std::vector<Attribute> attributes;
    std::string name;
    std::string domain; ///< Empty for ONNX's own operators.
    std::vector<Graph> subgraphs;
    std::string unparsed;

    /// Whether this is ONNX's own operator `type`.
    [[nodiscard]] bool is(std::string_view type) const { return domain.empty() && op == type; }
    [[nodiscard]] bool isAnyOf(std::initializer_list<std::string_view> types) const;

    /// Empty where there is no such input or output.
    [[nodiscard]] const std::string& input(std::size_t index) const;
    [[nodiscard]] const std::string& output(std::size_t index = 0) const;

    /// The first that is not left out, as an LSTM's may be.
    [[nodiscard]] const std::string& firstOutput() const;

    /// Null unless the attribute is there and of type `T`.
    template <typename T>
    [[nodiscard]] const T* attribute(std::string_view key) const
    {
        for (const Attribute& candidate : attributes) {
            if (candidate.name == key)
                return std::get_if<T>(&candidate.value);
        }
        return nullptr;
    }

    template <typename T>
    [[nodiscard]] T attributeOr(std::string_view key, const T& fallback) const
    {
        const T* value = attribute<T>(key);
        return value != nullptr ? *value : fallback;
    }

    void setAttribute(const std::string& key, Attribute::Value value);
};

/// The declared type of an input, an output or an inner value.
struct ValueInfo {
    static constexpr std::int64_t anyLength = -1;

    std::string name;
    DType dtype = DType::Undefined; ///< Undefined for sequences, maps and the like.
    std::optional<Shape> shape;     ///< Unset where even the rank is unknown.
    std::string unparsed;           ///< If not empty, it is written in place of type and shape.
};

/// "float32 [?, 3, 224, 224]".
[[nodiscard]] std::string describeType(const ValueInfo& info);

struct Graph {
    std::string name;
    std::string attributeName; ///< In a subgraph: the attribute of its node that holds it.
    std::vector<Node> nodes;
    std::vector<NamedTensor> initializers;
    std::vector<ValueInfo> inputs;
    std::vector<ValueInfo> outputs;
    std::vector<ValueInfo> valueInfo;
    std::vector<std::string> unparsedInitializers; ///< Names of string and sparse constants.
    std::string unparsed;
};

/// A graph with all else that an .onnx file holds.
struct GraphFile {
    std::int64_t irVersion = 0;
    std::map<std::string, std::int64_t> opsets; ///< By domain; ONNX's own is "".
    Graph graph;
    std::string unparsed;

    [[nodiscard]] std::int64_t opset() const { return opsets.contains("") ? opsets.at("") : 0; }
};

/// Calls `visit` on `graph` and then on its subgraphs, to any depth.
void forEachGraph(Graph& graph, const std::function<void(Graph&)>& visit);
void forEachGraph(const Graph& graph, const std::function<void(const Graph&)>& visit);

/// Where a node lies in a model.
struct NodePlace {
    std::size_t outermost =
        0;             ///< In the main graph: its own place, or that of the node it is inside.
    std::string scope; ///< Such as "If_0/then_branch/"; empty in the main graph.
};

/// Calls `visit` on every node, with those of a node's subgraphs right after it.
void forEachNode(const Graph& graph,
                 const std::function<void(const Node&, const NodePlace&)>& visit);

/// The nodes of `graph` in their places, followed by those of its subgraphs, with all their
/// constants. It is for looking things up in a normalized graph, and cannot be run.
[[nodiscard]] Graph flattened(const Graph& graph);

/// The values of enclosing graphs that the node's subgraphs read.
[[nodiscard]] std::vector<std::string> capturedNames(const Node& node);

/// Drops the nodes of a sorted graph that no output depends on. Subgraphs are left as they are.
void removeDeadNodes(Graph& graph);

/// Drops the initializers and declared types that nothing in `graph` refers to.
void removeUnusedConstants(Graph& graph);

} // namespace quantscope
