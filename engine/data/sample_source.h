#pragma once

#include "engine/base/input_file.h"
#include "engine/base/job.h"
#include "engine/data/preprocessing.h"
#include "engine/model/graph.h"

namespace quantscope {

class Model;

/// The inputs of one run of a model.
struct Feed {
    std::vector<NamedTensor> inputs;
    std::size_t samples = 1;
    /// Rows after the samples that repeat them, to fill a batch of fixed size.
    std::size_t padding = 0;
    /// The same number for each sample; none for the padding.
    std::vector<std::int64_t> labels;
    std::vector<std::string> names; ///< Of the samples' files, where each has its own.

    /// What is said in each sample, if that is known. A recording's whole transcript is on its
    /// first window, and its later windows have an empty one.
    std::vector<std::string> transcripts;
    // A draw or a held-out part may lack some windows of a recording, and these three show that.
    bool continuesRecording = false; ///< Whether it is a recording's second window or a later one.
    std::size_t windowsToFollow = 0; ///< How many more the recording has.
    std::size_t recording = 0;       ///< A number that only the windows of one recording share.
};

/// What tells whether a source's labels suit a model, without reading the samples.
struct LabelFacts {
    std::int64_t highest = 0;
    /// Where a class has its number only from its place among these names, so that the model must
    /// have just as many classes.
    std::vector<std::string> namesInOrder;
    std::string whyUnusable; ///< A clause, if the data has labels that could not be numbered.
    /// Where the labels were looked up in a list of class names, its length; otherwise 0.
    std::size_t listedClasses = 0;
};

/// A set of samples that can be read any number of times, and is never held in memory whole.
class SampleSource {
public:
    /// Each call gives the next feed. It may be called `feedCount()` times.
    using Reader = std::function<Feed()>;

    SampleSource() = default;
    virtual ~SampleSource() = default;
    SampleSource(const SampleSource&) = delete;
    SampleSource& operator=(const SampleSource&) = delete;

    [[nodiscard]] virtual std::size_t sampleCount() const = 0;
    [[nodiscard]] virtual std::size_t feedCount() const = 0;
    [[nodiscard]] virtual bool hasLabels() const = 0;

    /// Whether it is noise, so that figures from it say nothing of real inputs.
    [[nodiscard]] virtual bool isRandom() const { return false; }

    /// The samples that were left out, each with the reason.
    [[nodiscard]] virtual std::vector<std::string> unreadable() const { return {}; }

    /// Sentences about anything that it has made of the data and that a user might not expect.
    [[nodiscard]] virtual std::vector<std::string> remarks() const { return {}; }

    /// The files that it reads.
    [[nodiscard]] virtual std::vector<Path> paths() const = 0;

    /// Starts from the first feed. The reader must not outlive the source.
    [[nodiscard]] virtual Reader read() const = 0;

    /// The same for the feeds at `places` alone, which rise.
    [[nodiscard]] virtual Reader readAt(std::vector<std::size_t> places) const;

    /// Returns where a sample stands in the user's data, of which this may be a part.
    [[nodiscard]] virtual std::size_t placeInData(std::size_t sample) const { return sample; }

    /// Returns the name of the feed's first file; empty unless each sample has its own.
    [[nodiscard]] virtual std::string fileOf(std::size_t /*feed*/) const { return {}; }

    [[nodiscard]] virtual LabelFacts labelFacts() const { return {}; }

    /// Whether it reads picture files, and so applies the preprocessing.
    [[nodiscard]] virtual bool holdsPictures() const { return false; }

protected:
    /// Returns a reader that calls `feedAt` for one of `places` after another.
    [[nodiscard]] static Reader inTurn(std::vector<std::size_t> places,
                                       std::function<Feed(std::size_t)> feedAt);
};

/// How a text file becomes feeds.
struct TextSettings {
    Path tokenizer;                     ///< A tokenizer.json, or its folder.
    std::optional<std::size_t> context; ///< The tokens in a window, and the most in a sample.

    bool operator==(const TextSettings&) const = default;
};

/// See docs/data.md.
struct DataSpec {
    Path path;                          ///< A NumPy, text or sound file, a folder, or `random`.
    std::optional<std::size_t> samples; ///< How many to draw from the whole set.
    Path labels; ///< A .npy or text file. Empty: whatever labels the data has itself.
    Preprocessing preprocessing; ///< For a folder of pictures.
    TextSettings text;
    bool isRunningText = false; ///< Whether text is cut into windows, and not into its lines.
    std::vector<std::string> classNames; ///< The model's, for labels that are names. May be empty.
    /// Its graph and its folder say what text and noise need beyond the inputs. It may be null.
    std::shared_ptr<const Model> model;
    bool takesFirst = false; ///< Whether `samples` are the first ones, as a stream needs them.
};

/// Opens data for a model with these inputs. Throws if names, types or shapes do not suit it.
[[nodiscard]] std::shared_ptr<const SampleSource> openSamples(const DataSpec& spec,
                                                              const std::vector<ValueInfo>& inputs,
                                                              const Job& job = {});

/// Each feed in flight holds a whole run's activations.
constexpr std::size_t maxFeedsInFlight = 8;

/// Reads all of `source` and runs `work(index, feed)` on several feeds at once.
///
/// `work` returns a step to take afterwards, or none. Those steps run one at a time, in the order
/// of the feeds, so that what they add up does not depend on the number of threads. The feed
/// lives until its step has run.
void forEachFeed(const SampleSource& source, const std::string& stage, const Job& job,
                 const std::function<std::function<void()>(std::size_t, const Feed&)>& work);

} // namespace quantscope
