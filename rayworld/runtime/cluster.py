"""Joining a Ray cluster or starting a private one, and finding out what it offers."""

import logging
import math
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import ray
from ray._private import node, state, utils
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayworld.base.cores import usable_cores
from rayworld.base.errors import InputError, RayworldError
from rayworld.data.storage import Location
from rayworld.runtime import joins_cluster

HEAD = "node:__internal_head__"
# Datasets and checkpoints travel through files, so only messages and a policy's weights pass through the object store.
_OBJECT_STORE_BYTES, _OBJECT_STORE_BYTES_A_CORE = 200 << 20, 16 << 20
_TRIAL_BYTES = 300 << 20
_MOST_LEARNERS_A_GPU = 8
_LOCAL_FILE_SYSTEMS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "overlay", "tmpfs", "apfs"}


@contextmanager
def connect(cpus: int, say: Callable[[str], None] = print) -> Iterator[None]:
    """A private Ray has the cores that this process may use, and no more than `cpus` unless that is 0."""
    try:
        if joins_cluster():
            _join(say)
        else:
            cores = max(min(cpus or sys.maxsize, usable_cores(), int(utils.get_num_cpus())), 1)
            # Ray has no setting to leave out its API server, which asks cloud metadata addresses where it is running,
            # nor its log monitor and its autoscaler, which here would poll for nobody.
            left_out = dict.fromkeys(("start_api_server", "start_log_monitor", "start_monitor"), mock.DEFAULT)
            with mock.patch.multiple(node.Node, **left_out):
                ray.init(
                    address="local",
                    num_cpus=cores,
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES + cores * _OBJECT_STORE_BYTES_A_CORE,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
        yield
    finally:
        ray.shutdown(wait_for_processes=True)


def _join(say: Callable[[str], None]) -> None:
    address = os.environ["RAY_ADDRESS"]
    if "://" in address:
        raise InputError(f"RAY_ADDRESS is {address}; give the head's HOST:PORT or `auto`, or use `ray job submit`")
    say(f"Joining the Ray cluster at {address}")
    host, _, port = address.rpartition(":")
    try:
        if host:  # Ray itself would keep trying a wrong address for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise RayworldError(f"cannot join the Ray cluster at RAY_ADDRESS={address}: {error}") from None


def _autoscaling_limits() -> dict[str, int]:
    """Empty unless the head has published them, as those of cluster/ do."""
    return state.state.get_max_resources_from_cluster_config() or {}


@dataclass(frozen=True, kw_only=True)
class Capacity:
    """What a study may use."""

    cpus: int  # 0: whatever the cluster has, or can grow to, when a stage starts
    gpus: float
    is_private: bool = False  # Only the driver can tell.

    def cores(self) -> int:
        return self.cpus or max(int(_autoscaling_limits().get("CPU") or ray.cluster_resources().get("CPU", 0)), 1)

    def gpu_share(self, learners: int) -> float:
        """A whole GPU for each learner if there are enough, or else an equal fraction."""
        if not self.gpus:
            return 0
        whole = min(self.gpus, 1)
        sharing = min(math.ceil(learners / max(int(self.gpus), 1)), _MOST_LEARNERS_A_GPU)
        return math.floor(whole / sharing * 10_000) / 10_000  # Ray counts resources in ten-thousandths.


def capacity(*, cpus: int, gpus: float | None, learner_cpus: int) -> Capacity:
    """Refuse what can never be granted. A cluster that is joined may yet grow, so there a stage waits, and says so."""
    present, limits = ray.cluster_resources(), _autoscaling_limits()
    ceiling = limits or (None if joins_cluster() else present)
    if ceiling is not None:
        where = "the cluster can grow to" if limits else "this machine has"
        if gpus and gpus > ceiling.get("GPU", 0):
            raise InputError(f"--gpus asks for {gpus:g}, and {where} {ceiling.get('GPU', 0):g} GPUs; leave it out")
        if learner_cpus > ceiling.get("CPU", 0):
            raise InputError(f"train.threads is {learner_cpus}, and {where} {ceiling.get('CPU', 0):g} CPUs")
        cpus = min(cpus, int(ceiling["CPU"]))
    return Capacity(cpus=cpus, gpus=present.get("GPU", 0) if gpus is None else gpus, is_private=not joins_cluster())


def trials_that_fit() -> int:
    """Each running trial is a process on the head. Together they may take three quarters of its memory."""
    head = next(each["Resources"] for each in ray.nodes() if each["Alive"] and HEAD in each["Resources"])
    return max(int(0.75 * head.get("memory", 0) / _TRIAL_BYTES), 1)


def require_shared(folder: Location, file: Location, flag: str) -> None:
    """Refuse a folder whose file some node cannot see, now or once the autoscaler starts it."""
    advice = f"give {flag} an s3:// address, or a folder that every node mounts"
    if file.is_local and _autoscaling_limits() and _file_system(file) in _LOCAL_FILE_SYSTEMS:
        raise InputError(f"{folder} is on this node's own disk, which the autoscaler's nodes will not share; {advice}")
    if not joins_cluster() or not file.is_local:
        return
    nodes = [each for each in ray.nodes() if each["Alive"]]
    look: Any = ray.remote(num_cpus=0)(lambda path: os.path.exists(path))
    answers = [
        look.options(scheduling_strategy=NodeAffinitySchedulingStrategy(each["NodeID"], soft=True)).remote(file.address)
        for each in nodes
    ]
    if blind := [each["NodeManagerAddress"] for each, sees in zip(nodes, ray.get(answers), strict=True) if not sees]:
        raise InputError(f"the nodes do not share {folder}: {', '.join(blind)} cannot see it; {advice}")


def _file_system(file: Location) -> str:
    path = Path(file.address).resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype
