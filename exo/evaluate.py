"""`python -m exo.evaluate`: record trained policies, and compare the conditions."""

import sys
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from exo.cli import TrainedArguments, Unprefixed, command, given, parse
from exo.config import EvaluationConfig, WalkerConfig
from exo.config.layers import defaults_to_show
from exo.parallel import importing


@dataclass(frozen=True)
class Arguments(TrainedArguments):
    """Evaluate a run, or a model with its bundled policies. Nothing is trained. What is not given stays as it was.

    For example:

        python -m exo.evaluate --model crippled_knee --out results/knee

        python -m exo.evaluate runs/crippled_knee --out results/pushed --push 80

        python -m exo.evaluate --model benjasim --f0 knee_extensors_r=0.3 --out results/weak
    """

    out: str = ""
    """A new folder for the results. Unset, it is one under runs/."""
    simulator: Literal["twin", "myosuite"] = "twin"
    """The twin on MuJoCo, or MyoSuite's full MyoLeg."""
    policies: Literal["auto", "original", "like_myoleg"] = "auto"
    """Which of a preset's bundled policies. auto takes the copies that were fine-tuned for MyoLeg, if they exist
    and it is the simulator."""
    evaluation: Unprefixed[EvaluationConfig] = field(default_factory=EvaluationConfig)
    walker: WalkerConfig = field(default_factory=lambda: defaults_to_show().walker)


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "evaluate", argv)
    with importing():
        from exo.evaluation.run import evaluate_run
        from exo.viz.terminal import summary_table

    def announce(activity: str) -> None:
        print(f"{activity.capitalize()}...", file=sys.stderr, flush=True)

    run = evaluate_run(
        arguments.run,
        announce=announce,
        say=partial(print, file=sys.stderr),
        **given(argv, arguments),
        **given(argv, arguments.evaluation),
    )
    print(f"Report: {run.paths.report}\n\n{summary_table(run.summary)}")


if __name__ == "__main__":
    main()
