// Seeing the whole model and tuning it by hand. Under card A the tiny model has the one scale 2,
// so its weights 127, 0.25 | -254, 3.5 | 63.5, 1 become 128, 0 | -254, 4 | 64, 0.
#include "tests/support/plots.h"
#include "tests/ui/window_driver.h"
#include "ui/pages/rules_model.h"
#include "viewers/kit/theme.h"
#include "viewers/model/overview_view.h"

#include <QAbstractItemModelTester>
#include <QMenu>
#include <QTabBar>
#include <QTreeWidget>

using namespace quantscope;
using namespace quantscope::test;

namespace {

std::optional<double> pickIn(const PlotView& plot)
{
    const std::vector<PlotMarker>& markers = plot.plot().markers;
    const auto found = std::ranges::find(markers, PlotMarker::Kind::Pick, &PlotMarker::kind);
    return found == markers.end() ? std::nullopt : std::optional(found->position);
}

void editRule(WindowDriver& user, int row, int column, const QString& text)
{
    auto* rules = user.find<QTreeView>("rules");
    rules->edit(rules->model()->index(row, column));
    auto* editor = user.find<QLineEdit>("rules/");
    editor->setText(text);
    QTest::keyClick(editor, Qt::Key_Return);
    QApplication::processEvents();
    user.settle();
}

} // namespace

class TestTuning : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }
    void init() { becomeNewUser(); }

    void theOverviewShowsMagnitudesSqnrAndBytes()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.trigger("showOverview");
        const std::vector<PlotView*>& plots = user.find<OverviewView>()->plots();
        const PlotData& weights = plots[OverviewView::Weights]->plot();
        // Each of the six lies between other powers of two.
        for (const int exponent : {6, -2, 7, 1, 5, 0})
            VERIFY_NEAR(present(weights.heat).map.at(0, exponent - Magnitudes::leastExponent),
                        1.0 / 6, 1e-6);
        QCOMPARE(weights.series.at(0).least.at(0), -1.0);          // The finest scale is 0.5.
        VERIFY_NEAR(weights.series.at(0).values.at(0), 8.0, 0.02); // The widest reaches 254.
        QVERIFY(plots[OverviewView::Inputs]->plot().offersData);

        const auto first = [&](int cell, std::size_t series) {
            return plots.at(cell)->plot().series.at(series).values.at(0);
        };
        VERIFY_NEAR(first(OverviewView::Quality, 0), 10 * std::log10(84690.56 / 2.5625), 0.001);
        VERIFY_NEAR(first(OverviewView::Quality, 1), 10 * std::log10(84690.56 / 0.3125), 0.001);
        QCOMPARE(first(OverviewView::Bytes, 0), 24.0);
        QCOMPARE(first(OverviewView::Bytes, 1), 18.0); // Six codes and three scales.
        user.click(0, Column::Number);
        QCOMPARE(first(OverviewView::Bytes, 1), 24.0);
    }

    void aClickInTheOverviewOpensTheLayer()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.trigger("showOverview");
        const PlotView& inputs = *user.find<OverviewView>()->plots()[OverviewView::Inputs];
        QCOMPARE(present(inputs.plot().heat).map.columns, 14U);
        user.clickOn(inputs, 9, 0);
        QCOMPARE(user.document().currentLayer(), 8U);
        QCOMPARE(user.table()->currentIndex().row(), 8);
        QCOMPARE(user.find<QTabBar>("pages")->currentIndex(), 0);
    }

    void theFurtherViewsShowWhatWasCalculatedByHand()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        const auto series = [&](Topic topic, std::size_t index) {
            return user.plot(topic).plot().series.at(index);
        };
        user.view(Topic::Weights, "codes in use");
        QCOMPARE(std::ranges::count_if(series(Topic::Weights, 0).values,
                                       [](double count) { return count > 0; }),
                 5);
        user.view(Topic::Weights, "ranges, widest first");
        QCOMPARE(series(Topic::Weights, 0).least, (std::vector{-254.0, 0.25, 1.0}));
        QCOMPARE(series(Topic::Weights, 0).values, (std::vector{3.5, 127.0, 63.5}));
        user.view(Topic::Error, "heat map"); // Of card B.
        QCOMPARE(present(user.plot(Topic::Error).plot().heat).map.cells,
                 (std::vector<float>{0, 0.25, 0, 0.5, 0, 0}));
        user.view(Topic::Error, "against value");
        QCOMPARE(series(Topic::Error, 0).values.back(), 1.0);
        user.view(Topic::Scales, "zero points");
        QCOMPARE(totalOf(series(Topic::Scales, 1)), 3.0);

        // With the scale 1, -254 is clipped to -127, and 0.25, 3.5 and 63.5 are rounded.
        user.trigger("card0/weights/type");
        user.type("int8:tensor:clip=127");
        user.view(Topic::Error, "clipping, rounding");
        QCOMPARE(series(Topic::Error, 0).values,
                 (std::vector{std::sqrt(0.03125), std::sqrt(0.125), std::sqrt(0.125)}));
        VERIFY_NEAR(series(Topic::Error, 1).values.at(1), 127 / std::sqrt(2), 1e-6);
        user.view(Topic::Weights, "SQNR against clip");
        VERIFY_NEAR(series(Topic::Weights, 0).values.back(), 10 * std::log10(84690.56 / 2.5625),
                    0.001);
        VERIFY_NEAR(user.plot(Topic::Weights).plot().points.at(0).x, 127.5, 0.5);
    }

    void zoomingShowsLevelsAndSharpensTheHeatMap()
    {
        const Scratch folder;
        std::vector<float> values = gaussian(std::size_t{600} * 400);
        for (float& value : values)
            value = std::round(std::clamp(value, -3.0F, 3.0F));
        for (std::size_t row = 0; row < 600; ++row)
            values[row * 400] = 127; // Every scale is 1, and only one value is not a code.
        values[(300 * 400) + 200] = 0.375F;
        StagedOutput output(folder / "m.onnx");
        writeOnnx(graphOf({1, 400},
                          {{"Gemm", {"x", "w"}, {"y"}, {{"transB", std::int64_t{1}}}, "dense"}},
                          {{"w", Tensor::from({600, 400}, values)}}),
                  output);
        output.commit();
        WindowDriver user;
        user.drop({folder / "m.onnx"});
        user.view(Topic::Error, "heat map");
        const auto map = [&] { return present(user.plot(Topic::Error).plot().heat).map; };
        QCOMPARE(map().columns, 200U);
        QCOMPARE(std::ranges::max(map().cells), 0.375F);
        QVERIFY(user.plot(Topic::Weights).slotsWithLevels().empty());

        for (int i = 0; i < 3; ++i) {
            for (const Topic topic : {Topic::Weights, Topic::Error})
                QTest::keyClick(user.plot(topic).currentWidget(), Qt::Key_Plus);
        }
        user.settle();
        QCOMPARE(map().x.size(), static_cast<double>(map().columns));
        QCOMPARE(std::ranges::max(map().cells), 0.375F);
        QCOMPARE(user.plot(Topic::Weights).slotsWithLevels(), (std::vector{0, 1}));
    }

    void aChannelIsPickedInEveryView()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.view(Topic::Weights, "ranges, widest first");
        user.clickOn(user.plot(Topic::Scales), 1, 1);
        QCOMPARE(pickIn(user.plot(Topic::Error)), 1.0);
        QCOMPARE(pickIn(user.plot(Topic::Weights)), 0.0); // It is the widest.
        QTest::keyClick(user.plot(Topic::Weights).currentWidget(), Qt::Key_Right);
        QCOMPARE(pickIn(user.plot(Topic::Scales)), 0.0);
    }

    void aPointOfTheSweepBecomesACard()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.click(12); // 192 channels of 128.
        user.trigger("showSweep");
        const PlotView& plot = *user.find<PlotView>("sweepPlot");
        const auto pointOf = [&](const QString& name) {
            const auto found = std::ranges::find(plot.plot().points, name, &PlotPoint::name);
            return found == plot.plot().points.end() ? PlotPoint() : *found;
        };
        QCOMPARE(pointOf("B  int8:channel").x, 8 + (32.0 / 128));
        QCOMPARE(QString::number(pointOf("B  int8:channel").y, 'f', 1) + " dB",
                 user.quantizer(12, "weights", Column::Quality).data());
        QVERIFY(pointOf("nvfp4").isHollow);
        const PlotPoint blocks = pointOf("int4:block32:mse");
        QCOMPARE(blocks.x, 5.0);
        user.clickOn(plot, blocks.x, blocks.y);
        QCOMPARE(user.document().cards().at(2).schemes.weights,
                 parseScheme("int4:block32:mse", Role::Weight));
        VERIFY_CONTAINS(user.text("card2/weightFigures"), QString::number(blocks.y, 'f', 1));

        user.trigger("showSweep");
        auto* table = user.find<QTreeWidget>("sweep");
        table->setCurrentItem(table->topLevelItem(0));
        QTest::keyClick(table, Qt::Key_Return);
        QCOMPARE(user.document().cards().size(), 4U);
    }

    void draggingAClipLineMakesOneRuleInOneStep()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        QApplication::processEvents();
        const PlotView& weights = user.plot(Topic::Weights);
        const auto scales = [&] { return user.plot(Topic::Scales).drawn().at(1).values; };
        WindowDriver::mouse(weights, QEvent::MouseButtonPress, -254, 1);
        for (const double x : {-200, -150}) {
            WindowDriver::mouse(weights, QEvent::MouseMove, x, 1);
            user.settle();
            VERIFY_NEAR(scales().at(1), -x / 127, 0.02);
            QVERIFY(user.document().recipe().rules.empty());
        }
        WindowDriver::mouse(weights, QEvent::MouseButtonRelease, -100, 1);
        user.settle();
        const Rule rule = user.document().recipe().rules.at(0);
        QCOMPARE(rule.match, "dense");
        VERIFY_NEAR(present(rule.weights).fixedRange.upper, 100, 2);
        QCOMPARE(scales().at(2), 0.5); // It lies within the clip.
        QCOMPARE(user.text("card1/state"), "✓ applied");

        user.trigger("undo");
        QCOMPARE(scales(), (std::vector{1.0, 2.0, 0.5}));
        QVERIFY(user.document().recipe().rules.empty() && !user.find<QAction>("undo")->isEnabled());
        user.trigger("redo");
        QCOMPARE(user.document().recipe().rules, std::vector{rule});
    }

    void anActivationIsClippedOnOneSide()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.click(3);
        user.choose("card0/activations/format", "float");
        QApplication::processEvents();
        const PlotView& input = user.plot(Topic::Activations);
        const QString before = user.text("outputSqnr");
        const double upper = input.plot().markers.at(1).position;
        WindowDriver::mouse(input, QEvent::MouseButtonPress, upper, 100);
        WindowDriver::mouse(input, QEvent::MouseButtonRelease, upper / 4, 100);
        user.settle();
        const Range range = user.document().appliedTo(3).activations.fixedRange;
        QCOMPARE(range.lower, 0.0F);
        VERIFY_NEAR(range.upper, upper / 4, upper / 100);
        QVERIFY(user.text("outputSqnr") != before);
    }

    void layersAreSelectedByPatternAndOperator()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.table()->sortByColumn(Column::Size, Qt::DescendingOrder);
        user.trigger("selectByPattern");
        user.type("stem.cnov");
        VERIFY_CONTAINS(user.text("problem"), "'stem.conv'");
        user.type("block?.dw");
        QCOMPARE(user.document().selection(), (std::vector<std::size_t>{1, 3, 5, 7, 9, 11}));
        user.trigger("card0/applyToSelection");
        QCOMPARE(user.document().recipe().rules.size(), 1U);
        QCOMPARE(user.document().recipe().rules.front().match, "*.dw");
        const QList<QAction*> operators = user.find<QMenu>("selectByOperator")->actions();
        QCOMPARE(operators.front()->text(), "Conv (13)");
        operators.front()->trigger();
        QCOMPARE(user.document().selection().size(), 13U);
    }

    void rulesAreEdited()
    {
        WindowDriver user;
        const QAbstractItemModelTester tester(user.find<RulesModel>());
        user.trigger("openSample");
        user.trigger("showRules");
        for (const char* pattern : {"op:Conv", "*.dw"}) {
            user.trigger("addRule");
            user.type(pattern);
        }
        editRule(user, 0, RulesModel::Weights, "int8:tensor");
        editRule(user, 1, RulesModel::Weights, "int4");
        editRule(user, 2, RulesModel::Weights, "none");
        const auto applied = [&] {
            return QStringList{user.cell(0, Column::Applied), user.cell(1, Column::Applied),
                               user.cell(13, Column::Applied)};
        };
        QCOMPARE(applied(), (QStringList{"int4:channel", "input uint8", "int8:tensor"}));
        QCOMPARE(user.find<RulesModel>()->index(2, RulesModel::Count).data(), "6");

        const Recipe recipe = user.document().recipe();
        for (const auto& [column, text, cause] :
             {std::tuple(RulesModel::Match, "nothing*", "nothing*"),
              {RulesModel::Weights, "int9", "int9"},
              {RulesModel::Weights, "", "needs a scheme"}}) {
            editRule(user, 2, column, text);
            VERIFY_CONTAINS(user.text("ruleProblem"), cause);
            QCOMPARE(user.document().recipe(), recipe);
        }
        user.trigger("upRule");
        QCOMPARE(applied().at(1), "int4:channel");
        user.trigger("downRule");
        user.trigger("removeRule");
        QCOMPARE(user.document().recipe().rules, std::vector{recipe.rules.front()});
    }

    void everyEditIsUndoneAndRedone()
    {
        WindowDriver user;
        user.drop({sample("model.onnx")});
        const auto state = [&] {
            return std::tuple(user.document().recipe(), user.document().cards(),
                              user.document().hasData(), user.text("size"),
                              user.text("outputSqnr"));
        };
        std::vector states{state()};
        for (const std::function<void()>& edit : std::vector<std::function<void()>>{
                 [&] { user.click(2, Column::Number); },
                 [&] { user.drop({sample("calibration.npz")}); },
                 [&] { user.choose("card0/weights/format", "int4"); },
                 [&] { user.trigger("card0/applyToAll"); }, [&] { user.trigger("addCard"); },
                 [&] { user.press("card0/remove"); },
                 [&] { user.choose("target", "Standard ONNX"); }}) {
            edit();
            QVERIFY(state() != states.back());
            states.push_back(state());
        }
        for (std::size_t i = states.size() - 1; i > 0; --i) {
            user.trigger("undo");
            QVERIFY(state() == states[i - 1]);
        }
        QVERIFY(!user.window.isWindowModified());
        for (std::size_t i = 1; i < states.size(); ++i) {
            user.trigger("redo");
            QVERIFY(state() == states[i]);
        }
    }

    void theJobCanBeDoneByKeyboard()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.window.activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&user.window));
        const std::size_t layer = present(user.document().currentLayer()) + 1;
        user.key(Qt::Key_Down);
        QVERIFY(user.document().currentQuantizer() == QuantizerId{layer - 1});
        for (int i = 0; i < 3; ++i)
            user.key(Qt::Key_Down);
        user.key(Qt::Key_Space);
        QVERIFY(user.document().appliedTo(layer).isFloat());
        user.key(QKeySequence("Ctrl+Z"));
        QVERIFY(!user.document().appliedTo(layer).isFloat());
        user.key(QKeySequence("Ctrl+Shift+Z"));
        QVERIFY(user.document().appliedTo(layer).isFloat());

        QSet<const QWidget*> reached;
        for (int i = 0; i < 80; ++i) {
            user.key(Qt::Key_Tab);
            const QWidget* widget = user.window.focusWidget();
            reached << widget;
            const auto* button = qobject_cast<const QAbstractButton*>(widget);
            QVERIFY2(!widget->accessibleName().isEmpty()
                         || (button != nullptr && button->text().size() > 1),
                     widget->metaObject()->className());
        }
        for (const char* name : {"layerFilter", "pages", "card1/apply", "card1/activations/method",
                                 "target", "canvas"})
            QVERIFY2(std::ranges::any_of(reached,
                                         [&](const QWidget* widget) {
                                             return widget == user.find<QWidget>(name)
                                                 || widget->objectName() == name;
                                         }),
                     name);
        user.key(QKeySequence("Alt+4"));
        QVERIFY(user.find<OverviewView>()->isVisible());
        user.key(QKeySequence("Ctrl+E"));
        QVERIFY(user.find<ExportDialog>()->isVisible());
    }
};

QTEST_MAIN(TestTuning)
#include "tst_tuning.moc"
