#include "engine/data/model_folder.h"

#include "engine/data/class_list.h"
#include "engine/data/folder_listing.h"
#include "engine/data/text/json_file.h"
#include "engine/gguf/gguf_file.h"
#include "engine/model/checkpoint.h"

#include <algorithm>
#include <array>
#include <set>

namespace quantscope {
namespace {

/// The ONNX files, or else the checkpoints or GGUF files, of which one file stands for all shards.
std::vector<Path> modelsIn(const Path& folder)
{
    std::vector<Path> entries = entriesOf(folder);
    if (isFolder(folder / "onnx"))
        std::ranges::copy(entriesOf(folder / "onnx"), std::back_inserter(entries));
    for (const char* ending : {".onnx", ".safetensors.index.json", ".safetensors", ".gguf"}) {
        std::vector<Path> found;
        std::ranges::copy_if(entries, std::back_inserter(found), [ending](const Path& entry) {
            return lowerCase(entry.filename().string()).ends_with(ending) && !isFolder(entry)
                && firstShardOf(entry) == entry;
        });
        if (!found.empty())
            return found;
    }
    return {};
}

constexpr std::array settingsFileNames{"config.json",
                                       "generation_config.json",
                                       "genai_config.json",
                                       "preprocessor_config.json",
                                       "processor_config.json",
                                       "video_preprocessor_config.json",
                                       "open_clip_config.json",
                                       "adapter_config.json",
                                       "tokenizer.json",
                                       "tokenizer_config.json",
                                       "special_tokens_map.json",
                                       "added_tokens.json",
                                       "vocab.txt",
                                       "vocab.json",
                                       "merges.txt",
                                       "normalizer.json",
                                       "source.spm",
                                       "target.spm",
                                       "tokenizer.model",
                                       "spiece.model",
                                       "sentencepiece.bpe.model",
                                       "chat_template.jinja",
                                       "chat_template.json",
                                       "modules.json",
                                       "sentence_bert_config.json",
                                       "config_sentence_transformers.json"};

/// Returns something other than an object or a list if the file cannot be read as JSON.
nlohmann::json jsonIfAny(const Path& path)
{
    try {
        return nlohmann::json::parse(readTextFile(path), nullptr, false);
    } catch (const Error&) {
        return nullptr;
    }
}

/// Says whether `folder` holds an export of the model whose files lie one folder up. Its name must
/// say so, as `onnx` or `onnx_fp16` does, and the two must not describe different kinds of model.
bool isExportFolder(const Path& folder)
{
    const std::string name = lowerCase(folder.filename().string());
    if (name != "onnx" && !name.starts_with("onnx_") && !name.starts_with("onnx-"))
        return false;
    const nlohmann::json inner = jsonIfAny(folder / "config.json");
    const nlohmann::json outer = jsonIfAny(folder.parent_path() / "config.json");
    return std::ranges::none_of(std::array{"model_type", "vocab_size", "hidden_size"},
                                [&](const char* key) {
                                    return inner.contains(key) && outer.contains(key)
                                        && inner[key].is_primitive() && inner[key] != outer[key];
                                });
}

/// Returns the folders in which the model's files may lie, with the nearest first.
std::vector<Path> ownFoldersOf(const Path& model)
{
    std::error_code error;
    const Path folder = std::filesystem::absolute(model, error).lexically_normal().parent_path();
    if (model.empty() || error)
        return {};
    if (isExportFolder(folder))
        return {folder, folder.parent_path()};
    return {folder};
}

/// Returns the folders of the modules of sentence-transformers, such as 1_Pooling.
std::set<Path> moduleFoldersIn(const Path& folder)
{
    std::set<Path> folders;
    for (const nlohmann::json& module : jsonIfAny(folder / "modules.json")) {
        if (module.contains("path") && module["path"].is_string())
            folders.insert(folder / module["path"].get<std::string>());
    }
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename().string();
        if (const std::size_t cut = name.find('_');
            cut != std::string::npos && parseInteger(name.substr(0, cut)))
            folders.insert(entry->path());
    }
    return folders;
}

/// Throws if `name` leads from `folder` through a link whose target is missing.
void requireNoDanglingLink(Path folder, const Path& name)
{
    for (const Path& part : name) {
        folder /= part;
        if (std::error_code ignored; std::filesystem::is_symlink(folder, ignored)
            && !std::filesystem::exists(folder, ignored))
            throw badInput(shown(folder), " is a link to ",
                           shown(std::filesystem::read_symlink(folder, ignored)),
                           ", which is missing. Download the model again.");
    }
}

} // namespace

bool isModelFolder(const Path& path)
{
    return isFolder(path) && !modelsIn(path).empty();
}

Path modelFileIn(const Path& path)
{
    if (!isFolder(path))
        return path;
    const std::vector<Path> models = modelsIn(path);
    if (models.empty())
        throw badInput(
            shown(path),
            " is a folder with no .onnx, .safetensors or .gguf file in it, or under onnx/.");
    if (const auto shard =
            std::ranges::find_if(models, [](const Path& model) { return shardCountOf(model) > 1; });
        shard != models.end())
        throw badInput(
            shown(*shard), " is one of ", shardCountOf(*shard),
            " shards, and their .safetensors.index.json is missing. Download the rest of "
            "the checkpoint, or open one shard by its name.");
    const auto usual = std::ranges::find(models, "model.onnx", &Path::filename);
    if (usual != models.end() || models.size() == 1)
        return usual != models.end() ? *usual : models.front();
    std::vector<std::string> names;
    names.reserve(models.size());
    for (const Path& model : models)
        names.push_back(shown(model.lexically_relative(path)));
    throw badInput("The folder ", shown(path), " holds several models: ", listOf(names),
                   ". Open one of them.");
}

Path companionOf(const Path& model, const char* name)
{
    for (const Path& folder : ownFoldersOf(model)) {
        requireNoDanglingLink(folder, name);
        if (std::error_code ignored; std::filesystem::is_regular_file(folder / name, ignored))
            return folder / name;
    }
    return {};
}

std::vector<Path> settingsFilesOf(const Path& model)
{
    std::set<Path> files;
    for (const Path& own : ownFoldersOf(model)) {
        std::set<Path> folders = moduleFoldersIn(own);
        folders.insert(own);
        for (const Path& folder : folders) {
            for (const char* name : settingsFileNames) {
                if (std::error_code ignored;
                    std::filesystem::is_regular_file(folder / name, ignored))
                    files.insert((folder / name).lexically_normal());
            }
        }
    }
    return {files.begin(), files.end()};
}

std::vector<std::string> readClassNames(const Path& path)
{
    const std::string text = readTextFile(path);
    const std::vector<std::string> names = about(shown(path), [&] { return parseClassList(text); });
    if (names.empty())
        throw badInput(shown(path), " holds no class names.");
    return names;
}

std::vector<std::string> classNamesOf(const Path& model)
{
    // A file of so common a name may be any other program's.
    const nlohmann::json config = jsonIfAny(companionOf(model, "config.json"));
    std::vector<std::string> names = classNamesOfJson(partOf(config, "id2label"), 0);
    if (std::ranges::all_of(names,
                            [](const std::string& name) { return name.starts_with("LABEL_"); }))
        return {};
    return names;
}

} // namespace quantscope
