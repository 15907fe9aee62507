// The page that sets both models' answers side by side.
#include "engine/data/array_writer.h"
#include "tests/ui/window_driver.h"
#include "viewers/answers/picture_panel.h"
#include "viewers/kit/theme.h"

#include <QTreeWidget>

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// Opens y = x W for one sample, with the weights rounded to whole numbers, and shows the answers.
/// Each of the `shapes` is that of an output, which takes the next columns of y.
void showAnswers(WindowDriver& user, const Scratch& folder, const Tensor& sample,
                 std::vector<float> outputs,
                 const std::vector<std::pair<std::string, Shape>>& shapes,
                 std::optional<TaskKind> task)
{
    // The sample's first value is 1, and so the first row of W is the float model's answer.
    const std::int64_t width = std::ssize(outputs);
    outputs.resize(outputs.size() * sample.size());
    GraphFile file =
        graphOf(sample.shape(), {{"Flatten", {"x"}, {"row"}}, {"MatMul", {"row", "w"}, {"all"}}},
                {{"w", Tensor::from({static_cast<std::int64_t>(sample.size()), width}, outputs)}});
    file.graph.outputs.clear();
    for (std::int64_t start = 0; const auto& [name, shape] : shapes) {
        std::vector<std::int64_t> places(elementCount(shape));
        std::iota(places.begin(), places.end(), std::exchange(start, start + std::ssize(places)));
        file.graph.initializers.push_back(
            {name + "_at", Tensor::from({shape.begin() + 1, shape.end()}, places)});
        file.graph.nodes.push_back(
            {"Gather", {"all", name + "_at"}, {name}, {{"axis", std::int64_t{1}}}});
        file.graph.outputs.push_back({name, DType::Float32, shape});
    }
    StagedOutput data(folder / "sample.npz");
    writeNpz({{"x", sample}}, data);
    data.commit();
    user.window.open(saveModel(folder / "answering.onnx", file),
                     {.calibration = folder / "sample.npz", .task = task});
    user.settle();
    user.document().setRecipe({parseScheme("int8:tensor:range=-127..127", Role::Weight), Scheme()},
                              "Round");
    user.trigger("showAnswers");
}

Tensor firstIsOne(const Shape& shape)
{
    std::vector<float> values(elementCount(shape));
    values.front() = 1;
    return Tensor::from(shape, values);
}

} // namespace

class TestAnswers : public QObject {
    Q_OBJECT
private slots:
    void init()
    {
        becomeNewUser();
        applyTheme(Theme::Light);
    }

    void aChangedClassIsShownByName()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.document().setRecipe({.weights = parseScheme("int4:tensor", Role::Weight)}, "Break");
        user.trigger("showAnswers");
        const auto* samples = user.find<QTreeWidget>("answerList");
        QCOMPARE(samples->topLevelItem(0)->childCount() + samples->topLevelItem(1)->childCount(),
                 14);
        QVERIFY(user.cell(0, 0, "floatAnswer") != user.cell(0, 0, "quantizedAnswer"));
        VERIFY_CONTAINS(user.text("answerTitle"), " → ");
        QVERIFY(user.find<PicturePanel>()->isVisible());

        const Path moods = sourceFile("tests/fixtures/project_v2");
        user.drop({moods / "moods", moods / "reviews.txt"});
        user.press("discard");
        QVERIFY((QStringList{"glad", "sad"})
                    .contains(user.cell(0, 0, "floatAnswer").section(' ', 0, 0)));
        QVERIFY(!user.find<QTextBrowser>("inputText")->toPlainText().isEmpty());
    }

    void lostAndNewBoxesAreMarked()
    {
        const Scratch folder;
        WindowDriver user;
        // Rounding keeps the first box, and moves the second from 8.4..8.6 to 8..9.
        showAnswers(user, folder, firstIsOne({1, 3, 16, 16}),
                    {0, 0, 4, 8, 8.4F, 8.4F, 8.6F, 8.6F, 1, 1},
                    {{"boxes", {1, 2, 4}}, {"scores", {1, 2, 1}}}, TaskKind::Detection);
        VERIFY_CONTAINS(user.text("answerTitle"), "1 kept, 1 lost, 1 new");
        const std::vector<MarkedBox>& after = user.find<PicturePanel>("quantizedAnswer")->boxes();
        QCOMPARE(after.at(0).corners, (std::array{0.0, 0.0, 0.25, 0.5}));
        QVERIFY(!after.at(0).isChanged && after.at(1).isChanged);
    }

    void masksAndPicturesHaveADifference_data()
    {
        QTest::addColumn<int>("task");
        QTest::addColumn<QString>("title");
        QTest::newRow("mask") << static_cast<int>(TaskKind::Segmentation)
                              << "Sample #0:  25.0% of the pixels changed";
        QTest::newRow("picture") << static_cast<int>(TaskKind::Image) << "Sample #0";
    }

    void masksAndPicturesHaveADifference()
    {
        QFETCH(int, task);
        const Scratch folder;
        WindowDriver user;
        // A quarter of the scores are just above 0, and round to it.
        std::vector<float> scores(256, -3);
        std::fill_n(scores.begin(), 64, 0.3F);
        showAnswers(user, folder, firstIsOne({1, 1, 16, 16}), scores, {{"y", {1, 1, 16, 16}}},
                    static_cast<TaskKind>(task));
        QTEST(user.text("answerTitle"), "title");
        const QList<PicturePanel*> panels = user.window.findChildren<PicturePanel*>();
        QCOMPARE(panels.size(), 4); // The input, both answers, and their difference.
        QApplication::processEvents();
        const QImage difference = panels.back()->grab().toImage();
        const QPoint middle = difference.rect().center();
        QVERIFY(difference.pixel(middle)
                != difference.pixel(middle - QPoint(0, difference.width() * 3 / 8)));
    }

    void changedTokensAreMarked()
    {
        const Scratch folder;
        WindowDriver user;
        // At the second position 2.4 leads 2.3, until both are 2 and the earlier wins.
        showAnswers(user, folder, firstIsOne({1, 2}), {5, 0, 0, 0, 2.3F, 2.4F},
                    {{"logits", {1, 2, 3}}}, TaskKind::Language);
        QCOMPARE(user.find<QTextBrowser>("floatAnswer")->toPlainText(), " 0 2");
        const auto* after = user.find<QTextBrowser>("quantizedAnswer");
        QCOMPARE(after->toPlainText(), " 0 1");
        QCOMPARE(after->toHtml().count("background-color"), 1);
        user.choose("answerView", "Output logits");
        QCOMPARE(user.window.findChildren<PicturePanel*>().size(), 3); // Heat maps.
    }

    void changedWordsAreMarkedBesideTheTranscript()
    {
        const Path speech = sourceFile("tests/fixtures/project_v6");
        WindowDriver user;
        user.drop({speech / "model", speech / "sounds/one.flac"});
        user.document().setRecipe({.weights = parseScheme("int4:tensor", Role::Weight)}, "Break");
        user.trigger("showAnswers");
        QCOMPARE(user.find<QTextBrowser>("transcript")->toPlainText(), "<b>Abba</b>, cab!");
        const auto* before = user.find<QTextBrowser>("floatAnswer");
        QCOMPARE(before->toPlainText(), "ABBA CAB");
        QVERIFY(user.find<QTextBrowser>("quantizedAnswer")->toPlainText() != "ABBA CAB");
        VERIFY_CONTAINS(before->toHtml(), "background-color");
    }

    void anyOtherOutputIsDrawnAsCurves()
    {
        const Scratch folder;
        WindowDriver user;
        showAnswers(user, folder, firstIsOne({1, 2}), {1.25F, -7, 3.75F}, {{"y", {1, 3}}},
                    TaskKind::None);
        const QList<PlotView*> plots = user.window.findChildren<PlotView*>();
        const PlotData& both = (*std::ranges::find_if(plots, &QWidget::isVisible))->plot();
        QCOMPARE(both.series.at(0).values, (std::vector{1.25, -7.0, 3.75}));
        QCOMPARE(both.series.at(1).values, (std::vector{1.0, -7.0, 4.0}));
    }
};

QTEST_MAIN(TestAnswers)
#include "tst_answers.moc"
