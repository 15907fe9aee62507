#pragma once

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/export/model_export.h"
#include "engine/workspace/workspace.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"

namespace quantscope::test {

/// A weight of Gaussian values, which differ from one name to another.
inline NamedTensor weightOf(const std::string& name, const Shape& shape)
{
    return {name, Tensor::from(shape, gaussian(elementCount(shape), name.back()))};
}

/// A node that is named after its result.
inline Node nodeOf(const std::string& op, std::vector<std::string> inputs,
                   const std::string& result, std::vector<Attribute> attributes = {})
{
    return {op, std::move(inputs), {result}, std::move(attributes), result};
}

/// The model with eight samples of noise.
inline Workspace workspaceOf(GraphFile file)
{
    return Workspace(std::make_shared<Model>(std::move(file)), makeCpuBackend())
        .withData({"random", 8});
}

inline Recipe recipeOf(const char* weights, const char* activations,
                       const Destination& destination = {})
{
    Recipe recipe{parseScheme(weights, Role::Weight), parseScheme(activations, Role::Activation)};
    recipe.setDestination(destination);
    return recipe;
}

inline QuantizedModel exportOf(const Workspace& workspace, const Plan& plan)
{
    return buildQuantizedModel(workspace.model(), plan, BuildFor::Target, workspace.backend());
}

/// The edge of a node's input; a test that finds none ends there.
inline const EdgePlan& edgeOf(const Plan& plan, const std::string& node, std::size_t input)
{
    const EdgePlan* edge = plan.nodes.at(node).edgeAt(input);
    if (edge == nullptr)
        throw failure("Nothing is planned for the input ", input, " of ", node);
    return *edge;
}

} // namespace quantscope::test
