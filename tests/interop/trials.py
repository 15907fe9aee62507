"""A float model with a sound twin and a ruined one, on which the verdict is tried."""

from pathlib import Path

from misleading_verdicts import Trial
from support import CLI


def trial_of(folder, build, share, **arrays):
    """Builds the three models, and proves that `share` of the user's task tells the twins apart."""
    trial = Trial(Path(CLI), folder, build)
    trial.save_data(arrays)
    trial.prove("right", share, arrays)
    return trial
