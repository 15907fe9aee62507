#include "engine/runtime/plugin_provider.h"

#include "engine/runtime/ort_messages.h"
#include "engine/runtime/runtime_library.h"

#include <algorithm>
#include <mutex>

namespace quantscope {
namespace {

constexpr std::uint32_t firstApiWithPlugins = 23;
constexpr std::uint32_t firstApiWithAssignments = 24;

/// Calls a function whose last two arguments receive an array and its length.
template <typename Item, typename Function, typename Owner>
std::vector<const Item*> listFrom(const OrtLibrary& ort, Function OrtApi::* function, Owner* owner)
{
    const Item* const* items = nullptr;
    const auto count = ort.get<std::size_t>(function, owner, &items);
    return {items, items + count};
}

/// Some plugins take their name from this. libonnxruntime_providers_qnn.so gives
/// "QNNExecutionProvider".
std::string registrationNameOf(const Path& library)
{
    const std::string file = library.filename().string();
    std::string name = file.substr(0, file.find('.'));
    name.erase(0, name.rfind('_') + 1);
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    return name + "ExecutionProvider";
}

/// Null if the plugin adds no device.
const OrtEpDevice* addDevices(const OrtLibrary& ort, const Path& library)
{
    auto* environment = const_cast<OrtEnv*>(ort.environment());
    const auto before = listFrom<OrtEpDevice>(ort, &OrtApi::GetEpDevices, environment);
    ort.call(&OrtApi::RegisterExecutionProviderLibrary, environment,
             registrationNameOf(library).c_str(), library.c_str());
    for (const OrtEpDevice* device :
         listFrom<OrtEpDevice>(ort, &OrtApi::GetEpDevices, environment)) {
        if (std::ranges::count(before, device) == 0)
            return device;
    }
    return nullptr;
}

} // namespace

void registerPlugin(OrtLibrary& ort)
{
    const Path& given = ort.info.plugin.library;
    std::error_code error;
    if (!std::filesystem::is_regular_file(given, error))
        throw badInput("There is no provider's library at ", shown(given),
                       ". Name a file such as libonnxruntime_providers_qnn.so.");
    requireLibraryWith(given, "a plugin execution provider", "CreateEpFactories");
    if (ort.apiVersion < firstApiWithPlugins)
        throw badInput(ort.info.title(), " takes no plugin providers. Choose 1.",
                       firstApiWithPlugins, " or newer with --runtime.");
    static std::mutex mutex;
    static std::map<std::pair<const OrtApi*, Path>, const OrtEpDevice*> registered;
    const std::scoped_lock lock(mutex);
    const std::pair key(ort.api, std::filesystem::canonical(given));
    try {
        if (!registered.contains(key))
            registered.emplace(key, addDevices(ort, key.second));
    } catch (const OrtFault& fault) {
        throw badInput(ort.info.title(), " cannot use the provider ", shown(given), ". ",
                       plainMessage(fault.what()),
                       " If it was made for another version, choose that with --runtime.");
    }
    ort.pluginDevice = registered.at(key);
    if (ort.pluginDevice == nullptr)
        throw badInput("The provider ", shown(given), " finds no device to run on, under ",
                       ort.info.title(), '.');
    ort.info.pluginName = printable(ort.api->EpDevice_EpName(ort.pluginDevice));
    // Without an NPU, the QNN provider does not look for the simulator that comes with it.
    if (const Path backend = key.second.parent_path() / "libQnnHtp.so";
        std::filesystem::exists(backend, error)
        && !ort.info.plugin.options.contains("backend_type"))
        ort.info.plugin.options.emplace("backend_path", backend);
}

void appendPlugin(const OrtLibrary& ort, OrtSessionOptions* options)
{
    std::vector<const char*> keys;
    std::vector<const char*> values;
    for (const auto& [key, value] : ort.info.plugin.options) {
        keys.push_back(key.c_str());
        values.push_back(value.c_str());
    }
    ort.call(&OrtApi::AddSessionConfigEntry, options, "session.record_ep_graph_assignment_info",
             "1");
    ort.call(&OrtApi::SessionOptionsAppendExecutionProvider_V2, options,
             const_cast<OrtEnv*>(ort.environment()), &ort.pluginDevice, std::size_t{1}, keys.data(),
             values.data(), keys.size());
}

std::optional<std::vector<NodeOnCpu>> nodesLeftToCpu(const OrtLibrary& ort,
                                                     const OrtSession* session)
{
    if (ort.pluginDevice == nullptr || ort.apiVersion < firstApiWithAssignments)
        return std::nullopt;
    std::vector<NodeOnCpu> nodes;
    for (const OrtEpAssignedSubgraph* part :
         listFrom<OrtEpAssignedSubgraph>(ort, &OrtApi::Session_GetEpGraphAssignmentInfo, session)) {
        if (ort.get<const char*>(&OrtApi::EpAssignedSubgraph_GetEpName, part)
            != std::string_view("CPUExecutionProvider"))
            continue;
        for (const OrtEpAssignedNode* node :
             listFrom<OrtEpAssignedNode>(ort, &OrtApi::EpAssignedSubgraph_GetNodes, part))
            nodes.push_back({ort.get<const char*>(&OrtApi::EpAssignedNode_GetName, node),
                             ort.get<const char*>(&OrtApi::EpAssignedNode_GetOperatorType, node)});
    }
    return nodes;
}

} // namespace quantscope
