"""Where the saving comes from, on made-up runs whose answer is known."""

import numpy as np
import pytest
from made_up_gait import MASS, bump, made_up_recording, made_up_run
from pytest import approx

from exo.analysis import saving_by_muscle
from exo.analysis.comparison import NET
from exo.evaluation.run import evaluate
from exo.evaluation.trained import open_trained
from exo.viz.figures.saving import largest_shares
from exo.viz.report.run import plot


def spending(soleus_w, gluteus_w, activation, falls=()):
    """The right soleus spends its watts at 45% of the cycle. An episode that falls spends ten times as much."""
    rows = made_up_recording(episodes=3, falls=falls)
    scale, muscles = np.where(rows.episode.isin(falls), 10, 1), ("soleus", "tibant", "vaslat", "glmax1", "glmax2")
    columns = {
        f"{kind}.{name}_{side}": 0.0 for kind in ("metabolic", "activation") for name in muscles for side in "lr"
    }
    columns |= {"metabolic.soleus_r": scale * soleus_w * bump(rows.phase, 0.45), "activation.vaslat_l": activation}
    return rows.assign(**columns | dict.fromkeys(("metabolic.glmax1_l", "metabolic.glmax2_l"), scale * gluteus_w))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    recordings = {"unassisted": spending(140, 21, 0.5), "assisted": spending(70, 7, 0.3, falls=[1])}
    return made_up_run(tmp_path_factory.mktemp("saving"), recordings)


def test_each_muscle_has_its_own_saving_over_the_episodes_that_both_finished(run):
    saving = saving_by_muscle(run).loc[0]
    assert saving[NET]["glmax1_l"] == approx(14 / MASS) and saving[NET]["soleus_l"] == 0
    assert saving[NET]["soleus_r"] == approx(0.1 * np.sqrt(np.pi), rel=0.08)
    assert saving.effort["vaslat_l"] == approx((0.5**2 - 0.3**2) / 10) == approx(saving.effort.sum())


def test_the_parts_of_a_muscle_are_drawn_as_one_and_the_largest_is_named(run):
    energy = plot(run, "saving_by_muscle").axes[0]
    names = [label.get_text() for label in energy.get_yticklabels()]
    assert energy.containers[0][names.index("Gluteus maximus")].get_width() == approx(28 / MASS)
    said = largest_shares(saving_by_muscle(run))
    assert (
        said.startswith("Gluteus maximus") and "Vastus lateralis, on both sides, gives 100% of the saved effort" in said
    )


def test_the_saving_is_placed_in_each_legs_own_cycle(run):
    left, right = (axes.lines[0].get_ydata() for axes in plot(run, "saving_over_cycle").axes[:2])
    assert left == approx(np.full(101, 28 / MASS))
    assert right.argmax() == approx(45, abs=1) and right.max() == approx(1, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["crippled_knee", "easy"])
def test_the_muscles_add_up_to_the_verdicts_saving(tmp_path, model):
    short = {"evaluation.episodes": 3, "evaluation.seconds": 3, "threads": 1}
    run = evaluate(open_trained(None, model, short), tmp_path, report=False)
    for control in ("unassisted", "zero_torque"):
        whole, pair = saving_by_muscle(run, control).sum(), run.summary["comparison"][f"assisted_vs_{control}"]
        assert (whole[NET], whole.effort) == approx((-pair[NET]["difference"], -pair["effort"]["difference"]), rel=1e-4)
