"""Property tests: for any settings, a study either raises InputError or renders."""

from contextlib import contextmanager
from random import Random

from hypothesis import given, reject, settings
from hypothesis import strategies as st

from gui.reports.content.accuracy.bootstrap import build_bootstrap_study
from gui.reports.content.accuracy.cutscores import build_analysis_study, build_plan_study
from gui.reports.content.accuracy.published_tables import build_lookup_study
from gui.reports.content.accuracy.simulation import build_simulation_study
from gui.reports.render.plots.drawing import draw_figure
from gui.reports.render.terminal import format_blocks
from montecarlo.bootstrap import BootstrapConfig, run_bootstrap
from montecarlo.confirmed_cases import SourceSeries, build_confirmed_cases
from montecarlo.design import Design
from montecarlo.planner import Costs, Tolerances, analyze_protocol, plan_cutscores
from montecarlo.simulation import SimulationConfig, run_simulation
from scoring.common.errors import InputError
from scoring.series.protocol import ProtocolOptions, resolve_protocol
from scoring.series.reference import GroupParameters, Reference
from scoring.series.rules import RULES, Cutscores

limit_examples = settings(max_examples=20)
question_counts = st.integers(2, 4)
base_rates = st.sampled_from([1e-6, 0.1, 0.5, 0.999])
designs = st.builds(Design, st.integers(3, 5), st.booleans(), st.sampled_from([None, 1, 2]))
sds = st.sampled_from([1, 9, 30])
references = st.none() | st.builds(
    Reference,
    name=st.just("Invented"),
    scale=st.just("ess"),
    question_count=question_counts,
    deceptive=st.builds(GroupParameters, st.integers(-60, 0), sds),
    truthful=st.builds(GroupParameters, st.integers(1, 60), sds),
    case_count=st.just(40),
    origin=st.just("invented cases"),
    is_local=st.just(True),
    out_of_sample=st.none(),
)


@st.composite
def protocols(draw):
    rule, deceptive_cutscore = draw(st.sampled_from(list(RULES))), draw(st.integers(-60, 30))
    subtotal = draw(st.integers(-60, 0)) if RULES[rule].has_subtotal_cutscore else None
    protocol_options = ProtocolOptions(
        system=draw(st.sampled_from(["ess", "essm"])),
        rule=rule,
        cutscores=Cutscores(
            deceptive_cutscore, deceptive_cutscore + draw(st.integers(1, 120)), subtotal
        ),
        reference=draw(references),
    )
    return resolve_protocol(protocol_options, draw(question_counts))


@contextmanager
def reject_on_input_error():
    try:
        yield
    except InputError:
        reject()


def assert_study_renders(study):
    tokens = format_blocks(*study.to_report().blocks).split()
    assert not {"nan", "inf", "+nan", "nan%"} & {token.strip("().,") for token in tokens}
    for figure in study.figures:
        assert figure.x.low < figure.x.high
        assert figure.y.low < figure.y.high
        draw_figure(figure, 300, 200)


@limit_examples
@given(protocols(), designs, base_rates)
def test_explore_study_renders_for_any_settings(protocol, design, base_rate):
    exploration = analyze_protocol(protocol, design, base_rate)
    assert_study_renders(build_analysis_study(exploration, [exploration.accuracy]))
    assert_study_renders(build_lookup_study([protocol]))


@limit_examples
@given(protocols(), designs, base_rates, st.integers(2, 30), st.integers(1, 20))
def test_simulation_study_renders_for_any_settings(
    protocol, design, base_rate, case_count, iteration_count
):
    assert_study_renders(
        build_simulation_study(
            run_simulation(
                SimulationConfig(protocol, design, base_rate, case_count, iteration_count)
            )
        )
    )


@limit_examples
@given(protocols(), base_rates, st.sampled_from([Tolerances, Costs]), st.data())
def test_plan_study_renders_for_any_accepted_settings(protocol, base_rate, objective_type, data):
    objective = objective_type(*data.draw(st.tuples(*[st.sampled_from([0, 0.05, 1])] * 3)))
    with reject_on_input_error():
        plan_result = plan_cutscores(
            protocol.options, protocol.question_count, Design(), objective, base_rate
        )
    assert_study_renders(build_plan_study(plan_result))


@limit_examples
@given(st.integers(0, 15), st.integers(0, 9), question_counts, st.booleans(), st.integers(0, 999))
def test_bootstrap_study_renders_for_any_accepted_sample(
    mean_offset, spread, question_count, smooth, seed
):
    random = Random(seed)
    source_series = [
        SourceSeries(
            str(index),
            sign < 0,
            tuple(
                sign * mean_offset + random.randint(-spread, spread)
                for _ in range(random.randint(2, 4))
            ),
        )
        for index, sign in enumerate([-1, 1] * 20)
    ]
    config = BootstrapConfig(
        ProtocolOptions(system="utah"), question_count, smooth=smooth, resample_count=100
    )
    with reject_on_input_error():
        bootstrap_result = run_bootstrap(
            build_confirmed_cases("invented.csv", "utah", source_series), config
        )
    assert_study_renders(build_bootstrap_study(bootstrap_result))
