"""Who, in a population, the device helped, and why not the others."""

import numpy as np
import pandas as pd

from exo.analysis.comparison import MATCHED_SPEED, NET
from exo.analysis.noise import measured_noise
from exo.analysis.summary import episode_figures
from exo.analysis.verdict import WORTHWHILE_PERCENT, saving_percent
from exo.errors import ExoError
from exo.recording.run import Run


def by_patient(run: Run) -> pd.DataFrame:
    """A row a patient, of the first training seed: what was drawn, both energies and efforts, and the outcome of each.

    `helped` goes by energy. A fall with the device is not help, nor is a saving within the noise between trainings.
    """
    drawn = run.metadata("assisted").get("patients")
    if not drawn:
        raise ExoError(f"{run.folder} has one patient. Evaluate a population, such as --model easy.")
    unassisted, assisted = (episode_figures(run.recording_path(name)) for name in ("unassisted", "assisted"))
    table = pd.DataFrame(drawn)
    table["weakest_group"] = [min(weak, key=weak.get, default="") for weak in table.weak]
    table["weak"] = [", ".join(f"{group} {left:.0%}" for group, left in weak.items()) for weak in table.weak]
    table["effort_unassisted"], table["effort_assisted"] = unassisted.effort, assisted.effort
    table["effort_change_percent"] = 100 * (assisted.effort / unassisted.effort - 1)
    table["net_metabolic_unassisted"], table["net_metabolic_assisted"] = unassisted[NET], assisted[NET]
    change = table["net_metabolic_change_percent"] = 100 * (assisted[NET] / unassisted[NET] - 1)
    speed, noise = assisted.speed_m_s / unassisted.speed_m_s - 1, measured_noise().net_metabolic_percent
    falls = {
        "fell either way": ~assisted.upright & ~unassisted.upright,
        "fell with the device": ~assisted.upright,
        "kept upright": ~unassisted.upright,
    }
    efforts = falls | {"less effort": assisted.effort < unassisted.effort}
    energies = falls | {
        "speeds differ": speed.abs() > MATCHED_SPEED,
        "less energy": saving_percent(change, 100 * speed) > max(noise, WORTHWHILE_PERCENT),
        "more energy": change > noise,
    }
    table["outcome"] = np.select(list(efforts.values()), list(efforts), "more effort")
    table["energy_outcome"] = np.select(list(energies.values()), list(energies), "no clear change")
    return table.assign(helped=table.energy_outcome.isin(["kept upright", "less energy"]))
