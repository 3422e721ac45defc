"""Every setting, typed and frozen, with its valid range. A run saves them all as `config.toml`.

A setting that is None, or a list with no entries, is not given. `layers.py` fills those in from the recipe and the
model's file.
"""

from exo.config.device import ExoConfig
from exo.config.evaluation import LIVE_PORT, EvaluationConfig, PlayConfig
from exo.config.learning import (
    BudgetConfig,
    CurriculumConfig,
    RewardShape,
    Schedule,
    ScheduleConfig,
    SelectionConfig,
    TaughtSchedule,
)
from exo.config.machine import MachineConfig
from exo.config.motion import Hints
from exo.config.ppo import PPOConfig
from exo.config.run import Config, parse_pairs
from exo.config.search import DesignConfig, SearchConfig, TuneConfig
from exo.config.task import TaskConfig
from exo.config.walker import WalkerConfig
