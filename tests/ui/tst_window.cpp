#include "tests/support/plots.h"
#include "tests/ui/window_driver.h"
#include "ui/dialogs/data_dialog.h"
#include "viewers/kit/theme.h"

#include <QAbstractItemModelTester>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QSortFilterProxyModel>
#include <QToolButton>

using namespace quantscope;
using namespace quantscope::test;

class TestWindow : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }

    void init() { becomeNewUser(); }

    void plotsWhatWasCalculatedByHand()
    {
        const Scratch folder;
        WindowDriver user;
        QVERIFY(!user.find<QAction>("export")->isEnabled());
        user.answer("open", saveTinyModel(folder / "tiny.onnx"));

        // Card A has the one scale 2, so 127 -> 128, 0.25 -> 0, 3.5 -> 4, 63.5 -> 64 and 1 -> 0.
        // Card B has a scale per channel, so only 0.25 -> 0 and 3.5 -> 4.
        const std::vector<PlotSeries>& scales = user.plot(Topic::Scales).drawn();
        QCOMPARE(scales.at(0).values, (std::vector{2.0, 2.0, 2.0}));
        QCOMPARE(scales.at(1).values, (std::vector{1.0, 2.0, 0.5}));
        const std::vector<PlotSeries>& errors = user.plot(Topic::Error).drawn();
        QCOMPARE(errors.at(0).values,
                 (std::vector{std::sqrt(1.0625 / 2), std::sqrt(0.125), std::sqrt(0.625)}));
        QCOMPARE(errors.at(1).values, (std::vector{std::sqrt(0.03125), std::sqrt(0.125), 0.0}));
        QCOMPARE(totalOf(user.plot(Topic::Weights).drawn().front()), 6.0);
        QVERIFY(user.plot(Topic::Activations).plot().offersData);

        // The squares add up to 84690.56, and B's squared errors to 0.3125.
        QCOMPARE(user.text("card1/weightFigures"), "54.3 dB · 24.0 bit");
        QCOMPARE(user.cell(0, Column::Quality), "54.3 dB");

        user.choose("card0/weights/format", "int4");
        QCOMPARE(user.plot(Topic::Scales).drawn().at(0).values.at(0), double{254.0F / 7});
    }

    void goesFromOpenToExportAndMatchesTheCommandLine()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({sample("model.onnx")});
        user.trigger("chooseData");
        user.find<QLineEdit>("calibrationPath")->setText(fromPath(sample("calibration.npz")));
        user.find<QLineEdit>("evaluationPath")->setText(fromPath(sample("test.npz")));
        user.find<DataDialog>()->accept();
        user.settle();
        QCOMPARE(totalOf(user.plot(Topic::Activations).drawn().front()), 256.0 * 28 * 28);
        QCOMPARE(user.text("card1/state"), "✓ applied");

        user.choose("card1/activations/method", "entropy");
        user.trigger("card1/applyToAll");
        user.choose("card0/weights/format", "uint4");
        user.choose("card0/weights/granularity", "block 32");
        user.click(10);
        user.click(12, Column::Name, Qt::ControlModifier);
        user.trigger("card0/applyToSelection");
        user.click(2);
        user.trigger("card0/applyToLayer");
        user.click(13, Column::Number);
        user.choose("target", "ONNX Runtime, any CPU");
        QCOMPARE(user.cell(12, Column::Applied), "uint4:block32");
        QCOMPARE(user.cell(11, Column::Applied), "int8:channel");
        QCOMPARE(user.cell(13, Column::Applied), "float");

        const QString report = user.exportTo(folder / "window.onnx");
        user.answer("saveRecipe", folder / "recipe.json");
        QProcess cli;
        cli.start(CLI_PROGRAM,
                  {"quantize", fromPath(sample("model.onnx")), "-o", fromPath(folder / "cli.onnx"),
                   "--recipe", fromPath(folder / "recipe.json"), "--data",
                   fromPath(sample("calibration.npz")), "--eval-data", fromPath(sample("test.npz")),
                   "--json"});
        QVERIFY(cli.waitForFinished(120'000) && cli.exitCode() == 0);
        QVERIFY(contentOf(folder / "window.onnx").size() > 50'000);
        QVERIFY(contentOf(folder / "window.onnx") == contentOf(folder / "cli.onnx"));

        const QJsonObject json = QJsonDocument::fromJson(cli.readAllStandardOutput()).object();
        const QString sqnr =
            QString::number(json["outputs"][0]["sqnr_db"].toDouble(), 'f', 1) + " dB";
        const QString top1 = QString::number(json["top1_quantized"].toDouble(), 'f', 2) + '%';
        QCOMPARE(user.text("outputSqnr"), "output SQNR " + sqnr);
        VERIFY_CONTAINS(user.text("top1"), top1);
        for (const QString& part : {sqnr, top1, QString("13 of 14 layers"), QString("head.fc")})
            VERIFY_CONTAINS(report, part);

        WindowDriver later;
        later.trigger("openSample");
        later.answer("loadRecipe", folder / "recipe.json");
        QCOMPARE(later.window.document().recipe(), user.window.document().recipe());
        QCOMPARE(later.text("outputSqnr"), "output SQNR " + sqnr);
    }

    void picturesArePreviewedAndCalibratedOn()
    {
        const Scratch folder;
        QImage picture(56, 56, QImage::Format_RGB32);
        picture.fill(Qt::white);
        std::filesystem::create_directory(folder / "pictures");
        QVERIFY(picture.save(fromPath(folder / "pictures/a.png")));
        writeWholeFile(folder / "pictures/b.jpg", "not a picture");

        WindowDriver user;
        user.drop({sample("model.onnx")});
        user.trigger("chooseData");
        user.find<QLineEdit>("calibrationPath")->setText(fromPath(folder / "pictures"));
        user.find<QLineEdit>("mean")->setText("0.25");
        QTRY_COMPARE(user.text("previewCaption"), "[1, 1, 28, 28], values 0.75 … 0.75");
        QCOMPARE(user.find<QLabel>("preview")->pixmap().toImage().pixelColor(5, 5),
                 QColor(Qt::white));
        user.find<DataDialog>()->accept();
        user.settle();
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(), "0.75 … 0.75");
        user.press("warnings");
        const QString warnings = user.takeMessages().join(' ');
        VERIFY_CONTAINS(warnings, "1 sample could not be read");
    }

    void theModelsPictureSettingsAreKeptOrReplaced_data()
    {
        QTest::addColumn<QString>("processor");
        QTest::addColumn<bool>("isKnown");

        QTest::newRow("kept") << "OwlViTImageProcessor" << true;
        QTest::newRow("replaced") << "NougatImageProcessor" << false;
    }

    void theModelsPictureSettingsAreKeptOrReplaced()
    {
        QFETCH(QString, processor);
        QFETCH(const bool, isKnown);
        const Scratch folder;
        QImage picture(56, 56, QImage::Format_RGB32);
        picture.fill(Qt::white);
        std::filesystem::create_directory(folder / "pictures");
        QVERIFY(picture.save(fromPath(folder / "pictures/a.png")));
        std::filesystem::copy(sample("model.onnx"), folder / "model.onnx");
        const QJsonObject saved{{"image_processor_type", processor},
                                {"size", 28},
                                {"image_mean", 0.48145466},
                                {"image_std", 1}};
        writeWholeFile(folder / "preprocessor_config.json",
                       QJsonDocument(saved).toJson().toStdString());

        WindowDriver user;
        user.drop({folder / "model.onnx"});
        user.trigger("chooseData");
        user.find<QLineEdit>("calibrationPath")->setText(fromPath(folder / "pictures"));
        if (!isKnown) {
            QTRY_VERIFY(user.text("previewCaption").contains(processor));
            user.find<QComboBox>("pixelValues")->setCurrentIndex(2);
            QTRY_COMPARE(user.text("previewCaption"), "[1, 1, 28, 28], values 255 … 255");
            return;
        }
        const Preprocessing kept = user.find<DataDialog>()->settings().preprocessing;
        QCOMPARE(kept.mean, std::vector{0.48145466F});
        QCOMPARE(kept.filter, Preprocessing::Filter::Bicubic);
        QCOMPARE(kept.steps.size(), 1U);
        QVERIFY(kept.overWhite);
        user.find<QComboBox>("pictureFit")->setCurrentIndex(0);
        QVERIFY(user.find<DataDialog>()->settings().preprocessing.steps.empty());
    }

    void aQuantizedFileIsPlottedBesideTheCards()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.exportTo(folder / "q.onnx");
        user.answer("audit", folder / "q.onnx");
        QCOMPARE(user.plot(Topic::Scales).drawn().at(2).values, (std::vector{1.0, 2.0, 0.5}));
        QCOMPARE(user.plot(Topic::Error).drawn().at(2).values,
                 (std::vector{std::sqrt(0.03125), std::sqrt(0.125), 0.0}));
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(),
                        "weights int8:channel at 54.3 dB");

        user.window.document().setData({"random"});
        user.settle();
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(), "after this layer");
        VERIFY_CONTAINS(user.text("remark"), "random noise");
        user.trigger("addCard");
        QCOMPARE(user.plot(Topic::Scales).drawn().back().slot, Document::auditedSlot);
        user.answer("audit", sample("model.onnx"));
        QCOMPARE(user.takeMessages().size(), 1);
        user.trigger("closeAudited");
        QCOMPARE(user.plot(Topic::Scales).drawn().size(), 3U);
    }

    void aQuantizedFileShowsItsInputScaleAndItsErrorByLayer()
    {
        const Scratch folder;
        WindowDriver user;
        user.trigger("openSample");
        user.exportTo(folder / "q.onnx");
        user.answer("audit", folder / "q.onnx");
        user.click(0);
        // The file was written with card B's schemes.
        const PlotData& input = user.plot(Topic::Activations).plot();
        QCOMPARE(input.series.back().slot, Document::auditedSlot);
        QCOMPARE(input.series.back().values, input.series.at(2).values);
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(),
                        "input uint8 with scale");

        user.view(Topic::Error, "the file, layer by layer");
        const std::vector<double>& byLayer = user.plot(Topic::Error).drawn().at(0).values;
        QCOMPARE(byLayer.size(), 14U);
        QCOMPARE(byLayer.front(),
                 user.window.document().audited().layers.front().agreement.sqnr().db);
    }

    void anExternalDataFileThatIsRewrittenGetsAMessage()
    {
        const Scratch folder;
        StagedOutput output(folder / "m.onnx");
        writeOnnx(Model::load(sample("model.onnx"))->file(), output, 0);
        output.commit();
        WindowDriver user;
        user.drop({folder / "m.onnx"});
        user.click(3, Column::Number);
        const Recipe recipe = user.window.document().recipe();
        std::filesystem::resize_file(folder / "m.onnx.data", 10);
        user.click(5);
        VERIFY_CONTAINS(user.text("card0/state"), "m.onnx.data");
        user.exportTo(folder / "q.onnx");
        QVERIFY(!std::filesystem::exists(folder / "q.onnx"));
        QCOMPARE(user.window.document().recipe(), recipe);
    }

    void theTargetGreysWhatItCannotRun()
    {
        const Scratch folder;
        WindowDriver user;
        user.trigger("openSample");
        user.choose("card0/weights/format", "nvfp4");
        QCOMPARE(user.text("card0/state"), "for inspection only");
        VERIFY_CONTAINS(user.objection("card0/weights/format", "mxfp8"), "no mxfp8 weights");
        VERIFY_CONTAINS(user.objection("card0/weights/symmetry", "asym"), "no zero point");

        user.choose("form", "NBits");
        user.choose("target", "TensorRT");
        QCOMPARE(user.find<QComboBox>("form")->currentText(), "QDQ");
        QCOMPARE(user.objection("card0/weights/format", "mxfp8"), "");
        VERIFY_CONTAINS(user.objection("card1/activations/format", "uint8"), "'int8'");
        user.trigger("card0/useNearest");
        user.trigger("card0/applyToAll");
        QCOMPARE(user.window.document().recipe().activations, Scheme());
        VERIFY_CONTAINS(user.text("remark"), "emulated");

        user.choose("target", "ONNX Runtime, this CPU");
        VERIFY_CONTAINS(user.text("remark"), "'int4:block16'");
        user.choose("form", "QOperator");
        user.trigger("card1/applyToAll");
        const QString report = user.exportTo(folder / "q.onnx");
        VERIFY_CONTAINS(report, "Run as QLinearConv, on integers");
        VERIFY_CONTAINS(report, "on one thread");
    }

    void conventionsAreComparedAndSchemesTyped()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx", "dense", {1.55F, 0, 1, 2, 3, 4})});
        user.trigger("card0/weights/type");
        user.type("int8:tensor:amax=twelve");
        VERIFY_CONTAINS(user.text("problem"), "finite number");
        user.type("int8:tensor:amax=12.7");
        QCOMPARE(user.find<QComboBox>("card0/weights/method")->currentText(), "±12.7");

        // 1.55 / 0.1 rounds to 15, and 1.55 * (1 / 0.1) to 16.
        user.view(Topic::Error, "codes unlike PyTorch's");
        QCOMPARE(totalOf(user.plot(Topic::Error).drawn().at(0)), 1.0);
        user.choose("convention", "PyTorch");
        VERIFY_CONTAINS(user.plot(Topic::Error).plot().placeholder, "the same code");
        user.trigger("card1/weights/codes-reduced");
        QCOMPARE(user.plot(Topic::Scales).drawn().at(1).values.back(), 4.0 / 64);
    }

    void theTableSortsAndFilters()
    {
        WindowDriver user;
        const QAbstractItemModelTester tester(user.find<QSortFilterProxyModel>()->sourceModel());
        user.drop({sample("model.onnx")});
        user.table()->sortByColumn(Column::Size, Qt::DescendingOrder);
        QCOMPARE(user.cell(0, Column::Name), "block6.pw");
        user.click(0);
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(), "[192, 128, 1, 1]");
        QCOMPARE(user.plot(Topic::Scales).drawn().front().values.size(), 192U);

        QTest::keyClick(user.table(), Qt::Key_Space);
        user.settle();
        QCOMPARE(user.cell(0, Column::Applied), "float");
        QTest::keyClicks(user.find<QLineEdit>("layerFilter"), "BLOCK*.dw");
        QCOMPARE(user.table()->model()->rowCount(), 6);
        QCOMPARE(user.window.document().currentLayer(), 12U);
        user.drop({sample("model.onnx")});
        user.press("discard");
        QCOMPARE(user.table()->model()->rowCount(), 14);
    }

    void thereAreTwoToFourCards()
    {
        WindowDriver user;
        user.trigger("openSample");
        QVERIFY(!user.find<QToolButton>("card0/remove")->isVisible());
        for (int i = 0; i < 3; ++i)
            user.trigger("addCard");
        QCOMPARE(user.plot(Topic::Error).drawn().size(), 4U);
        user.trigger("columns");
        QCOMPARE(user.find<CompareView>()->plots().size(), 8U);
        QVERIFY(user.window.minimumSizeHint().width() <= 1366
                && user.window.minimumSizeHint().height() <= 700);

        user.find<QToolButton>("card0/remove")->click();
        user.trigger("overlay");
        QCOMPARE(user.plot(Topic::Error).drawn().front().slot, 1);
        user.choose("card0/activations/granularity", "block 32");
        QVERIFY(!user.find<QAction>("card0/applyToAll")->isEnabled());
        VERIFY_CONTAINS(user.text("card0/activationFigures"), "≈");
    }

    void badInputGetsOneMessageAndLosesNothing()
    {
        const Scratch folder;
        std::filesystem::copy(sample("model.onnx"), folder / "model.onnx");
        WindowDriver user;
        user.drop({folder / "model.onnx", sample("calibration.npz")});
        user.click(3, Column::Number);
        const Recipe recipe = user.window.document().recipe();
        const QString sqnr = user.text("outputSqnr");

        writeWholeFile(folder / "cut.onnx",
                       contentOf(sample("model.onnx")).left(9000).toStdString());
        writeWholeFile(folder / "text.npy", "1, 2, 3");
        writeWholeFile(folder / "other.json",
                       R"({"rules": [{"match": "stem.cnov", "weights": "none"}]})");
        for (const auto& [name, cause] :
             {std::pair("cut.onnx", "cut short"), std::pair("text.npy", "not a NumPy"),
              std::pair("other.json", "'stem.conv'")}) {
            user.drop({folder / name});
            if (QString(name).endsWith("onnx"))
                user.press("discard");
            const QStringList messages = user.takeMessages();
            QCOMPARE(messages.size(), 1);
            VERIFY_CONTAINS(messages.front(), cause);
        }
        const QString report = user.exportTo(folder / "model.onnx");
        VERIFY_CONTAINS(report, "same file as the input");
        QVERIFY(contentOf(folder / "model.onnx") == contentOf(sample("model.onnx")));
        QCOMPARE(user.window.document().recipe(), recipe);
        QCOMPARE(user.text("outputSqnr"), sqnr);
        QVERIFY(user.window.document().hasData());
    }

    void aFileIsReplacedOnlyOnceThatIsConfirmed()
    {
        const Scratch folder;
        writeWholeFile(folder / "keep.onnx", "precious");
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.trigger("export");
        user.find<QLineEdit>("exportPath")->setText(fromPath(folder / "keep"));
        user.find<QPushButton>("startExport")->click();
        const QString question = user.takeMessages().value(0);
        VERIFY_CONTAINS(question, "keep.onnx exists");
        user.find<ExportDialog>()->close();
        QCOMPARE(contentOf(folder / "keep.onnx"), "precious");
        user.exportTo(folder / "keep.onnx");
        QVERIFY(contentOf(folder / "keep.onnx").contains("DequantizeLinear"));
    }

    void namesStayText()
    {
        const Scratch folder;
        const QString name = "<img src=x><b>&amp;";
        WindowDriver user;
        user.drop({saveTinyModel(folder / "<i>m.onnx", name.toStdString())});
        QCOMPARE(user.cell(0, Column::Name), name);
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(), name + ".w");
        QTextDocument tip;
        tip.setHtml(user.table()->model()->index(0, Column::Name).data(Qt::ToolTipRole).toString());
        QCOMPARE(tip.toPlainText(), name);
        QCOMPARE(user.find<QLabel>("summary")->textFormat(), Qt::PlainText);
        user.click(0, Column::Number);
        const QString report = user.exportTo(folder / "q.onnx");
        VERIFY_CONTAINS(report, name);
    }

    void outdatedFiguresAreGreyedUntilTheyFollow()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.window.document().setLayersQuantized({0}, false);
        QVERIFY(!user.find<QLabel>("outputSqnr")->isEnabled());
        user.find<QPushButton>("cancel")->click();
        user.settle();
        QCOMPARE(user.takeMessages(), QStringList());
        user.trigger("refresh");
        QVERIFY(user.find<QLabel>("outputSqnr")->isEnabled());
    }

    void closingDuringAJobIsSafe()
    {
        const Scratch folder;
        for (const int delayMs : {0, 10, 40, 120}) {
            WindowDriver user;
            user.window.openSample();
            QTest::qWait(delayMs);
            QVERIFY(user.window.close());
        }
        {
            WindowDriver user;
            user.trigger("openSample");
            user.trigger("export");
            user.find<QLineEdit>("exportPath")->setText(fromPath(folder / "q.onnx"));
            user.find<QPushButton>("startExport")->click();
        }
        QVERIFY(folder.entries().isEmpty() || folder.entries() == QStringList{"q.onnx"});
    }

    void aPublicModelOpensAndExports_data()
    {
        QTest::addColumn<int>("layers");
        QTest::newRow("ultraface") << 52;
        QTest::newRow("magika") << 3;
        QTest::newRow("ppocr_cls") << 54;
        QTest::newRow("dtln") << 3;
        QTest::newRow("minilm") << 51;
        QTest::newRow("resnet18") << 21;
    }

    void aPublicModelOpensAndExports()
    {
        const Path models =
            toPath(qEnvironmentVariable("QUANTSCOPE_MODELS")) / QTest::currentDataTag();
        if (!std::filesystem::exists(models / "model.onnx"))
            QSKIP("Set QUANTSCOPE_MODELS to the folder of public models.");
        const Scratch folder;
        WindowDriver user;
        user.drop({models / "model.onnx", models / "calib.npz", models / "eval.npz"});
        QTEST(user.table()->model()->rowCount(), "layers");
        const QString report = user.exportTo(folder / "q.onnx");
        VERIFY_CONTAINS(report, "by ONNX Runtime");
    }
};

QTEST_MAIN(TestWindow)
#include "tst_window.moc"
