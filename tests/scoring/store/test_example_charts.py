from scoring.charts.measurement.artifact_detection import detect_artifacts
from scoring.importing.example_charts import create_chart_example
from scoring.store.charts import load_charts


def test_example_case_is_marked_synthetic_and_has_two_artifacts():
    case = create_chart_example()
    (series,) = case.series
    charts = load_charts(series.charts, case.attachments)
    assert "invented" in case.details.remarks
    assert series.get_question(0).text == "Did you take that laptop?"
    assert series.orders == tuple(
        tuple(presentation.label for presentation in chart.questions) for chart in charts.values()
    )
    assert [
        [artifact.reason for artifact in detect_artifacts(chart)] for chart in charts.values()
    ] == [
        [],
        [],
        ["Movement", "Deep breath"],
    ]
    assert series.try_compute_result() is None
