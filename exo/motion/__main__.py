"""The `exo motion` command, which converts a motion file or shows how a walker would imitate it."""

import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import tyro

from exo.cli import command, parse
from exo.config.motion import Hints
from exo.errors import ExoError, NotAWalkError
from exo.files import check_free, write_file


@dataclass(frozen=True)
class Arguments:
    """Read a motion, retarget it to the walker, and say what was decided. `exo train --reference FILE` trains on it.

    For example:

        python -m exo.motion walk.mot --plot walk.png

        python -m exo.motion trial.c3d --out angles.csv

        python -m exo.motion take.bvh --motion.start 2 --motion.end 5 --motion.cycle none

        python -m exo.motion lab.xlsx --motion.joints hip_flexion_r=HueftR knee_angle_r=KnieR
    """

    file: tyro.conf.Positional[Path]
    """An OpenSim .mot or .sto, a CSV, TSV or .xlsx table of joint angles, a C3D, a Vicon CSV export, or a BVH."""
    out: Path | None = None
    """Write the motion as it was read to this .csv, in degrees, before any smoothing or choice of cycle."""
    plot: Path | None = None
    """Draw the motion as the walker will imitate it, to this .png, .svg or .pdf."""
    model: str = "benjasim"
    """The walker to fit it to. With a patient's exam, a walk is their own, and can be the folder of their curves."""
    motion: Hints = field(default_factory=Hints)
    overwrite: bool = False
    """Replace --out and --plot if they exist."""

    def check(self) -> None:
        """Raise an `ExoError` unless --out and --plot name files that may be written."""
        for flag, path, suffixes in (("--out", self.out, (".csv",)), ("--plot", self.plot, (".png", ".svg", ".pdf"))):
            if path is None:
                continue
            if path.suffix.lower() not in suffixes:
                raise ExoError(f"{flag} is {path}, but must end in {' or '.join(suffixes)}.")
            if path.exists() and self.file.exists() and path.samefile(self.file):
                raise ExoError(f"{flag} is {path}, the file to be read. Choose another name.")
        check_free([path for path in (self.out, self.plot) if path], self.overwrite)


@command
def main(argv: list[str]) -> None:
    """Read the motion, fit it to the walker, print what was decided, and write the files that were asked for."""
    arguments = parse(Arguments, "motion", argv)
    arguments.check()

    # These are slow to load, and --help needs none of them.
    from exo.body.model_file import is_someones_exam
    from exo.motion.export import motion_table
    from exo.motion.patients_gait import patients_gait
    from exo.motion.preparing.retarget import prepare_motion
    from exo.motion.reading.formats import read_motion
    from exo.motion.reading.mean_curves import read_gait
    from exo.setup.models import load_model

    model = load_model(arguments.model)
    body, is_own = model.body, is_someones_exam(model, arguments.model)
    motion = read_gait(arguments.file, arguments.motion)[0] if is_own else read_motion(arguments.file, arguments.motion)
    table = motion_table(motion)
    peaks = ", ".join(f"{name} {table[name].max():.1f}°" for name in table if name.startswith("knee"))
    print(f"{arguments.file}: {len(table)} frames, from {motion.time[0]:.3f} to {motion.time[-1]:.3f} s.")
    _print_notes([*motion.notes, f"Peaks: {peaks}."])
    if arguments.out:
        write_file(arguments.out, table.to_csv(index=False, float_format="%.10g"))
        print(f"Wrote {arguments.out}.")
    notes: list[str] = []
    try:
        reference = None
        if is_own:
            with suppress(NotAWalkError):
                reference, of_own_gait = patients_gait(arguments.file, model, arguments.motion)
                notes += [note for note in of_own_gait if note not in motion.notes]
        reference = reference or prepare_motion(motion, body, arguments.motion, notes)
    except ExoError as error:
        only_converting = arguments.out and not arguments.plot
        if not only_converting:
            raise
        notes = [f"Warning: it cannot be imitated as it is. {error}"]
    _print_notes(notes)
    if arguments.plot and reference:
        from exo.motion.plot import plot_motion

        plot_motion(motion, reference, body, arguments.file.name, arguments.plot)
        print(f"Wrote {arguments.plot}.")


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        stream = sys.stderr if note.startswith("Warning:") else sys.stdout
        print(note, file=stream, flush=True)


if __name__ == "__main__":
    main()
