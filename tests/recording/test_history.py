import tracemalloc

from exo.recording.history import History, history_of, with_history, write_training_csv
from exo.recording.run import TRAINING_FORMAT
from exo.rl.checkpoint import Checkpoint

ROWS = [{"samples": 8, "taught": 0.5}, {"samples": 16}, {"samples": 24, "score": 0.25}]


def history_with(rows):
    history = History()
    for row in rows:
        history.append(row)
    return history


def test_rows_with_different_figures_come_back_from_a_checkpoint():
    history, empty = history_with(ROWS), Checkpoint({}, {})
    assert list(history_of(with_history(empty, history))) == ROWS
    assert list(history_of(with_history(empty, history, 2))) == ROWS[:2]
    history.amend({"late": 1.0})
    assert history[-1] == ROWS[-1] | {"late": 1.0} and history[0] == ROWS[0]


def test_the_csv_has_each_stage_s_rows_with_gaps_for_what_is_absent(tmp_path):
    write_training_csv(tmp_path, {"none": History(), "first": history_with(ROWS[:2]), "next": history_with(ROWS[2:])})
    lines = ["stage,samples,taught,score,format", "first,8,0.5,,{0}", "first,16,,,{0}", "next,24,,0.25,{0}", ""]
    assert (tmp_path / "training.csv").read_text() == "\n".join(lines).format(TRAINING_FORMAT)


def test_a_long_history_takes_little_more_than_its_numbers():
    tracemalloc.start()
    history = history_with({f"figure {number}": update / 3 for number in range(30)} for update in range(1000))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(history) == 1000 and held < 1.5 * 8 * 30 * 1000
