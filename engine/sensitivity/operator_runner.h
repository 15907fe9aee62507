#pragma once

#include "engine/model/gradients/backward_step.h"
#include "engine/runtime/runtime.h"

#include <shared_mutex>

namespace quantscope {

/// Has a runtime run single nodes. It loads one tiny model for each operator, attributes and types,
/// whose operands are all inputs. So weights are read where they lie, and never copied.
class OperatorRunner final : public Calculator {
public:
    /// The nodes come from `file`, or from gradient rules. All arguments must outlive this object.
    OperatorRunner(const Runtime& runtime, const GraphFile& file, const Job& job);

    [[nodiscard]] std::vector<Tensor> run(const Node& node, std::int64_t opset,
                                          const std::vector<Tensor>& inputs) const override;

private:
    struct Loaded {
        Session session;
        std::vector<std::string> inputs;  ///< Empty where one is left out.
        std::vector<std::string> outputs; ///< Those that are tensors.
        std::vector<std::size_t> places;  ///< Of each of those among the node's outputs.
    };

    [[nodiscard]] Loaded load(const Node& node, std::int64_t opset,
                              const std::vector<Tensor>& inputs) const;

    const Runtime& m_runtime;
    const GraphFile& m_file;
    Job m_job;
    mutable std::shared_mutex m_loading;
    mutable std::unordered_map<std::string, Loaded> m_loaded;
};

} // namespace quantscope
