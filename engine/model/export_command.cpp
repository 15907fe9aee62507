#include "engine/model/export_command.h"

#include "engine/base/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <fstream>

namespace quantscope {
namespace {

/// Optimum cannot tell the task of a local folder. The first part that the architecture's name has
/// decides.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> tasksByArchitecture{{
    {"WhisperForConditionalGeneration", "automatic-speech-recognition-with-past"},
    {"ForConditionalGeneration", "text2text-generation-with-past"},
    {"MarianMTModel", "text2text-generation-with-past"},
    {"VisionEncoderDecoder", "image-to-text-with-past"},
    {"ForCausalLM", "text-generation-with-past"},
    {"LMHeadModel", "text-generation-with-past"},
    {"ForCTC", "automatic-speech-recognition"},
    {"ForSequenceClassification", "text-classification"},
    {"ForTokenClassification", "token-classification"},
    {"ForQuestionAnswering", "question-answering"},
    {"ForMaskedLM", "fill-mask"},
    {"ForImageClassification", "image-classification"},
    {"ForObjectDetection", "object-detection"},
    {"ForSemanticSegmentation", "semantic-segmentation"},
    {"", "feature-extraction"},
}};

std::string quotedForShell(const Path& path)
{
    std::string text = "'";
    for (const char c : path.native())
        text += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    return text + '\'';
}

} // namespace

std::string exportCommandFor(const Path& checkpoint)
{
    std::error_code ignored;
    const Path folder = std::filesystem::absolute(checkpoint, ignored).parent_path();
    if (!std::filesystem::is_regular_file(folder / "config.json", ignored))
        return {};
    const auto config =
        nlohmann::json::parse(std::ifstream(folder / "config.json"), nullptr, false);
    const nlohmann::json::json_pointer first("/architectures/0");
    if (!config.contains(first) || !config[first].is_string())
        return {};
    const auto* task = std::ranges::find_if(tasksByArchitecture, [&](const auto& row) {
        return config[first].get<std::string>().find(row.first) != std::string::npos;
    });
    return concat("optimum-cli export onnx --model ", quotedForShell(folder), " --task ",
                  task->second, ' ', quotedForShell(folder / "onnx"));
}

} // namespace quantscope
