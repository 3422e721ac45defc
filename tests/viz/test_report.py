"""The report, its figures and the CSV export, on made-up runs."""

import base64
import json
import re
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from made_up_gait import MASS, made_up_recording, made_up_run, with_markers
from pytest import approx

from exo.analysis import excerpt
from exo.errors import ExoError
from exo.report import main
from exo.viz import gait
from exo.viz.figures import curves
from exo.viz.figures.curves import LAYOUTS
from exo.viz.figures.learning import reward_figure
from exo.viz.report import page
from exo.viz.report.run import plot, write_report
from exo.viz.style import COLOURS


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    recordings = {
        "healthy": made_up_recording(),
        "unassisted": made_up_recording(error=8.0),
        "assisted": made_up_recording(error=2.0, device=35.0),
    }
    return made_up_run(
        tmp_path_factory.mktemp("run"), recordings, model="<b>knee</b>", verdict="It helped & <i>how</i>."
    )


@pytest.fixture
def few_figures(monkeypatch):
    """Drawing is most of a report's cost, and one test draws everything."""
    monkeypatch.setattr(page, "LAYOUTS", {name: curves.LAYOUTS[name] for name in ("angles", "device_torques")})


def replace_filmstrip(monkeypatch, function):
    """A made-up run has no body to draw."""
    monkeypatch.setitem(sys.modules, "exo.viz.figures.filmstrip", SimpleNamespace(filmstrip=function))


def pictures(html):
    return [base64.b64decode(data).decode() for data in re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', html)]


@pytest.mark.slow
def test_the_report_is_one_offline_file_with_the_verdict_before_any_figure(run, monkeypatch):
    replace_filmstrip(monkeypatch, lambda run: np.zeros((4, 9, 3), np.uint8))
    html = write_report(run).read_text(encoding="utf-8")
    assert html.index("Weak side") < html.index("It helped &amp; &lt;i&gt;") < html.index("−31.2%") < html.index("<img")
    assert "−34.7" not in html and "stored by an earlier version" in html  # its interval is over episodes
    assert "<b>knee" not in html and "<script" not in html
    assert {link[:5] if link[0] != "#" else "#" for link in re.findall(r'(?:src|href)="([^"]*)"', html)} == {
        "data:",
        "#",
    }
    names = {*LAYOUTS, "outcome", "saving_by_muscle", "saving_over_cycle", "reward", "reward_terms"}
    names.remove("joint_loads")  # like an earlier version's, these recordings have none
    expected = {f"{name}.{kind}" for name in names for kind in ("png", "svg")} | {"filmstrip.png"}
    assert {path.name for path in (run.folder / "figures").iterdir()} == expected
    assert len(pictures(html)) == len(names) and "data:image/png" in html
    assert "exo.max_torque" in html and "vaslat_l" in html


@pytest.mark.slow
def test_a_patients_report_leads_with_the_clinical_outcomes_against_their_ranges(tmp_path, few_figures):
    """The summary has none, as an earlier version's, so they come from the recordings."""
    recordings = {"healthy": made_up_recording(f0={}), "unassisted": with_markers(made_up_recording(falls=[1]))}
    html = write_report(made_up_run(tmp_path / "patient", recordings), filmstrip=False).read_text(encoding="utf-8")
    assert re.findall(r"<h2[^>]*>([^<]*)", html)[:2] == ["Clinical outcomes", "Outcome"]
    html = html.replace("\N{NO-BREAK SPACE}", " ")
    assert 'Toe clearance (cm)</th><td>0.9 to 2.9</td><td>–</td><td class="marked">0.5▼ / 2.0</td>' in html
    assert '<td>0.0 to 3.0*</td><td>0.0 / 0.0</td><td class="marked">5.0▲ / 0.0</td>' in html
    assert "with the left side weak" in html and "Moosabhoy" in html
    healthy = made_up_run(tmp_path / "healthy", {"healthy": recordings["healthy"]})
    html = write_report(healthy, filmstrip=False).read_text(encoding="utf-8")
    assert re.findall(r"<h2[^>]*>([^<]*)", html)[:2] == ["Outcome", "Clinical outcomes"]


@pytest.mark.slow
def test_curves_show_each_condition_in_its_colour_and_unit(run):
    def lines(layout, heading):
        axes = next(axes for axes in plot(run, layout).axes if axes.get_title() == heading)
        return [(line.get_color(), line.get_ydata()) for line in axes.lines if len(line.get_ydata()) == 101]

    knee = {colour: values.max() for colour, values in lines("angles", "Left knee flexion")}
    assert knee == approx({COLOURS["unassisted"]: 38, COLOURS["assisted"]: 32, "#222222": 30}, abs=0.1)
    assert [(colour, round(values.max())) for colour, values in lines("device_torques", "Right knee")] == [
        (COLOURS["assisted"], 35)
    ]
    unassisted, its_total, muscles, device, total = (values for _, values in lines("moments", "Left knee"))
    assert [unassisted.min(), muscles.min(), device.min()] == approx([-0.6, -0.6, -35 / MASS], abs=0.01)
    assert its_total == approx(unassisted) and total == approx(muscles + device, abs=1e-6)
    assert lines("ground_forces", "Right vertical")[0][1].max() == approx(1.104, abs=0.005)


def test_the_weak_side_is_marked_and_directions_are_named(run):
    figure = plot(run, "moments")
    tinted = [axes.get_title() for axes in figure.axes if axes.get_facecolor() != (1, 1, 1, 1)]
    assert tinted == ["Left hip", "Left knee", "Left ankle"]
    assert "Weak side" in [text.get_text() for text in figure.legends[0].get_texts()]
    assert {text.get_text(): text.get_position()[1] for text in figure.axes[2].texts} == {"flexion": 1, "extension": 0}


def test_a_long_training_log_keeps_its_bounds():
    log = pd.DataFrame(
        {"stage": "healthy", "samples": np.arange(1, 5001), "reward_min": 0.4, "reward_mean": 0.5, "reward_max": 0.6}
    )
    log.loc[1234, ["reward_min", "reward_max"]] = 0.1, 0.9
    outline = reward_figure(log).axes[0].patches[0].get_xy()[:, 1]
    assert len(outline) < 1000 and (outline.min(), outline.max()) == (0.1, 0.9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recording", "message"),
    [
        ({"falls": [0, 1]}, "Every episode ended early"),
        ({"seconds": 0.5}, "They last 0.5 s"),
        ({"cyclic": False}, "does not repeat"),
    ],
)
def test_a_run_with_no_cycle_says_why_and_is_drawn_against_time(tmp_path, few_figures, recording, message):
    run = made_up_run(tmp_path, {"unassisted": made_up_recording(**recording)}, training=False)
    html = write_report(run, filmstrip=False).read_text(encoding="utf-8")
    [angles] = pictures(html)
    assert message in html and "Time (s)" in angles
    assert not re.search(r"\b(nan|None)\b", re.sub(r'src="[^"]*"', "", html))


def test_one_condition_that_fell_and_no_filmstrip_leave_the_rest(tmp_path, few_figures, monkeypatch):
    def fail(run):
        raise ExoError("Cannot read the body.")

    replace_filmstrip(monkeypatch, fail)
    planar = made_up_recording(device=5.0, exo_coordinates=["knee_angle_l"])
    recordings = {
        "unassisted": made_up_recording(falls=[0, 1]),
        "assisted": planar.drop(columns=planar.filter(regex="adduction|rotation|list").columns),
    }
    html = write_report(made_up_run(tmp_path, recordings, training=False)).read_text(encoding="utf-8")
    angles, torques, over_time = pictures(html)
    assert "Unassisted: Every episode ended early" in html and "Cannot read the body." in html
    assert "Unassisted" not in angles and "Unassisted" in over_time
    assert re.findall(r"(?:Left|Right) \w+", torques) == ["Left knee"]


def test_a_long_recording_is_drawn_from_its_start_and_says_so(run, monkeypatch):
    monkeypatch.setattr(excerpt, "MOST_ROWS", 600)
    monkeypatch.setattr(excerpt, "LONGEST_S", 5.0)
    found = gait.read_gait(run, "healthy", "", "")
    assert found.cycles == 3 and "first 5 s of the first 1 episode" in found.notes[0]


def test_runs_are_compared(tmp_path, few_figures):
    folders = [tmp_path / name / "$run$" for name in "ab"]
    for folder, error in zip(folders, (1.0, 6.0), strict=True):
        made_up_run(folder, {"unassisted": made_up_recording(error=error)})
    (folders[1] / "config.toml").write_text("format = 1\nseed = 8\n[exo]\nmax_torque = 40.0\n")
    (folders[1] / "model").mkdir(exist_ok=True)
    (folders[1] / "model" / "model.toml").write_text("[shortening]\nsoleus_l = 0.25\n")
    main([*map(str, folders), "--out", str(tmp_path / "both.html")])
    html = (tmp_path / "both.html").read_text(encoding="utf-8")
    assert "<td>1.0 / 1.0 / 1.00</td><td>6.0 / 6.0 / 1.00</td>" in html
    assert "<td>7</td><td>8</td>" in html and "max_torque" not in html
    assert "shortening.soleus_l</th><td>–</td><td>0.25</td>" in html and "with fibres 25% short" in html
    assert "b/$run$ (unassisted)" in (tmp_path / "both_figures" / "angles.svg").read_text(encoding="utf-8")


def test_csv_holds_the_recording_and_is_never_overwritten(run, tmp_path, monkeypatch):
    monkeypatch.setattr("exo.viz.report.run.write_report", lambda run, out: "")
    main([str(run.folder), "--csv", str(tmp_path)])
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "assisted.csv"), run.recording("assisted"), check_dtype=False)
    assert json.loads((tmp_path / "assisted.json").read_text())["units"]["grf"] == "N"
    with pytest.raises(SystemExit, match="2"):
        main([str(run.folder), "--csv", str(tmp_path)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("RUN --out thesis.html", "is not a report"),
        ("RUN --out report.pdf", "ends in .html"),
        ("RUN RUN", "given twice"),
        ("absent", "is not a run"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(run, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "thesis.html").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main([str(run.folder) if word == "RUN" else word for word in arguments.split()])
    assert message in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("thesis.html", "mine")]
