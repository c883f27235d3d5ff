"""Machine translation: unsupervised training, supervised training, fine-tuning and inference."""

from typing import Literal

DEFAULT_BEAM_SIZE = 4
MAX_BEAM_SIZE = 100

# Plain aliases, because `get_args` and the command-line parser read their values.
EngineName = Literal["auto", "ctranslate2", "pytorch"]
FineTuningObjective = Literal["adversarial", "mrt", "likelihood"]
