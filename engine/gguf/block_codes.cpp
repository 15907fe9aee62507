// ggml does not say where a block keeps its codes. That is found out by asking it to decode blocks
// in which single bits are changed, so no layout is written down here.

#include "engine/gguf/block_codes.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/gguf/blocks.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

namespace quantscope {
namespace {

constexpr std::size_t blocksPerTask = 1024;

using BlockBytes = std::vector<std::uint8_t>;

struct CodeLayout {
    std::size_t bits = 0;
    /// For one element after another, the places of its bits in the block, the lowest first.
    std::vector<std::uint16_t> places;
    std::uint8_t signBit = 0; ///< Set for two's complement, whose top bit is stored inverted.
    BlockBytes mask;          ///< Of all those places.
    std::size_t groupSize = 0;
    std::vector<float> levels;

    [[nodiscard]] std::uint8_t read(const std::uint8_t* block, std::size_t element) const
    {
        unsigned code = 0;
        for (std::size_t bit = 0; bit < bits; ++bit) {
            const unsigned place = places[(element * bits) + bit];
            code |= ((block[place / 8] >> (place % 8)) & 1U) << bit;
        }
        return code ^ signBit;
    }

    /// `codes` has one for each element of the block.
    void write(std::span<const std::uint8_t> codes, std::uint8_t* block) const
    {
        for (std::size_t i = 0; i < mask.size(); ++i)
            block[i] &= ~mask[i];
        for (const std::uint16_t* place = places.data(); const unsigned code : codes) {
            for (std::size_t bit = 0; bit < bits; ++bit, ++place)
                block[*place / 8] |= (((code ^ signBit) >> bit) & 1U) << (*place % 8);
        }
    }

    /// The codes' bits of a block in which every element has that code.
    [[nodiscard]] BlockBytes filledWith(std::size_t code) const
    {
        BlockBytes block(mask.size());
        write(BlockBytes(places.size() / bits, code), block.data());
        return block;
    }
};

/// The blocks' own scales with the codes of `filling`, decoded.
Tensor decodeFilled(const QuantizedTensor& blocks, const CodeLayout& layout,
                    const BlockBytes& filling)
{
    Tensor bytes = blocks.codes.copied();
    const std::span<std::uint8_t> all = bytes.writable<std::uint8_t>();
    for (std::size_t first = 0; first < all.size(); first += filling.size()) {
        for (std::size_t i = 0; i < filling.size(); ++i)
            all[first + i] = (all[first + i] & ~layout.mask[i]) | filling[i];
    }
    return decodeBlocks({bytes, blocks.params});
}

/// Each run of 16 values has another size, so no two groups get the same scale.
QuantizedTensor probingBlock(const FormatInfo& info)
{
    std::vector<float> values(info.blockSize);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t run = i / 16;
        values[i] = std::sin(static_cast<float>(i * i)) * static_cast<float>(2 + (run % 3));
    }
    return encodeBlocks(Tensor::from({1, info.blockSize}, values), info.format);
}

/// What changing that bit adds to each value.
std::vector<float> movesBy(const QuantizedTensor& block, std::size_t place)
{
    Tensor bytes = block.codes.copied();
    bytes.writable<std::uint8_t>()[place / 8] ^= 1U << (place % 8);
    std::vector<float> moves = toVector<float>(decodeBlocks({bytes, block.params}));
    std::ranges::transform(moves, toVector<float>(decodeBlocks(block)), moves.begin(),
                           std::minus());
    return moves;
}

CodeLayout probeLayout(const FormatInfo& info)
{
    CodeLayout layout{.bits = static_cast<std::size_t>(info.bits),
                      .mask = BlockBytes(info.blockBytes)};
    QuantizedTensor block = probingBlock(info);
    // A bit of a code moves one value, and a bit of a scale moves many.
    std::vector<std::vector<std::uint16_t>> byElement(info.blockSize);
    for (std::size_t place = 0; place < 8 * info.blockBytes; ++place) {
        const std::vector<float> moves = movesBy(block, place);
        if (std::ranges::count(moves, 0.0F) + 1 != std::ssize(moves))
            continue;
        const auto moved = std::ranges::find_if(moves, [](float move) { return move != 0; });
        byElement[moved - moves.begin()].push_back(place);
        layout.mask[place / 8] |= 1U << (place % 8);
    }
    for (std::size_t i = 0; i < info.blockBytes; ++i)
        block.codes.writable<std::uint8_t>()[i] &= ~layout.mask[i];
    for (std::size_t element = 0; std::vector<std::uint16_t>& own : byElement) {
        if (own.size() != layout.bits)
            throw failure("This ggml does not give each value of ", info.name, " a code.");
        std::map<std::uint16_t, float> moves;
        for (const std::uint16_t place : own)
            moves[place] = movesBy(block, place)[element];
        std::ranges::sort(own, {},
                          [&moves](std::uint16_t place) { return std::abs(moves[place]); });
        if (moves[own.front()] * moves[own.back()] < 0)
            layout.signBit = 1U << (layout.bits - 1);
        layout.places.insert(layout.places.end(), own.begin(), own.end());
        ++element;
    }
    const std::size_t top = (std::size_t{1} << layout.bits) - 1;
    const auto valuesAt = [&](std::size_t code) {
        return toVector<float>(decodeFilled(block, layout, layout.filledWith(code)));
    };
    const std::vector<float> lows = valuesAt(0);
    const std::vector<float> highs = valuesAt(top);
    layout.groupSize = lows[0] == lows[16] && highs[0] == highs[16] ? 32 : 16;
    for (std::size_t code = 0; code <= top; ++code)
        layout.levels.push_back(static_cast<float>(top) * (valuesAt(code)[0] - lows[0])
                                / (highs[0] - lows[0]));
    return layout;
}

const CodeLayout& codeLayoutOf(Format type)
{
    static std::mutex probing;
    static std::map<Format, CodeLayout> layouts;
    const std::scoped_lock lock(probing);
    const auto known = layouts.find(type);
    return known != layouts.end() ? known->second
                                  : layouts.emplace(type, probeLayout(infoOf(type))).first->second;
}

} // namespace

float BlockCodes::round(std::size_t element, float wanted)
{
    const std::size_t group = element / groupSize;
    if (steps[group] != 0) {
        const float level = (wanted - lows[group]) / steps[group];
        // ggml's kernels negate 8-bit codes, which the lowest would not survive.
        const std::size_t least = levels.size() > 128 ? 1 : 0;
        auto code = static_cast<std::size_t>(std::clamp(level + 0.5F, static_cast<float>(least),
                                                        static_cast<float>(levels.size() - 1)));
        while (code > least && 2 * level < levels[code - 1] + levels[code])
            --code;
        while (code + 1 < levels.size() && 2 * level > levels[code] + levels[code + 1])
            ++code;
        codes[element] = code;
    }
    return valueOf(group, codes[element]);
}

Histogram BlockCodes::histogram() const
{
    Histogram all(Binning::over(-0.5, levels.back() + 0.5, levels.size()));
    for (const std::uint8_t code : codes)
        ++all.counts[code];
    return all;
}

bool BlockCodes::clips(std::size_t element, float value) const
{
    if (codes[element] > 1 && codes[element] + 1U < levels.size())
        return false;
    const std::size_t group = element / groupSize;
    const float middle = levels.back() / 2;
    return std::abs(value - lows[group] - (steps[group] * middle))
        > std::abs(steps[group]) * (middle + 0.5F);
}

BlockCodes takeApart(const QuantizedTensor& blocks)
{
    const FormatInfo& info = infoOf(blocks.params.format);
    const CodeLayout& layout = codeLayoutOf(info.format);
    const std::size_t count = blocks.codes.size() / info.blockBytes;
    const std::size_t size = info.blockSize;
    const std::size_t groups = count * size / layout.groupSize;
    BlockCodes result{BlockBytes(count * size), layout.groupSize, std::vector<float>(groups),
                      std::vector<float>(groups), layout.levels};
    const BlockBytes lowest = layout.filledWith(0);
    const BlockBytes highest = layout.filledWith(layout.levels.size() - 1);
    parallelChunks(count, blocksPerTask, [&](std::size_t first, std::size_t end) {
        const QuantizedTensor part = blocksAround(blocks, first * size, (end - first) * size);
        const Tensor lows = decodeFilled(part, layout, lowest);
        const Tensor highs = decodeFilled(part, layout, highest);
        for (std::size_t i = 0; i < lows.size(); i += layout.groupSize) {
            const std::size_t group = ((first * size) + i) / layout.groupSize;
            result.lows[group] = floatAt(lows, i);
            result.steps[group] = (floatAt(highs, i) - floatAt(lows, i)) / layout.levels.back();
        }
        for (std::size_t block = first; block < end; ++block) {
            const std::uint8_t* bytes =
                &blocks.codes.values<std::uint8_t>()[block * info.blockBytes];
            for (std::size_t i = 0; i < size; ++i)
                result.codes[(block * size) + i] = layout.read(bytes, i);
        }
    });
    return result;
}

QuantizedTensor withCodes(const QuantizedTensor& blocks, std::span<const std::uint8_t> codes)
{
    const FormatInfo& info = infoOf(blocks.params.format);
    const CodeLayout& layout = codeLayoutOf(info.format);
    QuantizedTensor result{blocks.codes.copied(), blocks.params};
    const std::size_t size = info.blockSize;
    parallelChunks(codes.size() / size, blocksPerTask, [&](std::size_t first, std::size_t end) {
        for (std::size_t block = first; block < end; ++block)
            layout.write(codes.subspan(block * size, size),
                         &result.codes.writable<std::uint8_t>()[block * info.blockBytes]);
    });
    return result;
}

} // namespace quantscope
