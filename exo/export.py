"""`python -m exo.export`: write a run for other tools."""

from dataclasses import dataclass
from pathlib import Path

from exo.cli import EpisodeArguments, command, parse
from exo.errors import ExoError


@dataclass(frozen=True)
class Arguments(EpisodeArguments):
    """Write a run's walker and one of its episodes for OpenSim, or its exo agent as ONNX.

    For example:

        python -m exo.export runs/crippled_knee --opensim knee_opensim

        python -m exo.export runs/crippled_knee --opensim knee_unassisted --condition unassisted --episode 3

        python -m exo.export runs/crippled_knee --onnx knee_agent.onnx
    """

    opensim: Path | None = None
    """A new folder for the .osim model, the episode's tables, and settings for OpenSim's inverse dynamics."""
    onnx: Path | None = None
    """A new file for the exo agent. FILE.json describes its inputs."""
    terms: tuple[str, ...] = ()
    """Your own terms, each as FILE.py:NAME. Those of a run must be named again."""


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "export", argv)
    if not (arguments.opensim or arguments.onnx):
        raise ExoError("Say what to write, such as --opensim DIR or --onnx FILE.")
    if arguments.onnx:
        from exo.experiment.export.onnx import export_onnx

        print("The exo agent:", *export_onnx(arguments.run, arguments.onnx.expanduser(), arguments.terms), sep="\n  ")
    if arguments.opensim:
        from exo.experiment.export.episode import load_episode
        from exo.experiment.export.opensim import export_opensim

        episode = load_episode(arguments.run, arguments.condition, arguments.episode)
        files = export_opensim(episode, arguments.opensim)
        print(f"Episode {episode.number} of {episode.condition}, {episode.time[-1]:.1f} s:", *files, sep="\n  ")


if __name__ == "__main__":
    main()
