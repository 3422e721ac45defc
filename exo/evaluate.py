"""`python -m exo.evaluate`: record and judge trained policies."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import tyro

from exo.cli import command, given, parse
from exo.config import EvaluationConfig, ExoConfig, WalkerConfig


@dataclass(frozen=True)
class Arguments:
    """Evaluate a run, or a model with its bundled policies. Nothing is trained. What is not given stays as it was.

    For example:

        python -m exo.evaluate --model crippled_knee --out results/knee

        python -m exo.evaluate runs/crippled_knee --out results/pushed --push 80

        python -m exo.evaluate --model benjasim --f0 knee_extensors_r=0.3 --out results/weak
    """

    run: tyro.conf.Positional[str | None] = None
    """A trained run's folder."""
    model: str | None = None
    """In place of a run: a preset's name or a model file."""
    out: str = ""
    """A new folder for the results. Unset, it is one under runs/."""
    f0: tuple[str, ...] = ()
    """NAME=FRACTION of strength, on top of the model's own."""
    controller: str = "learned"
    """What commands the device in the assisted condition: learned, zero, spline, feedback, FILE.py:NAME,
    an .onnx file, a .toml from exo.optimise, or the exo agent of another run or preset."""
    controller_parameters: tuple[str, ...] = ()
    """NAME=NUMBER changes to the controller's parameters, or a .toml of them from exo.optimise."""
    walker_policy: str = ""
    """A walker that was trained elsewhere, on exo/Walker-v0: an .onnx file, or a function as FILE.py:NAME."""
    terms: tuple[str, ...] = ()
    """Your own terms, each as FILE.py:NAME. Those of a run must be named again."""
    simulator: Literal["twin", "myosuite"] = "twin"
    """The twin on MuJoCo, or MyoSuite's full MyoLeg."""
    policies: Literal["auto", "original", "like_myoleg"] = "auto"
    """Which of a preset's bundled policies. auto takes the copies that were fine-tuned for MyoLeg, if they exist
    and it is the simulator."""
    evaluation: Annotated[EvaluationConfig, tyro.conf.arg(name="")] = field(default_factory=EvaluationConfig)
    exo: ExoConfig = field(default_factory=ExoConfig)
    walker: WalkerConfig = field(default_factory=WalkerConfig)


@command
def main(argv: list[str]) -> None:
    arguments = parse(Arguments, "evaluate", argv)
    own = ("model", "out", "simulator", "policies")
    changes = {name: value for name, value in given(argv, arguments).items() if name not in own}
    changes |= {f"evaluation.{name}": value for name, value in given(argv, arguments.evaluation).items()}

    from exo.experiment.conditions import has_myoleg_copies, open_trained
    from exo.experiment.evaluation import evaluate
    from exo.viz.terminal import summary_table

    wanted = arguments.policies == "auto" and arguments.simulator == "myosuite"
    copies = arguments.policies == "like_myoleg" or (wanted and has_myoleg_copies(arguments.model))
    trained = open_trained(arguments.run, arguments.model, changes | {"like_myoleg": copies})
    if copies:
        print("The walkers are copies, fine-tuned on a twin with MyoLeg's soles and tendons. The device is unchanged.")
    run = evaluate(trained, arguments.out, arguments.simulator)
    print(f"Report: {run.paths.report}\n\n{summary_table(run.summary)}")


if __name__ == "__main__":
    main()
