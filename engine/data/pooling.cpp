#include "engine/data/pooling.h"

#include "engine/data/model_folder.h"
#include "engine/data/text/json_file.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

struct PoolingSpelling {
    PoolingMode mode;
    const char* name; ///< As a value of `pooling_mode`.
    const char* flag; ///< As older files switch it on.
};

/// Older files concatenate their modes in this order.
constexpr std::array<PoolingSpelling, 6> poolingSpellings{
    {{.mode = PoolingMode::FirstToken, .name = "cls", .flag = "pooling_mode_cls_token"},
     {.mode = PoolingMode::Max, .name = "max", .flag = "pooling_mode_max_tokens"},
     {.mode = PoolingMode::Mean, .name = "mean", .flag = "pooling_mode_mean_tokens"},
     {.mode = PoolingMode::SumByRootOfLength,
      .name = "mean_sqrt_len_tokens",
      .flag = "pooling_mode_mean_sqrt_len_tokens"},
     {.mode = PoolingMode::MeanWeightedByPosition,
      .name = "weightedmean",
      .flag = "pooling_mode_weightedmean_tokens"},
     {.mode = PoolingMode::LastToken, .name = "lasttoken", .flag = "pooling_mode_lasttoken"}}};

struct SentenceModule {
    std::string type; ///< The name of its class, without the package.
    Path folder;
};

std::vector<SentenceModule> sentenceModulesOf(const Path& model)
{
    const Path path = companionOf(model, "modules.json");
    if (path.empty())
        return {};
    return readJsonFile(path, [&path](const nlohmann::json& json) {
        std::vector<SentenceModule> modules;
        for (const nlohmann::json& item : json) {
            if (const auto type = valueOr<std::string>(item, "type", ""); !type.empty())
                modules.push_back(
                    {.type = type.substr(type.rfind('.') + 1),
                     .folder = path.parent_path() / valueOr<std::string>(item, "path", "")});
        }
        return modules;
    });
}

std::vector<PoolingMode> poolingModesIn(const nlohmann::json& json)
{
    const auto modeSpelled = [](const std::string& word, const char* PoolingSpelling::* way) {
        const auto* found = std::ranges::find(poolingSpellings, word, way);
        if (found == poolingSpellings.end())
            throw badInput("it asks for the pooling ", inQuotes(word),
                           ", which is not known here. Export the model with its pooling.");
        return found->mode;
    };
    std::vector<PoolingMode> modes;
    for (const nlohmann::json& name : partOf(json, "pooling_mode")) // It is one name, or a list.
        modes.push_back(modeSpelled(lowerCase(name.get<std::string>()), &PoolingSpelling::name));
    if (!modes.empty())
        return modes;
    for (const auto& item : json.items()) {
        if (item.key().starts_with("pooling_mode_") && item.value() == true)
            modes.push_back(modeSpelled(item.key(), &PoolingSpelling::flag));
    }
    std::ranges::sort(modes);
    return modes.empty() ? Pooling().modes : modes;
}

} // namespace

Path poolingFileOf(const Path& model)
{
    const std::vector<SentenceModule> modules = sentenceModulesOf(model);
    const auto found = std::ranges::find(modules, "Pooling", &SentenceModule::type);
    return found != modules.end() ? found->folder / "config.json"
                                  : companionOf(model, "1_Pooling/config.json");
}

std::vector<double> poolingWeights(PoolingMode mode, const std::vector<std::size_t>& places)
{
    std::vector<double> weights(places.size(), 1);
    if (mode == PoolingMode::FirstToken || mode == PoolingMode::LastToken) {
        std::ranges::fill(weights, 0);
        (mode == PoolingMode::FirstToken ? weights.front() : weights.back()) = 1;
    } else if (mode == PoolingMode::MeanWeightedByPosition) {
        std::ranges::transform(places, weights.begin(),
                               [](std::size_t place) { return place + 1; });
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights)
        weight /= mode == PoolingMode::SumByRootOfLength ? std::sqrt(sum) : sum;
    return weights;
}

Pooling poolingOf(const Path& model)
{
    Pooling pooling;
    for (const auto& [type, folder] : sentenceModulesOf(model)) {
        // Neither normalizing nor dropout, which is for training, changes a cosine.
        if (type != "Transformer" && type != "Pooling" && type != "Normalize" && type != "Dropout")
            pooling.unapplied.push_back(inQuotes(type));
    }
    if (const Path path = poolingFileOf(model); !path.empty()) {
        pooling.modes = readJsonFile(path, poolingModesIn);
        pooling.isStated = true;
    }
    return pooling;
}

} // namespace quantscope
