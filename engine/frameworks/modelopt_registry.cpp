#include "engine/frameworks/modelopt.h"

#include <map>
#include <mutex>

namespace quantscope::modelopt {
namespace {

struct Registry {
    std::mutex mutex;
    std::map<std::string, Entrypoint> entrypoints;
};

Registry& registry()
{
    static Registry instance;
    return instance;
}

} // namespace

void registerBackend(const std::string& name, Entrypoint entrypoint)
{
    if (name.empty())
        throw badInput("A back end needs a name.");
    if (!entrypoint)
        throw badInput("The back end ", inQuotes(name), " needs a function to call.");
    const std::scoped_lock lock(registry().mutex);
    registry().entrypoints[name] = std::move(entrypoint);
}

void unregisterBackend(const std::string& name)
{
    const std::scoped_lock lock(registry().mutex);
    registry().entrypoints.erase(name);
}

bool isRegisteredBackend(const std::string& name)
{
    const std::scoped_lock lock(registry().mutex);
    return registry().entrypoints.contains(name);
}

Entrypoint findBackend(const std::string& name)
{
    const std::scoped_lock lock(registry().mutex);
    std::vector<std::string> names;
    for (const auto& [known, entrypoint] : registry().entrypoints) {
        if (known == name)
            return entrypoint;
        names.push_back(inQuotes(known));
    }
    throw badInput("No back end ", inQuotes(name), " is registered. ",
                   names.empty() ? "There are none" : "There are " + listOf(names), '.');
}

} // namespace quantscope::modelopt
