"""Where each file lies in a run's folder."""

from pathlib import Path


class Layout:
    """The paths of a run's files, whether or not they exist.

    A condition is a way of walking that the run compares, such as `assisted`. A stage is the training of one
    condition, and has its name.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = folder / ".lock"
        """Locked by the process that is writing the folder."""
        self.journal = folder / ".unfinished"
        """Lists what has been written so far. It is there only until a new folder is ready."""
        self.manifest = folder / "manifest.json"
        """The checksums of the run's inputs and results."""
        self.config = folder / "config.toml"
        """Every setting."""
        self.provenance = folder / "provenance.json"
        """The software that made the run, and the warnings that it gave."""

        self.body = folder / "model"
        """The folder of the run's own copies of what it simulates."""
        self.model = self.body / "model.toml"
        """The walker's model, in full."""
        self.model_as_written = self.body / "as_written.toml"
        """The model file as the user wrote it."""
        self.reference = self.body / "reference.json"
        """The reference motion."""
        self.device = self.body / "device.toml"
        """The device that is worn."""
        self.variants = self.body / "variants.json"
        """The variants of that device, if the run is a design's practice."""
        self.assisted = self.body / "assisted.safetensors"
        """In an evaluation, the policies that walked its assisted condition, so that its controller can be exported."""

        self.checkpoints = folder / "checkpoints"
        """The folder that holds a folder for each stage."""
        self.plan = self.checkpoints / "plan.json"
        """The stages and their budgets. An evaluation has none."""
        self.start = self.checkpoints / "start.safetensors"
        """The walker that a `healthy` stage starts from."""
        self.training = folder / "training.csv"
        """A row for each update of each stage."""

        self.recordings = folder / "recordings"
        """The folder of each condition's evaluated episodes."""
        self.summary = folder / "summary.json"
        """Each condition's figures, and the verdict."""
        self.patients = folder / "patients.csv"
        """Each patient's figures, if the model is a population."""
        self.report = folder / "report.html"
        """The report."""
        self.figures = folder / "figures"
        """The folder of the report's figures."""

        self.search = folder / "search.json"
        """The settings of a search. It is only in a folder that `exo.tune` made."""
        self.design = folder / "design.json"
        """The question and the answer of a design. It is only in a folder that `exo.design` made."""
        self.search_start = folder / "start"
        """The folder, laid out as a run's, of the settings and the model that a search's trials start from."""

    @property
    def root(self) -> Path:
        """The folder of the whole run: that of its first seed if this is a later seed's, and otherwise this one."""
        if self.folder.parent.name == "seeds":
            outer_folder = self.folder.parents[1]
            if Layout(outer_folder).config.is_file():
                return outer_folder
        return self.folder

    def original(self, path: Path) -> Path:
        """Return where the run keeps an unedited copy of one of its TOML files."""
        return self.folder / "originals" / path.name

    def results(self) -> list[Path]:
        """Return the files that a report is made from, with the summary last. Not every run has each of them."""
        recordings = sorted(self.recordings.glob("[!.]*.parquet"))  # a hidden one is only half written
        return [*recordings, self.training, self.patients, self.summary]

    def recording(self, condition: str) -> Path:
        """Return the file of a condition's evaluated episodes."""
        return self.recordings / f"{condition}.parquet"

    def stage(self, name: str) -> Path:
        """Return the folder of a stage's checkpoints."""
        return self.checkpoints / name

    def best(self, condition: str) -> Path:
        """Return the file of a condition's best policies, which are those that are evaluated."""
        return self.stage(condition) / "best.safetensors"

    def controller(self, suffix: str = ".safetensors") -> Path:
        """Return the run's copy of an exo agent that was trained elsewhere, and that it uses unchanged."""
        return self.body / f"controller{suffix}"

    def tensorboard(self, stage: str) -> Path:
        """Return the folder of a stage's TensorBoard logs."""
        return self.folder / "tensorboard" / stage

    def seeds(self, first: int, count: int) -> dict[int, Path]:
        """Return the folder of each of `count` training seeds, which are numbered from `first`.

        The first seed's files are the run's own. Each later seed is a whole run in a folder inside it.
        """
        folders = {first: self.folder}
        for seed in range(first + 1, first + count):
            folders[seed] = self.folder / "seeds" / str(seed)
        return folders
