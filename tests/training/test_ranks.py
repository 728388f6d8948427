import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import petiole
from petiole.models.package import load_package

# Torchrun's store would listen on every interface. It shares one that is already open, here on loopback.
TORCHRUN = """
import socket, torch.distributed.run
listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
options = {"is_master": True, "wait_for_workers": False, "multi_tenant": True}
store = torch.distributed.TCPStore("127.0.0.1", port, master_listen_fd=listener.detach(), **options)
torch.distributed.run.main(f"--nproc-per-node=2 --master-addr=127.0.0.1 --master-port={port} rank.py".split())
"""
RANK = """
import json, os, pathlib
from petiole.cli import main
from petiole.training.config import load_config
from petiole.training.corpus import load_corpus
from petiole.training.trainer import Trainer

rank = os.environ["RANK"]
commands = ["whole.yaml", "broken.yaml --stop-after 0", "broken.yaml", "tiny.yaml", f"apart{rank}.yaml"]
statuses = [main(["train", *command.split(), "--device", "cpu"]) for command in commands]

config = load_config("kept.yaml")
trainer = Trainer(config, load_corpus(config), "cpu")
first = next(trainer._batches()).pyramid.xyz[0].sum().item()
trainer.run()
weights = [tensor.sum().item() for tensor in trainer.network.state_dict().values()]
pathlib.Path(f"rank{rank}.json").write_text(json.dumps([statuses, first, weights]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_ranks_learn_one_model_from_different_batches_and_resume_exactly(released):
    settings = Path("tiny.yaml").read_text()
    for name in ("whole", "broken", "kept", "apart0"):
        Path(f"{name}.yaml").write_text(settings.replace("output: run", f"output: {name}"))
    Path("apart1.yaml").write_text(
        settings.replace("output: run", "output: broken")
    )  # As on a node's own disk.
    Path("rank.py").write_text(RANK)
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    ended = subprocess.run([sys.executable, "-c", TORCHRUN], env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr

    statuses, batches, weights = zip(
        *(json.loads(Path(f"rank{n}.json").read_text()) for n in range(2)), strict=True
    )
    assert statuses[0] == statuses[1] == [0, 0, 0, 0, 2] and "a disk that all nodes have" in ended.stderr
    assert batches[0] != batches[1] and weights[0] == weights[1]
    assert ended.stdout.count("Stopped at step 1 of 4") == 1
    whole, resumed = (load_package(f"{name}/model").tensors for name in ("whole", "broken"))
    assert all(np.array_equal(resumed[name], tensor) for name, tensor in whole.items())


def test_a_checkpoint_of_the_first_release_resumes(released):
    before = torch.load("run/checkpoint.pt", weights_only=True)
    steps = []
    package = petiole.train("tiny.yaml", device="cpu", on_step=lambda trainer: steps.append(trainer.step))
    after = torch.load("run/checkpoint.pt", weights_only=True)
    assert steps == [2, 3, 4] and after["history"][:1] == before["history"]
    assert {state["step"].item() for state in after["optimisers"][1].values()} == {4}
    assert package.path.is_dir()
