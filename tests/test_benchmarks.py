"""The benchmark scripts use internals, so a refactoring can break them unnoticed."""

import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch

from fewglot.data.ragged import RaggedIds
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs
from fewglot.translate.settings import TranslatorNetworkSettings

BENCHMARK_DIRECTORY = Path(__file__).parents[1] / "benchmarks"
# The scripts in peers/ need the peers' own environments.
MODULE_PATHS = {
    ".".join(path.relative_to(BENCHMARK_DIRECTORY).with_suffix("").parts): path
    for path in sorted(BENCHMARK_DIRECTORY.rglob("*.py"))
    if path.parent.name != "peers" and path.stem != "__init__"
}


@pytest.fixture(scope="module", autouse=True)
def benchmark_import_path(tmp_path_factory):
    """Make the scripts importable, with an empty data directory, and unload them afterwards."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BENCHMARK_DIRECTORY)
        patch.setenv("FEWGLOT_DATA", str(tmp_path_factory.mktemp("no-data")))
        yield
    for module_name in [*MODULE_PATHS, "speed"]:
        sys.modules.pop(module_name, None)


@pytest.mark.parametrize("module_name", MODULE_PATHS)
def test_script_imports_without_running_or_reading_data(module_name, capfd):
    module = import_module(module_name)
    assert Path(module.__file__) == MODULE_PATHS[module_name]
    assert capfd.readouterr().out == ""


def test_speed_benchmark_task_works_with_the_training_loop():
    torch.manual_seed(0)
    network = TranslationNetwork(TranslatorNetworkSettings(width=16, heads=2, hidden=16), [50])
    initial_weights = torch.nn.utils.parameters_to_vector(network.parameters())
    token_ids = RaggedIds.from_lists([[40, 41, 42], [43, 44]])
    task = import_module("speed.joey").LikelihoodTask(network, (0, 0))
    task.train_on_batches([EncodedPairs(token_ids, token_ids)])
    assert not initial_weights.equal(torch.nn.utils.parameters_to_vector(network.parameters()))
