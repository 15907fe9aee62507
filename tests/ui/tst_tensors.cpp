// The Tensors page, the pinned layer, and a quantized file that is opened alone.
#include "engine/data/array_writer.h"
#include "tests/ui/window_driver.h"
#include "viewers/answers/picture_panel.h"
#include "viewers/kit/theme.h"
#include "viewers/tensor/map_canvas.h"

#include <QSpinBox>

using namespace quantscope;
using namespace quantscope::test;

namespace {

MapCanvas& canvasOf(const WindowDriver& user, const QString& row = "current")
{
    return *user.find<MapCanvas>(row + "/map");
}

/// What the line above the map says while the pointer is on that cell.
QString pointAt(const WindowDriver& user, double row, double column)
{
    const QPointF pixel = canvasOf(user).geometryOfMap().pixelAt(0, {column + 0.5, row + 0.5});
    QMouseEvent move(QEvent::MouseMove, pixel, pixel, Qt::NoButton, Qt::NoButton, {});
    QApplication::sendEvent(&canvasOf(user), &move);
    return user.text("current/facts");
}

void openWithData(WindowDriver& user, const Scratch& folder, const GraphFile& file,
                  const Tensor& samples)
{
    StagedOutput data(folder / "x.npz");
    writeNpz({{"x", samples}}, data);
    data.commit();
    user.drop({saveModel(folder / "model.onnx", file), folder / "x.npz"});
    user.trigger("showTensors");
}

} // namespace

class TestTensors : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }
    void init() { becomeNewUser(); }

    void aWeightShowsItsValuesAndCodes()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.trigger("showTensors");
        // The second channel has the scale 2, so 3.5 gets the code 2.
        QCOMPARE(pointAt(user, 1, 1),
                 "[1, 1]  ·  float 3.5  ·  quantized 4  ·  code 2  ·  error 0.5");
        QCOMPARE(canvasOf(user).peak(), 254.0F);
        user.choose("colors", "Colours span the errors");
        QCOMPARE(canvasOf(user).peak(), 0.5F);
        user.trigger("card0/applyToLayer"); // One scale of 2 for all.
        VERIFY_CONTAINS(pointAt(user, 0, 0), "quantized 128  ·  code 64");
        user.find<QTabBar>("quantizers")->setCurrentIndex(1);
        QVERIFY(user.find<PlotView>("current/noTensor")->plot().offersData);
    }

    void oneOutlierAmongMillionsShowsAndIsZoomedInto()
    {
        const Scratch folder;
        std::vector<float> weights(std::size_t{5000} * 512, 0.001F);
        weights.at((3217 * 512) + 301) = -127;
        WindowDriver user;
        user.drop({saveModel(folder / "large.onnx",
                             graphOf({1, 512},
                                     {{"Gemm", {"x", "w"}, {"y"}, {{"transB", std::int64_t{1}}}}},
                                     {{"w", Tensor::from({5000, 512}, weights)}}))});
        user.trigger("showTensors");
        MapCanvas& canvas = canvasOf(user);
        const QImage drawn = canvas.grab(canvas.geometryOfMap().panels.front()).toImage();
        const QRgb darkest = MapColors(127, canvas.palette()).of(-127);
        int marked = 0;
        for (int i = 0; i < drawn.width() * drawn.height(); ++i)
            marked += drawn.pixel(i % drawn.width(), i / drawn.width()) == darkest ? 1 : 0;
        QVERIFY(marked >= 1 && marked <= 6);

        for (int turn = 0; turn < 20; ++turn) {
            const QPointF pixel = canvas.geometryOfMap().pixelAt(0, {301.5, 3217.5});
            QWheelEvent wheel(pixel, pixel, {}, {0, 120}, Qt::NoButton, {}, Qt::NoScrollPhase,
                              false);
            QApplication::sendEvent(&canvas, &wheel);
        }
        user.settle();
        QVERIFY(canvas.patch()->rows.step == 1 && canvas.patch()->columns.step == 1
                && canvas.patch()->rows.count < 20);
        VERIFY_CONTAINS(pointAt(user, 3217, 301), "float -127  ·  quantized -127  ·  code -127");
        QTest::keyClick(&canvas, Qt::Key_Home);
        QCOMPARE(canvas.geometryOfMap().window.rows.size(), 5000.0);
    }

    void featureMapsStandBesideTheSamplesPicture()
    {
        // The values reach 255, so the scale is 1. The second sample has 7.25 in its last channel.
        std::vector<float> samples(std::size_t{2} * 3 * 4 * 5);
        samples.front() = 255;
        samples.at(60 + 40 + 5 + 3) = 7.25F;
        const Scratch folder;
        WindowDriver user;
        openWithData(user, folder,
                     graphOf({ValueInfo::anyLength, 3, 4, 5}, {{"Conv", {"x", "w"}, {"y"}}},
                             {{"w", Tensor::from({2, 3, 1, 1}, gaussian(6))}}),
                     Tensor::from({2, 3, 4, 5}, samples));
        user.find<QSpinBox>("sample")->setValue(2);
        user.settle();
        const TensorScene& scene = canvasOf(user).scene();
        QCOMPARE(scene.across, "3 feature maps of 4 × 5");
        QCOMPARE(present(scene.picture).width, 5);
        QVERIFY(user.find<PicturePanel>("samplePicture")->isVisible());
        QCOMPARE(scene.map->layout().tilesAcross, 1U); // So the third starts in row 10.
        VERIFY_CONTAINS(pointAt(user, 10 + 1, 3),
                        ", 2, 1, 3]  ·  float 7.25  ·  quantized 7  ·  code 7");
    }

    void rowsAreTokensWithTheirText()
    {
        const Path moods = sourceFile("tests/fixtures/project_v2");
        WindowDriver user;
        user.drop({moods / "moods", moods / "reviews.txt"});
        user.trigger("showTensors");
        user.click(user.quantizer(0, "result"));
        const TensorScene& scene = canvasOf(user).scene();
        QCOMPARE(scene.down, "token");
        QCOMPARE(scene.tokens.size(), scene.map->layout().rows());
        const QString line =
            QString(contentOf(moods / "reviews.txt")).section('\n', 0, 0).toLower();
        const QString word = QString::fromStdString(scene.tokens.at(1));
        VERIFY_CONTAINS(line, word);
        VERIFY_CONTAINS(pointAt(user, 1, 0), '\'' + word + '\'');
    }

    void aRotationIsShownBeforeAndAfter()
    {
        std::vector<float> samples = gaussian(std::size_t{32} * 8 * 64);
        for (std::size_t i = 5; i < samples.size(); i += 64)
            samples[i] = 400;
        std::vector<float> weights = gaussian(std::size_t{64} * 64, 2);
        std::fill_n(weights.begin() + (std::ptrdiff_t{5} * 64), 64, 0.0F);
        const Scratch folder;
        WindowDriver user;
        openWithData(user, folder,
                     graphOf({1, 8, 64}, {{"MatMul", {"x", "w"}, {"y"}}},
                             {{"w", Tensor::from({64, 64}, weights)}}),
                     Tensor::from({32, 8, 64}, samples));
        user.document().setRecipe({.activations = parseScheme("uint8:dynamic", Role::Activation),
                                   .form = Form::QOperator,
                                   .recover = {.rotate = true}},
                                  "Rotate");
        user.settle();
        // An orthogonal Hadamard matrix spreads 400 over 32 channels, as 70.7 each, beside the
        // noise.
        QCOMPARE(canvasOf(user, "beside").scene().map->peak(MapPatch::Float), 400.0F);
        VERIFY_NEAR(canvasOf(user).scene().map->peak(MapPatch::Float), 73, 2.5);
        QCOMPARE(canvasOf(user).peak(), canvasOf(user, "beside").peak());
        QVERIFY(!user.cell(0, Column::Harm).isEmpty());

        // The rule names the value as the user's model has it.
        user.click(user.quantizer(0, "input", Column::Number));
        QCOMPARE(user.quantizer(0, "input", Column::Applied).data(), "float");
        QVERIFY(user.window.results().comparison().problem.isEmpty());
    }

    void aPinnedLayerStaysBesideTheNext()
    {
        WindowDriver user;
        user.drop({sample("model.onnx")});
        user.click(12);
        user.trigger("pin");
        user.click(2);
        const std::vector<PlotSeries>& scales = user.plot(Topic::Scales).drawn();
        QCOMPARE(scales.front().values.size(), 32U);
        QCOMPARE(scales.back().slot, pinnedSlot);
        QCOMPARE(scales.back().values.size(), 192U);
        user.trigger("showTensors");
        QCOMPARE(canvasOf(user).scene().tensor, "block1.pw.weight");
        QCOMPARE(canvasOf(user, "beside").scene().tensor, "block6.pw.weight");
        user.trigger("pin");
        QVERIFY(!canvasOf(user, "beside").isVisible());
    }

    void aQuantizedFileOpensAloneAndTakesItsFloatModel()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.exportTo(folder / "q.onnx");
        user.drop({folder / "q.onnx"});
        // The codes are 127, 0, -127, 2, 127 and 2, with the scales 1, 2 and 0.5.
        QStringList row;
        for (int column = 0; column < 7; ++column)
            row << user.cell(0, column, "quantizedLayers");
        QCOMPARE(row,
                 (QStringList{"dense", "Gemm", "int8:channel", "float", "1.6%", "50%", "0.5 … 2"}));
        QCOMPARE(user.find<PlotView>("fileScales")->drawn().at(0).values,
                 (std::vector{1.0, 2.0, 0.5}));
        QVERIFY(!user.find<PlotView>("fileCodes")->zoom());
        QVERIFY(!user.find<QAction>("export")->isEnabled());

        for (const Path& wrong : {sample("model.onnx"), folder / "q.onnx"}) {
            user.press("addFloatModel");
            user.giveFile(wrong);
            QCOMPARE(user.takeMessages().size(), 1);
            QVERIFY(user.find<QTreeView>("quantizedLayers")->isVisible());
        }
        user.press("addFloatModel");
        user.giveFile(folder / "tiny.onnx");
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(),
                        "weights int8:channel at 54.3 dB");
        QVERIFY(user.table()->isVisible() && user.find<QAction>("export")->isEnabled());
    }
};

QTEST_MAIN(TestTensors)
#include "tst_tensors.moc"
