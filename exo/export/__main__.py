"""`python -m exo.export`: write a run for other tools."""

from dataclasses import dataclass
from pathlib import Path

from exo.cli import EpisodeArguments, command, parse
from exo.errors import ExoError
from exo.files import check_free


@dataclass(frozen=True)
class Arguments(EpisodeArguments):
    """Write a run's walker and one of its episodes for OpenSim, or its controller as ONNX or C.

    For example:

        python -m exo.export runs/crippled_knee --opensim knee_opensim

        python -m exo.export runs/crippled_knee --opensim knee_unassisted --condition unassisted --episode 3

        python -m exo.export runs/crippled_knee --onnx knee_agent.onnx --c knee_agent
    """

    opensim: Path | None = None
    """A new folder for the .osim model, the episode's tables, and settings for inverse dynamics and joint loads."""
    onnx: Path | None = None
    """A new file for the controller. FILE.json describes its inputs."""
    c: Path | None = None
    """A new folder for the controller as C99."""
    terms: tuple[str, ...] = ()
    """Your own terms, each as FILE.py:NAME. Those of a run must be named again."""
    controller: str = ""
    """The run's controller as FILE.py:NAME, if it is your own. That must be named again too."""
    overwrite: bool = False
    """Replace the --onnx file if it exists."""


@command
def main(argv: list[str]) -> None:
    """Write the exports that the command line asks for, and list their files."""
    arguments = parse(Arguments, "export", argv)
    if not (arguments.opensim or arguments.onnx or arguments.c):
        raise ExoError("Say what to write, such as --opensim DIR, --onnx FILE or --c DIR.")
    # These load MuJoCo, which --help and a mistyped flag should not wait for.
    from exo.evaluation.episode import load_episode
    from exo.export.agent import Agent
    from exo.export.c import export_c
    from exo.export.off_duty import report_off_duty
    from exo.export.onnx import export_onnx, onnx_files
    from exo.export.opensim import caveats, export_opensim
    from exo.recording.lock import new_folder

    # Whatever would stop the agent's export is found before any file is written.
    c_folder = new_folder(arguments.c, "") if arguments.c else None
    onnx_path = arguments.onnx.expanduser() if arguments.onnx else None
    if onnx_path:
        check_free(onnx_files(onnx_path), arguments.overwrite)
    agent = Agent.of(arguments.run, arguments.terms, arguments.controller) if onnx_path or c_folder else None

    if arguments.opensim:
        episode = load_episode(arguments.run, arguments.condition, arguments.episode)
        files = export_opensim(episode, arguments.opensim)
        print(f"Episode {episode.number} of {episode.condition}, {episode.time[-1]:.1f} s:", *files, sep="\n  ")
        seated = episode.rows.attrs.get("activity") == "sit_to_stand"
        for sentence in caveats(episode.model.affected_body, episode.model.support, seated):
            print(sentence)
    if agent:
        files = []
        if onnx_path:
            files += export_onnx(agent, onnx_path)
        if c_folder:
            files += export_c(agent, c_folder)
        print("The controller:", *files, sep="\n  ")
        report_off_duty(agent)


if __name__ == "__main__":
    main()
