"""`python -m exo.replay`: check an episode's joint moments against the full MyoLeg."""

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
    arguments = parse(Arguments, "replay", argv)
    from exo.evaluation.episode import load_episode
    from exo.evaluation.validation.myoleg_moments import replay_errors

    episode = load_episode(arguments.run, arguments.condition, arguments.episode)
    errors = replay_errors(episode)
    print(f"Episode {episode.number} of {episode.condition}: RMS gap to MyoLeg's moments, as a share of the peak.\n")
    print(f"{'':18}{'peak Nm':>8}{'MyoLeg as it is':>18}{'with elastic Achilles':>24}")
    for name, peak, rigid, elastic in errors.itertuples():
        print(f"{name:18}{peak:8.1f}{rigid:18.1%}{elastic:24.1%}")


if __name__ == "__main__":
    main()
