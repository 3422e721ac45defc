"""`python -m tools.limps`."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd
import tyro

from exo.cli import command, parse
from exo.config import MachineConfig
from exo.errors import ExoError, check_range, reworded, unknown
from exo.studies.running import write_csv
from exo.studies.workshop import carried_out
from tools.limps.checks import checks, upright
from tools.limps.gaits import childs_angles, measured, walkers


@dataclass(frozen=True)
class Arguments:
    """Train each patient, and look for the signs that such people show. Run it again to go on."""

    presets: tyro.conf.Positional[tuple[str, ...]] = ()
    """Only these; by default all."""
    out: Path = Path("runs/limps")
    """The folder for limps.csv, and for the walkers behind it."""
    child: Path | None = None
    """The folder of the measured angles of the child with cerebral palsy. Without it, that preset is left out."""
    seeds: int = 2
    """The first is that of the bundled policies."""
    samples: int | None = None
    """Of each training. Unset, it is the usual budget."""
    episodes: int = 32
    threads: int = 0


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "tools.limps", argv)
    check_range("seeds", arguments.seeds, 1, 100)
    unreadable = OSError, KeyError, AttributeError, ValueError
    with reworded(unreadable, f"{arguments.child} does not hold the child's angles"):
        known = checks(childs_angles(arguments.child) if arguments.child else None)
    if strangers := [name for name in arguments.presets if name not in known]:
        raise ExoError(f"{unknown('preset', strangers[0], known)} cerebral_palsy needs --child.")
    changes = {"samples": arguments.samples, "evaluation.episodes": arguments.episodes}
    trials = product(arguments.presets or known, range(arguments.seeds))
    jobs = {(preset, seed): walkers(preset, seed, changes) for preset, seed in trials}
    purposes = [(job, f"{key[0]}, {name}, seed {key[1]}") for key, own in jobs.items() for name, job in own.items()]
    with carried_out(purposes, arguments.out, MachineConfig(threads=arguments.threads), print):
        rows = []
        for (preset, seed), own in jobs.items():
            gaits = {name: measured(job, arguments.out) for name, job in own.items()}
            found = upright(gaits), *known[preset](gaits)
            rows += [{"preset": preset, "seed": seed} | check._asdict() for check in found]
        write_csv(arguments.out / "limps.csv", table := pd.DataFrame(rows))
    print(table.to_string(index=False, na_rep="fell", float_format="{:.2f}".format))
    print(f"\n{table.met.sum()} of {len(table)} are met. Table: {arguments.out / 'limps.csv'}")


if __name__ == "__main__":
    main()
