#include "engine/data/transcripts.h"

#include "engine/base/error.h"
#include "engine/data/folder_listing.h"
#include "engine/data/text/data_table.h"
#include "engine/data/text/unicode.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

constexpr std::array fileHeadings{"filename", "audiofilename", "file", "path", "audio"};
constexpr std::array transcriptHeadings{"transcription", "transcript", "text", "sentence"};

/// Returns the column under the first of `wanted` that is a heading. Case, spaces, hyphens and
/// underscores do not matter.
std::optional<std::size_t> columnUnder(std::vector<std::string> headings,
                                       std::span<const char* const> wanted)
{
    for (std::string& heading : headings) {
        heading = lowerCase(heading);
        std::erase_if(heading, [](char c) { return c == ' ' || c == '-' || c == '_'; });
    }
    for (const char* name : wanted) {
        if (const auto found = std::ranges::find(headings, name); found != headings.end())
            return found - headings.begin();
    }
    return std::nullopt;
}

DataTable readTranscriptTable(const std::string& text, bool isJson)
{
    if (isJson)
        return readJsonLines(text);
    const DataTable table =
        readDelimited(text,
                      {.separators = ",;\t",
                       .areKnownHeadings =
                           [](const std::vector<std::string>& cells) {
                               return columnUnder(cells, fileHeadings).has_value();
                           },
                       .mostColumns = 16384}); // No spreadsheet has more.
    if (!table.headings.empty())
        table.refuseWideRows();
    return table;
}

std::string recordingKeyOf(const Path& path)
{
    return std::filesystem::absolute(path).lexically_normal().string();
}

/// Gives each recording the transcript of the row that names it.
class TranscriptMatcher {
public:
    TranscriptMatcher(const std::vector<Path>& recordings, bool areAll)
        : m_recordings(recordings)
        , m_areAll(areAll)
        , m_result{.texts = std::vector<std::string>(recordings.size())}
    {
        for (const Path& recording : recordings)
            m_places.emplace(recordingKeyOf(recording), m_places.size());
    }

    void add(const Path& path, const DataTable& table)
    {
        const std::optional<std::size_t> files = columnUnder(table.headings, fileHeadings);
        if (!files)
            throw badInput("it has no heading 'file_name'. Name the recordings in that column, and "
                           "put their words under 'transcription'.");
        const std::optional<std::size_t> texts = columnUnder(table.headings, transcriptHeadings);
        if (!texts) {
            m_result.remarks.push_back(
                concat(shown(path),
                       " gives no transcripts, since it has no heading 'transcription', "
                       "'transcript', 'text' or 'sentence'."));
            return;
        }
        m_hasTexts = true;
        std::vector<std::string> strays;
        for (const CsvRow& row : table.rows) {
            std::string name = cellOf(row.cells, *files);
            std::ranges::replace(name, '\\', '/');
            const auto place = m_places.find(recordingKeyOf(path.parent_path() / name));
            if (place != m_places.end())
                give(place->second, cellOf(row.cells, *texts), row.line);
            else if (m_areAll)
                strays.push_back(concat(inQuotes(name), " on line ", row.line));
        }
        if (!strays.empty() && strays.size() == table.rows.size())
            throw badInput("none of the files that it names is among the recordings, such as ",
                           strays.front(), ". Give each file's path from the table's folder.");
        if (!strays.empty())
            m_result.remarks.push_back(concat(shown(path), " names ",
                                              countOf(strays.size(), "file"),
                                              " that cannot be found: ", listOf(strays, 3), '.'));
    }

    [[nodiscard]] Transcripts result() &&
    {
        std::vector<std::string> lacking;
        for (std::size_t i = 0; i < m_recordings.size() && m_hasTexts; ++i) {
            if (m_result.texts[i].empty())
                lacking.push_back(shown(m_recordings[i].filename()));
        }
        if (!lacking.empty())
            m_result.remarks.push_back(concat("There is no transcript for ",
                                              countOf(lacking.size(), "recording"), ": ",
                                              listOf(lacking, 3), '.'));
        return std::move(m_result);
    }

private:
    void give(std::size_t place, const std::string& text, std::size_t line)
    {
        std::string& known = m_result.texts[place];
        if (!known.empty() && known != text)
            throw badInput("line ", line, " gives ", shown(m_recordings[place].filename()),
                           " a second transcript. Keep only one row for each recording.");
        known = text;
    }

    const std::vector<Path>& m_recordings;
    bool m_areAll;
    bool m_hasTexts = false;
    std::map<std::string, std::size_t> m_places;
    Transcripts m_result;
};

} // namespace

bool isTranscriptTable(const Path& path)
{
    return lowerCase(path.stem().string()) == "metadata"
        && hasExtension(path, {".csv", ".tsv", ".jsonl"});
}

Transcripts readTranscripts(const std::vector<Path>& tables, const std::vector<Path>& recordings,
                            bool areAll)
{
    TranscriptMatcher matcher(recordings, areAll);
    for (const Path& path : tables) {
        const std::string text = readTextFile(path);
        about(shown(path), [&] {
            matcher.add(path, readTranscriptTable(text, hasExtension(path, {".jsonl"})));
        });
    }
    return std::move(matcher).result();
}

} // namespace quantscope
