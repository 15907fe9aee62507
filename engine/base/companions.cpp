#include "engine/base/companions.h"

#include "engine/base/error.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A graph whose tensors lie elsewhere is far smaller, and larger files would be slow to search.
constexpr std::uintmax_t largestReferrer = std::uintmax_t{128} << 20U;

/// An ONNX file starts with the tag of its field `ir_version`.
constexpr char onnxFirstByte = '\x08';

std::string companionNumbered(const Path& output, std::int64_t number)
{
    return concat(output.filename().string(), number > 1 ? concat('.', number) : "", ".data");
}

bool isCompanionOf(const Path& output, const Path& file)
{
    const std::string number = file.stem().extension().string();
    const std::string name = file.filename().string();
    return name == usualCompanionOf(output)
        || (!number.empty()
            && name == companionNumbered(output, parseInteger(number.substr(1)).value_or(1)));
}

bool refersTo(const Path& file, const std::string& name)
{
    // Protobuf writes a string after its length, which takes a second byte from 128 on.
    const std::string spelled =
        (name.size() < 128 ? static_cast<char>(name.size()) : '\x01') + name;
    try {
        const MappedFile mapped(file);
        return mapped.text().starts_with(onnxFirstByte)
            && (mapped.text().find(spelled) != std::string_view::npos
                || mapped.text().find("./" + name) != std::string_view::npos);
    } catch (const Error&) {
        return false; // It is no file that can be read.
    }
}

std::vector<Path> filesBeside(const Path& output)
{
    std::vector<Path> files;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(output.parent_path(), error);
         !error && entry != std::filesystem::directory_iterator(); entry.increment(error))
        files.push_back(entry->path());
    return files;
}

bool isUsedByOthers(const Path& output, const std::vector<Path>& files, const std::string& name)
{
    return std::ranges::any_of(files, [&](const Path& file) {
        std::error_code ignored;
        return std::filesystem::file_size(file, ignored) <= largestReferrer && refersTo(file, name)
            && std::filesystem::canonical(file, ignored) != output;
    });
}

} // namespace

std::string usualCompanionOf(const Path& output)
{
    return companionNumbered(output, 1);
}

std::string freeCompanionOf(const Path& output)
{
    const std::vector<Path> files = filesBeside(output);
    for (std::int64_t number = 1;; ++number) {
        std::string name = companionNumbered(output, number);
        std::error_code ignored;
        if (!exists(std::filesystem::symlink_status(output.parent_path() / name, ignored))
            && !refersTo(output, name) && !isUsedByOthers(output, files, name))
            return name;
    }
}

std::vector<Path> soleCompanionsOf(const Path& output)
{
    const std::vector<Path> files = filesBeside(output);
    std::vector<Path> own;
    std::ranges::copy_if(files, std::back_inserter(own), [&](const Path& file) {
        const std::string name = file.filename().string();
        return isCompanionOf(output, file) && refersTo(output, name)
            && !isUsedByOthers(output, files, name);
    });
    return own;
}

} // namespace quantscope
