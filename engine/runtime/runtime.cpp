#include "engine/runtime/runtime.h"

#include "engine/base/error.h"

#include <array>
#include <ctime>

namespace quantscope {

void PluginChoice::addOption(std::string_view text)
{
    const std::size_t sign = text.find('=');
    if (sign == 0 || sign == std::string_view::npos)
        throw badInput("A provider's option is KEY=VALUE, not ", inQuotes(text), '.');
    options[std::string(text.substr(0, sign))] = text.substr(sign + 1);
}

void RuntimeChoice::setProvider(std::string_view text)
{
    const std::string name = lowerCase(text);
    if (name == "cpu" || name == "cuda") {
        provider = name == "cpu" ? Provider::Cpu : Provider::Cuda;
    } else if (text.find_first_of("/.") != std::string_view::npos) {
        provider = Provider::Plugin;
        plugin.library = text;
    } else {
        throw badInput("Unknown provider ", inQuotes(text),
                       ". The choices are cpu, cuda and the path of a plugin's library.");
    }
}

std::string RuntimeInfo::providerName() const
{
    if (provider == Provider::Plugin)
        return pluginName;
    return provider == Provider::Cpu ? "cpu" : "cuda";
}

std::string RuntimeInfo::description() const
{
    if (provider == Provider::Plugin)
        return concat(title(), " with ", pluginName);
    return title() + (provider == Provider::Cpu ? " on the CPU" : " on the GPU (CUDA)");
}

std::string describe(const std::vector<NodeOnCpu>& nodes)
{
    std::map<std::string, std::vector<std::string>> byOperator;
    for (const auto& [id, op] : nodes)
        byOperator[op].push_back(inQuotes(id));
    std::vector<std::string> parts;
    parts.reserve(byOperator.size());
    for (const auto& [op, ids] : byOperator)
        parts.push_back(concat(op, ' ', listOf(ids, 1)));
    return nodes.empty() ? "The provider has taken every node."
                         : concat("The provider has left ", countOf(nodes.size(), "node"),
                                  " to the CPU: ", listOf(parts, parts.size()), '.');
}

double millisecondsSpent(bool isElsewhere)
{
    timespec now{};
    clock_gettime(isElsewhere ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, &now);
    return (static_cast<double>(now.tv_sec) * 1e3) + (static_cast<double>(now.tv_nsec) * 1e-6);
}

std::string_view nameOf(Execution execution)
{
    return std::array{"deployed", "exact", "emulated", "rounded"}.at(
        static_cast<std::size_t>(execution));
}

std::string_view describe(Execution execution)
{
    return std::array{"as deployed", "exactly, with nothing fused",
                      "as emulated in float operators", "with every float16 result rounded"}
        .at(static_cast<std::size_t>(execution));
}

} // namespace quantscope
