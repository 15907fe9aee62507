#pragma once

#include "engine/base/input_file.h"
#include "engine/runtime/session.h"

namespace quantscope {

/// With `Plugin`, a library of the user's runs the exports, and the CPU runs the float model.
enum class Provider { Cpu, Cuda, Plugin };

/// A plugin execution provider.
struct PluginChoice {
    Path library;
    std::map<std::string, std::string> options;

    /// `text` is KEY=VALUE.
    void addOption(std::string_view text);

    bool operator==(const PluginChoice&) const = default;
};

/// Says which runtime has run a model, and where.
struct RuntimeInfo {
    std::string name;
    std::string version;
    Provider provider = Provider::Cpu;
    Path library; ///< It is empty for the bundled one.
    PluginChoice plugin;
    std::string pluginName; ///< As the plugin calls itself.

    /// Returns "cpu", "cuda" or the plugin's name.
    [[nodiscard]] std::string providerName() const;

    /// Returns "ONNX Runtime 1.26.0".
    [[nodiscard]] std::string title() const { return name + ' ' + version; }

    /// Returns "ONNX Runtime 1.26.0 on the CPU".
    [[nodiscard]] std::string description() const;

    bool operator==(const RuntimeInfo&) const = default;
};

/// A node of the graph that the runtime really runs.
struct RecordedKernel {
    Node node;
    double milliseconds = 0; ///< In one run of the model, however often a loop repeats it.
};

/// Runs a model as deployed, and finds the time of each kernel.
class KernelRecorder {
public:
    virtual ~KernelRecorder() = default;

    /// Returns the milliseconds that the whole run took.
    virtual double run(const std::vector<NamedTensor>& inputs, const Job& job) = 0;

    /// Ends the recording, and returns the nodes that have run, with their median times. In place
    /// of a node that holds subgraphs stand the nodes of those.
    [[nodiscard]] virtual std::vector<RecordedKernel> finish() = 0;
};

/// Loads and runs models. A process may use several at once, each from any thread.
///
/// A job that is stopped does not wait for a model to load. The runtime may then go on loading it
/// on a thread of its own for a while, and its result is dropped.
class Runtime {
public:
    virtual ~Runtime() = default;

    [[nodiscard]] virtual const RuntimeInfo& info() const = 0;

    /// The runtime that runs exports. It is this one unless the provider is a plugin.
    [[nodiscard]] virtual const Runtime& forExports() const { return *this; }

    /// `observed` are inner values that the session should be able to return as well.
    [[nodiscard]] virtual Session load(GraphFile file, Execution execution, const Job& job = {},
                                       const std::vector<std::string>& observed = {}) const = 0;

    /// Loads the file itself, as any other program would.
    [[nodiscard]] virtual Session loadFile(const Path& path, Execution execution,
                                           const Job& job = {}) const = 0;

    /// Returns the nodes that the runtime makes of the main graph, before it changes any layout for
    /// the CPU at hand.
    [[nodiscard]] virtual std::vector<Node> fusedNodes(const GraphFile& file,
                                                       const Job& job) const = 0;

    /// Throws if single kernels cannot be timed with this provider.
    [[nodiscard]] virtual std::unique_ptr<KernelRecorder> record(const GraphFile& file,
                                                                 const Job& job) const = 0;
};

using SharedRuntime = std::shared_ptr<const Runtime>;

/// Loading a library runs its code, so a choice comes from the user alone, and never from a
/// project, a recipe or a model.
struct RuntimeChoice {
    /// A libonnxruntime, a folder that holds one, or a Python environment or its interpreter. Empty
    /// for the bundled one.
    Path library;
    Provider provider = Provider::Cpu;
    PluginChoice plugin;

    /// `text` is "cpu", "cuda" or the path of a plugin's library.
    void setProvider(std::string_view text);
};

/// Throws if the library is no ONNX Runtime that will do, or its provider does not start. Without a
/// choice it returns the bundled library, on the CPU.
[[nodiscard]] SharedRuntime openRuntime(const RuntimeChoice& choice = {});

} // namespace quantscope
