#include "engine/runtime/ort_messages.h"

#include "engine/base/text.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace quantscope {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool mentions(std::string_view text, std::string_view part)
{
    return text.find(part) != nowhere;
}

/// What stands for each * of `pattern`, where `text` holds it. A * at the end takes all the rest.
std::optional<std::vector<std::string>> partsMatching(std::string_view text,
                                                      std::string_view pattern)
{
    std::vector<std::string> parts;
    for (const std::string_view fixed : split(pattern, '*')) {
        const std::size_t at = fixed.empty() ? text.size() : text.find(fixed);
        if (at == nowhere)
            return std::nullopt;
        parts.emplace_back(trimmed(text.substr(0, at)));
        text.remove_prefix(at + fixed.size());
    }
    parts.erase(parts.begin());
    return parts;
}

/// Takes the first word off `text`. Spaces inside brackets do not end it.
std::string_view takeBracketedWord(std::string_view& text)
{
    std::size_t end = 0;
    for (int depth = 0; end < text.size() && (depth > 0 || text[end] != ' '); ++end) {
        if (mentions("(<[", text.substr(end, 1)))
            ++depth;
        else if (mentions(")>]", text.substr(end, 1)))
            --depth;
    }
    const std::string_view word = text.substr(0, end);
    text = trimmed(text.substr(end));
    return word;
}

/// `text` starts with a function's bare name, or with its whole signature.
std::string_view afterFunction(std::string_view text)
{
    constexpr int mostWordsOfReturnType = 6;
    std::string_view rest = text;
    for (int i = 0; i <= mostWordsOfReturnType; ++i) {
        const std::string_view word = takeBracketedWord(rest);
        const std::size_t open = word.find('(');
        if (open == nowhere || (!mentions(word, "::") && i > 1) || open == 0)
            continue;
        while (rest.starts_with("const ") || rest.starts_with("const::")
               || rest.starts_with("[with ") || rest.starts_with("mutable>"))
            takeBracketedWord(rest);
        return rest;
    }
    takeBracketedWord(text);
    return text;
}

/// Such as "core/graph/model.cc:181".
bool isSourcePlace(std::string_view word)
{
    const std::size_t colon = word.rfind(':');
    if (colon == nowhere || !parseInteger(word.substr(colon + 1)))
        return false;
    return std::ranges::any_of(
        std::array{".cc", ".h", ".cpp", ".hpp", ".cu", ".cuh", ".inl"},
        [&](const char* end) { return word.substr(0, colon).ends_with(end); });
}

/// Drops each place in the source, with the function and the condition that follow it.
std::string withoutSourcePlaces(std::string_view text)
{
    std::string kept;
    while (!text.empty()) {
        const std::string_view word = text.substr(0, text.find(' '));
        text = trimmed(text.substr(word.size()));
        if (!isSourcePlace(word)) {
            kept += concat(word, ' ');
            continue;
        }
        text = afterFunction(text);
        constexpr std::string_view verdict = " was false.";
        if (const std::size_t at = text.find(verdict); at != nowhere) {
            const std::string_view condition = text.substr(0, at);
            text = trimmed(text.substr(at + verdict.size()));
            if (text.empty() && !mentions(condition, "::"))
                kept += concat("its check ", inQuotes(condition), " failed");
        }
    }
    return std::string(trimmed(kept));
}

std::string withoutNoise(std::string_view raw)
{
    std::string text(raw);
    for (const char* tail : {"Stacktrace:", " ; GPU=", "; file=", " Please fix either"})
        text.resize(std::min(text.size(), text.find(tail)));
    std::ranges::replace(text, '\n', ' ');
    if (const auto rest = partsMatching(text, "Load model from * failed:*"))
        text = rest->back();
    text = withoutSourcePlaces(text);
    // Its Python binding's code, which errors inside errors carry too.
    while (const auto parts = partsMatching("^" + text, "^*[ONNXRuntimeError] : * : * : *"))
        text = parts->front() + ' ' + parts->back();
    for (const std::string_view label :
         {"Exception during initialization:", "Exception during loading:", "Fatal error:",
          "[ShapeInferenceError] ", "[TypeInferenceError] "}) {
        for (std::size_t at = text.find(label); at != nowhere; at = text.find(label))
            text.erase(at, label.size());
    }
    return std::string(trimmed(text));
}

std::string aboutNode(const std::string& op, const std::string& name)
{
    return name.empty() ? concat("a node of the operator ", op)
                        : concat("the ", op, " node ", inQuotes(name));
}

/// The faults that users meet most, in our own words; any other as it stands.
std::string reworded(const std::string& text)
{
    if (const auto parts = partsMatching(
            text, "Non-zero status code returned while running * node. Name:'*' Status Message:*"))
        return concat("It fails at ", aboutNode(parts->at(0), parts->at(1)), ". ",
                      plainMessage(parts->at(2)));
    if (const auto parts = partsMatching(text, "Node (*) Op (*) *"))
        return concat("It refuses ", aboutNode(parts->at(1), parts->at(0)), ". ",
                      plainMessage(parts->at(2)));
    if (const auto parts =
            partsMatching(text, "Could not find an implementation for *(*) node with name '*'"))
        return concat("It has no kernel for ", aboutNode(parts->at(0), parts->at(2)),
                      " with these types, in version ", parts->at(1), " of that operator");
    if (const auto parts = partsMatching("^" + text, "^*(-1) is not a registered function/op"))
        return concat("It does not know the operator ", inQuotes(parts->at(0)));
    if (const auto parts = partsMatching(text, "No Op registered for * with domain_version of *"))
        return concat("It does not know the operator ", inQuotes(parts->at(0)), " in opset ",
                      parts->at(1));
    if (const auto parts = partsMatching(text, "with error: *: cannot open shared object file"))
        return concat("It needs the library ", parts->at(0), ", which was not found");
    if (mentions(text, "bad_alloc") || mentions(text, "Failed to allocate memory"))
        return "There is not enough memory";
    // Such as "unordered_map::at", from the C++ library.
    if (text.empty() || mentions(text.substr(0, text.find(' ')), "::"))
        return "It met an internal error, and gives no reason";
    return text;
}

} // namespace

std::string plainMessage(std::string_view raw)
{
    std::string text = printable(reworded(withoutNoise(raw)));
    if (!mentions(text.substr(0, text.find(' ')), "_")) // It would be a name.
        text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    return text.ends_with('.') ? text : text + '.';
}

std::string adviceOnTypes(const Graph& graph)
{
    bool isUsed = std::ranges::count(graph.inputs, DType::BFloat16, &ValueInfo::dtype) > 0
        || std::ranges::any_of(graph.initializers, [](const NamedTensor& each) {
                      return each.tensor.dtype() == DType::BFloat16;
                  });
    forEachNode(graph, [&isUsed](const Node& node, const NodePlace& /*place*/) {
        isUsed = isUsed
            || (node.is("Cast")
                && node.attributeOr<std::int64_t>("to", 0)
                    == static_cast<std::int64_t>(DType::BFloat16));
    });
    return isUsed ? " The model uses bfloat16, which few of its kernels take. Export the model in "
                    "float32 or float16."
                  : "";
}

std::optional<std::string> explainTooNew(std::string_view raw, std::string_view runtime,
                                         bool hasNewCodes)
{
    const auto sentence = [&](const std::string& used, const std::string& newest) {
        return concat(hasNewCodes ? "The quantized model" : "The model", " uses ", used, ", but ",
                      runtime, " goes only up to ", newest,
                      ", so choose a newer ONNX Runtime with --runtime, or ",
                      hasNewCodes ? "a scheme that needs " : "export the model again with ", newest,
                      " or lower.");
    };
    if (const auto parts =
            partsMatching(raw, "Opset * is under development*for domain * is till opset *.")) {
        const std::string domain =
            parts->at(2) == "ai.onnx" ? "" : " of the domain " + inQuotes(parts->at(2));
        return sentence(concat("opset ", parts->at(0), domain), "opset " + parts->at(3));
    }
    if (const auto parts =
            partsMatching(raw, "Unsupported model IR version: *, max supported IR version: *")) {
        const std::string& newest = parts->at(1);
        return sentence("IR version " + parts->at(0),
                        "IR version " + newest.substr(0, newest.find_first_not_of("0123456789")));
    }
    return std::nullopt;
}

} // namespace quantscope
