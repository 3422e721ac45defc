"""The command `python -m exo.replay`, which checks an episode's joint moments against the full MyoLeg model.

Walkers are simulated on a fast stand-in for MyoLeg. This shows how far its muscles' moments are from MyoLeg's own.
"""

from dataclasses import dataclass

from exo.cli import EpisodeArguments, command, parse


@dataclass(frozen=True)
class Arguments(EpisodeArguments):
    """Play an episode's angles and activations through the muscles of MyoSuite's full MyoLeg, and compare the moments.

    For example:

        python -m exo.replay runs/crippled_knee

        python -m exo.replay runs/crippled_knee --condition unassisted --episode 3
    """


@command
def main(argv: list[str]) -> None:
    """Print, for each coordinate of the legs, the peak recorded moment and how far MyoLeg's moments are from it."""
    arguments = parse(Arguments, "replay", argv)
    # These are imported late, so that --help is quick.
    from exo.evaluation.episode import load_episode
    from exo.evaluation.validation.myoleg_moments import replay_errors

    episode = load_episode(arguments.run, arguments.condition, arguments.episode)
    errors = replay_errors(episode)
    print(f"Episode {episode.number} of {episode.condition}: RMS gap to MyoLeg's moments, as a share of the peak.\n")
    print(f"{'':18}{'peak Nm':>8}{'MyoLeg as it is':>18}{'with elastic Achilles':>24}")
    for coordinate, peak_nm, rigid_gap, elastic_gap in errors.itertuples():
        print(f"{coordinate:18}{peak_nm:8.1f}{rigid_gap:18.1%}{elastic_gap:24.1%}")


if __name__ == "__main__":
    main()
