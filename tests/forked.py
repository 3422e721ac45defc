"""`exo.train` in a process of its own. It is forked from a server that has done the slow imports once."""

import atexit
import multiprocessing
import os
import tempfile
import time

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["torch._dynamo", "exo.training.stage", "exo.training.run", "exo.train"])


def _train(arguments, side_by_side, log):
    from exo import train
    from exo.evaluation import run as evaluation
    from exo.training import supervisor

    os.dup2(os.open(log, os.O_WRONLY), 2)
    supervisor.CHECKPOINT_S = 0.0
    evaluation.write_report = lambda run, gaits: None
    supervisor.WORTH_A_PROCESS_SAMPLES = 0 if side_by_side else 10**9
    train.main(arguments)


class Training:
    def __init__(self, *arguments, side_by_side=False):
        self._log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        self.process = CONTEXT.Process(target=_train, args=([*map(str, arguments)], side_by_side, self._log.name))
        self.process.start()
        atexit.register(self.process.kill)

    def wait_for(self, path):
        while not path.exists():
            assert self.process.is_alive(), self._log.read()
            time.sleep(0.005)

    def end(self, status=0, signal=None):
        """Gives its standard error."""
        if signal:
            os.kill(self.process.pid, signal)
        self.process.join(300)
        with self._log:
            errors = self._log.read()
        assert self.process.exitcode == status, errors
        return errors
