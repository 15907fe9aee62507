#include "engine/model/file_diagnosis.h"

#include "engine/base/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>

namespace quantscope {
namespace {

using namespace std::string_view_literals;

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view what;
};

constexpr std::array signatures{
    Signature{0, "PK\3\4", "a zip archive, such as a PyTorch or Keras checkpoint or an .npz file"},
    Signature{0, "\x80\2", "a Python pickle, such as a PyTorch checkpoint"},
    Signature{0, "\x80\4", "a Python pickle, such as a PyTorch checkpoint"},
    Signature{0, "\x89HDF", "an HDF5 file, such as a Keras checkpoint"},
    Signature{0, "\x93NUMPY", "a NumPy array"},
    Signature{0, "\x1f\x8b", "a gzip archive"},
    Signature{0, "GGUF", "a GGUF file"},
    Signature{4, "TFL3", "a TensorFlow Lite model"},
    Signature{4, "ORTM", "a model in ONNX Runtime's own format"},
    Signature{4, "\0\0\0\0{\""sv, "a safetensors checkpoint"},
};

std::optional<std::uint64_t> takeVarint(std::string_view& bytes)
{
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        value |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80)
            return value;
    }
    return std::nullopt;
}

/// Whether the bytes begin as a ModelProto and end before its last field does, or before the
/// opsets, which writers put after the graph.
bool isCutShort(std::string_view bytes)
{
    constexpr std::uint64_t opsetField = 8;
    constexpr std::uint64_t lastField = 30;
    if (!bytes.starts_with('\x08')) // ir_version
        return false;
    bool hasOpset = false;
    while (!bytes.empty()) {
        const std::optional<std::uint64_t> tag = takeVarint(bytes);
        const std::optional<std::uint64_t> number = takeVarint(bytes);
        if (!tag || !number)
            return bytes.empty();
        const bool isLength = *tag % 8 == 2;
        if (*tag / 8 > lastField || (!isLength && *tag % 8 != 0))
            return false;
        if (isLength && *number > bytes.size())
            return true;
        bytes.remove_prefix(isLength ? *number : 0);
        hasOpset = hasOpset || *tag / 8 == opsetField;
    }
    return !hasOpset;
}

} // namespace

std::string whyNotOnnx(std::string_view content)
{
    if (content.empty())
        return "is empty (0 bytes). Download or export the model again.";
    if (content.starts_with("version https://git-lfs"))
        return "is a Git LFS pointer, not an ONNX model. Fetch the model with 'git lfs pull'.";
    const std::string_view start =
        trimmed(content.substr(content.starts_with("\xef\xbb\xbf") ? 3 : 0, 256));
    if (start.starts_with('<'))
        return "is a web page, not an ONNX model. Download the file that the page links to.";
    for (const auto& [offset, bytes, what] : signatures) {
        if (content.size() > offset && content.substr(offset).starts_with(bytes))
            return concat("is ", what, ", not an ONNX model. Export the model to ONNX first.");
    }
    if (const std::string_view line =
            start.substr(0, std::min<std::size_t>(start.find_first_of("\r\n"), 60));
        !line.empty() && std::ranges::all_of(start, [](unsigned char c) {
            return std::isprint(c) != 0 || std::isspace(c) != 0;
        }))
        return concat("is text that starts ", inQuotes(line),
                      ", not an ONNX model. A download may have failed; fetch the model again.");
    if (isCutShort(content)) {
        return concat("is an ONNX model that was cut short: the file is truncated after ",
                      formatBytes(content.size()), ". Download or copy it again.");
    }
    if (content.size() > INT_MAX)
        return "is larger than the 2 GB that one ONNX file can hold. Save it with external data.";
    return "is not an ONNX model, or is damaged. Download or export the model again.";
}

} // namespace quantscope
