#include "engine/data/seq2seq_folder.h"

#include "engine/data/folder_listing.h"

#include <algorithm>
#include <array>
#include <map>

namespace quantscope {
namespace {

using PartRole = ModelPart::Role;
using PartPaths = std::map<PartRole, Path>;

/// In the order of the roles, in which no name starts with an earlier one.
constexpr std::array<std::string_view, 4> partNames{"encoder_model", "decoder_model_merged",
                                                    "decoder_model", "decoder_with_past_model"};

/// Returns the role of a file, and what follows that in its name.
std::optional<std::pair<PartRole, std::string>> roleAndVariantOf(const Path& file)
{
    const std::string stem = file.stem().string();
    const auto* name = std::ranges::find_if(
        partNames, [&stem](std::string_view each) { return stem.starts_with(each); });
    if (name == partNames.end() || !hasExtension(file, {".onnx"}) || isFolder(file))
        return std::nullopt;
    return std::pair(static_cast<PartRole>(name - partNames.begin()), stem.substr(name->size()));
}

std::map<std::string, PartPaths> variantsIn(const Path& folder)
{
    std::map<std::string, PartPaths> variants;
    for (const Path& file : isFolder(folder) ? entriesOf(folder) : std::vector<Path>()) {
        if (const auto found = roleAndVariantOf(file))
            variants[found->second].emplace(found->first, file);
    }
    return variants;
}

bool hasDecoder(const PartPaths& paths)
{
    return paths.contains(PartRole::MergedDecoder) || paths.contains(PartRole::FirstDecoder);
}

/// A merged decoder does the work of the other two.
std::vector<ModelPart> partsOf(const PartPaths& paths)
{
    std::vector<ModelPart> parts;
    for (const auto& [role, path] : paths) {
        if (role <= PartRole::MergedDecoder || !paths.contains(PartRole::MergedDecoder))
            parts.push_back({role, path});
    }
    return parts;
}

} // namespace

std::vector<ModelPart> partsIn(const Path& folder)
{
    if (!isFolder(folder))
        return {};
    std::vector<PartPaths> others;
    for (const Path& place : {folder, folder / "onnx"}) {
        if (std::error_code ignored; std::filesystem::exists(place / "model.onnx", ignored))
            return {};
        for (const auto& [variant, paths] : variantsIn(place)) {
            if (!paths.contains(PartRole::Encoder) || !hasDecoder(paths))
                continue;
            if (variant.empty())
                return partsOf(paths);
            others.push_back(paths);
        }
    }
    if (others.size() <= 1)
        return others.empty() ? std::vector<ModelPart>() : partsOf(others.front());
    std::vector<std::string> names;
    names.reserve(others.size());
    for (const PartPaths& paths : others)
        names.push_back(shown(paths.at(PartRole::Encoder).lexically_relative(folder)));
    throw badInput("The folder ", shown(folder),
                   " holds no 'encoder_model.onnx', and several variants: ", listOf(names),
                   ". Add the float files, or name one file of a variant to compare.");
}

std::vector<ModelPart> partsOfVariant(const Path& path, const Seq2Seq& original)
{
    const auto named = roleAndVariantOf(path);
    if (!named) {
        std::vector<ModelPart> parts = partsIn(path);
        if (parts.empty())
            throw badInput(shown(path),
                           " is neither a folder with an encoder and a decoder, nor "
                           "one of their files, such as 'encoder_model_int8.onnx'.");
        return parts;
    }
    std::map<std::string, PartPaths> variants =
        variantsIn(std::filesystem::absolute(path).parent_path());
    PartPaths paths = variants[named->second];
    if (named->first > PartRole::MergedDecoder)
        paths.erase(PartRole::MergedDecoder);
    paths[named->first] = path;
    PartPaths ofOriginal;
    for (const ModelPart& part : original.parts)
        ofOriginal.emplace(part.role, part.path);
    for (PartPaths& spare : std::array{variants[""], ofOriginal}) {
        if (paths.contains(PartRole::FirstDecoder) || paths.contains(PartRole::CachedDecoder))
            spare.erase(PartRole::MergedDecoder);
        paths.merge(spare);
    }
    if (!hasDecoder(paths))
        throw badInput("There is no 'decoder_model.onnx' to go with ", shown(path), '.');
    return partsOf(paths);
}

} // namespace quantscope
