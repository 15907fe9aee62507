#pragma once

#include "engine/audit/quantized_file.h"
#include "engine/outline/layer_names.h"
#include "engine/workspace/project.h"
#include "ui/document/job_lane.h"

#include <QUndoStack>

namespace quantscope {

using SharedWorkspace = std::shared_ptr<const Workspace>;

/// A layer, or one of its quantizers.
struct Spot {
    std::size_t layer = 0;
    std::optional<QuantizerId> quantizer;

    bool operator==(const Spot&) const = default;
};

/// What the user has opened and chosen. An operation that fails leaves all of it as it was.
class Document : public QObject {
    Q_OBJECT
public:
    static constexpr std::size_t minCards = fewestCards;
    static constexpr std::size_t maxCards = mostCards;
    static constexpr int auditedSlot = 4; ///< For the colour and letter of the quantized file.

    explicit Document(QObject* parent = nullptr);
    ~Document() override;

    /// These four work in the background, on `loading()`.
    void open(const Path& model, const DataSettings& data = {}, std::size_t firstLayer = 0);
    void setData(const DataSettings& data);

    /// While a quantized file is open alone: opens its float model, with that file beside it.
    void addFloatModel(const Path& model);

    /// Empty unless the open file is quantized already.
    [[nodiscard]] const std::vector<FileLayer>& quantizedLayers() const
    {
        return m_quantizedLayers;
    }

    /// With `recoveredFor`, the file holds unsaved work on that project, or on none if it is empty.
    /// `movedModel` is where its model is now, if the user has had to say so.
    void openProject(const Path& path, const std::optional<Path>& recoveredFor = {},
                     const Path& movedModel = {});

    /// Empty until a project is opened or saved.
    [[nodiscard]] const Path& projectPath() const { return m_projectPath; }
    void setProjectPath(const Path& path);

    /// Whether the project is saved with examples from the data. Changing it is unsaved work.
    [[nodiscard]] bool keepsExamples() const { return m_keepsExamples; }
    void setKeepsExamples(bool keeps);

    /// The files that no output may replace: all that the document has read, but for `rewritten`,
    /// which is its own project or recipe where that is being saved again.
    [[nodiscard]] std::vector<Path> inputPaths(const Path& rewritten = {}) const;

    /// Every edit of the recipe, the cards or the data is a step of it.
    [[nodiscard]] QUndoStack& history() { return m_history; }
    [[nodiscard]] bool isModified() const { return !m_history.isClean(); }

    /// Counts the changes to what a project holds.
    [[nodiscard]] std::uint64_t revision() const { return m_revision; }

    /// Those that the project came with, until something changes.
    [[nodiscard]] const std::optional<Comparison>& savedFigures() const { return m_savedFigures; }

    /// Runs `action`, and emits `failed` if it throws.
    void attempt(const std::function<void()>& action);

    void setDevice(const std::string& name);

    /// It takes effect at once, and whatever was measured is measured again.
    void setRuntime(SharedRuntime runtime);
    [[nodiscard]] const Runtime& runtime() const { return *m_runtime; }

    /// Opens a quantized file beside the model, in the background; an empty path closes it.
    void setAudited(const Path& path);
    [[nodiscard]] const Path& auditedPath() const { return m_auditedPath; }
    [[nodiscard]] const FileComparison& audited() const { return m_audited; }

    [[nodiscard]] JobLane& loading() { return m_loading; }
    [[nodiscard]] const JobLane& loading() const { return m_loading; }
    [[nodiscard]] bool isOpen() const { return m_workspace != nullptr; }
    [[nodiscard]] bool hasData() const { return isOpen() && m_workspace->hasData(); }
    [[nodiscard]] bool isGguf() const { return isOpen() && m_workspace->model().gguf(); }
    [[nodiscard]] bool isCheckpoint() const
    {
        return isOpen() && m_workspace->model().isCheckpoint();
    }
    [[nodiscard]] const std::string& device() const { return m_device; }

    /// Only while `isOpen()`.
    [[nodiscard]] const Workspace& workspace() const { return *m_workspace; }
    /// The same, for a key of Derived: the pointer changes whenever the workspace does.
    [[nodiscard]] const SharedWorkspace& sharedWorkspace() const { return m_workspace; }
    [[nodiscard]] const Path& modelPath() const { return m_modelPath; }
    [[nodiscard]] std::span<const Layer> layers() const;
    [[nodiscard]] const std::vector<LayerName>& layerNames() const { return m_names; }

    [[nodiscard]] const Recipe& recipe() const { return m_recipe; }
    [[nodiscard]] const Path& recipePath() const { return m_recipePath; }
    [[nodiscard]] const LayerSchemes& appliedTo(std::size_t layer) const
    {
        return m_applied.at(layer);
    }

    /// The recipe's, with the form that the current layer would have under a card's schemes.
    [[nodiscard]] Destination destinationFor(const LayerSchemes& schemes) const;

    /// The recipe as it would be with a card applied to the current quantizer or, without one, to
    /// the current layer; to these layers; and to all that are ticked.
    [[nodiscard]] Recipe withCurrent(const LayerSchemes& schemes) const;
    [[nodiscard]] Recipe withLayers(const LayerSchemes& schemes,
                                    const std::vector<std::size_t>& layers) const;
    [[nodiscard]] Recipe withAll(const LayerSchemes& schemes) const;

    /// Throws if a rule matches no layer. `step` names the edit in the history.
    void setRecipe(const Recipe& recipe, const QString& step);
    void loadRecipeFrom(const Path& path);
    void saveRecipeTo(const Path& path);
    void apply(const LayerSchemes& schemes, const std::vector<std::size_t>& layers);
    void setDestination(const Destination& destination);

    /// The current layer's schemes get a card if there is room, to show it plain beside recovered.
    void setRecoverySteps(RecoverySteps steps);
    void applyEverywhere(const LayerSchemes& schemes);
    void setLayersQuantized(const std::vector<std::size_t>& layers, bool quantized);
    void setQuantized(const QuantizerId& id, bool quantized);

    [[nodiscard]] const std::vector<Card>& cards() const { return m_cards; }
    void setCard(std::size_t index, const LayerSchemes& schemes);
    void addCard();
    void removeCard(std::size_t index);

    /// Unless a card has these schemes already. With no room, the last card takes them.
    void offerCard(const LayerSchemes& schemes);

    /// Clips the card's scheme to `range`. The call that is `finished` gives the result to the
    /// current layer or quantizer as a rule, and makes one step of the history with those before
    /// it.
    void dragClip(int slot, Role role, Range range, bool finished);

    /// A card's schemes as they can be used now: without data, only dynamic activations are
    /// quantized.
    [[nodiscard]] LayerSchemes usable(LayerSchemes schemes) const;

    [[nodiscard]] const RunLog& runs() const { return m_runs; }

    /// What is measured along the way is no edit, and is not asked about on closing. What a search
    /// has found is, since that took long.
    void recordRun(const RecipeRun& run);
    void recordSearch(const std::vector<RecipeRun>& runs, const FigureValues& goals);

    /// These two are steps of the history.
    void renameRun(int number, const std::string& name);
    void removeRuns(const std::vector<int>& numbers);

    /// Unset where the model has no layers.
    [[nodiscard]] std::optional<std::size_t> currentLayer() const { return m_current; }
    [[nodiscard]] const std::vector<std::size_t>& selection() const { return m_selection; }
    /// One of the current layer's; unset where the layer as a whole is current.
    [[nodiscard]] const std::optional<QuantizerId>& currentQuantizer() const { return m_quantizer; }
    void setCurrentLayer(std::size_t layer) { setCurrent({layer}); }
    void setCurrent(const Spot& spot);

    /// Such as "block2.pw" or "block2.pw: input".
    [[nodiscard]] QString titleOf(const Spot& spot) const;

    /// It is shown beside whatever is current.
    [[nodiscard]] const std::optional<Spot>& pinned() const { return m_pinned; }
    void pinCurrent(bool pins);

    void setSelection(std::vector<std::size_t> layers);

signals:
    /// Another model is open, with a new recipe and current layer. `workspaceChanged` follows.
    void modelChanged();
    /// The model, the data, the device or the runtime.
    void workspaceChanged();
    void recipeChanged();
    void cardsChanged();
    void auditedChanged();
    void runsChanged();
    /// The current layer, or the current quantizer within it.
    void currentLayerChanged();
    void pinnedChanged();
    void selectionChanged();
    void projectPathChanged();

    /// The project has not opened, since there is no file where it expects its model.
    void modelMissing(const quantscope::Path& project, const quantscope::Path& model,
                      const std::optional<quantscope::Path>& recoveredFor);
    /// Of a project that has opened, but not as it was saved.
    void noticed(const QString& message);
    void failed(const QString& message);
    void deviceFellBack(const QString& notice);

private:
    /// The parts that an edit changes; the others are unset.
    struct Change {
        std::optional<Recipe> recipe;
        std::optional<std::vector<Card>> cards;
        std::optional<Workspace> workspace;
        std::map<int, std::optional<RecipeRun>> runs; ///< By number; unset for one that is gone.
        bool keepsFigures = false; ///< Whether the workspace is the one that they were saved from.
    };
    class Step;

    void edit(const QString& name, Change change, bool goesOn = false);
    void adopt(const Change& change);
    void adoptModel(const Workspace& workspace, const Choices& choices,
                    std::vector<LayerName> names, std::vector<FileLayer> quantized = {});
    void openBeside(const Path& model, const DataSettings& data, std::size_t firstLayer,
                    const Path& audited);
    void adoptAudited(const Path& path, const FileComparison& compared);
    [[nodiscard]] std::shared_ptr<const Backend> makeBackend(const std::string& device);

    std::string m_device = "auto";
    std::shared_ptr<const Backend> m_backend;
    SharedRuntime m_runtime = openRuntime();
    SharedWorkspace m_workspace;
    Path m_modelPath;
    Path m_auditedPath;
    FileComparison m_audited;
    Recipe m_recipe;
    Path m_recipePath;
    std::vector<LayerSchemes> m_applied;
    std::vector<Card> m_cards;
    std::vector<LayerName> m_names;
    RunLog m_runs;
    std::optional<std::size_t> m_current;
    std::optional<QuantizerId> m_quantizer;
    std::optional<Spot> m_pinned;
    std::vector<std::size_t> m_selection;
    std::vector<FileLayer> m_quantizedLayers;
    Path m_projectPath;
    bool m_keepsExamples = false;
    std::optional<Comparison> m_savedFigures;
    std::uint64_t m_revision = 0;
    QUndoStack m_history;
    JobLane m_loading;
};

} // namespace quantscope
