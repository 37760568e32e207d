"""The `cluster` section of a study. None of it enters a key, so changing it reruns nothing."""

import math
import re
import shlex
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from freerun.options import Options


def minutes(value: Any) -> int:
    """Minutes as Slurm reads them, or a number with a unit."""
    text = str(value)
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(m|min|h|d)?", text):
        return math.ceil(float(match[1]) * {"h": 60, "d": 24 * 60}.get(match[2], 1))
    if match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        days, hours, rest, seconds = (int(part or 0) for part in match.groups())
        return (days * 24 + hours) * 60 + rest + math.ceil(seconds / 60)
    raise ValueError(f"write a time such as 90m, 12h, 2d or 1-12:00:00, not {text}")


def megabytes(value: Any) -> int:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])B?", str(value).upper()):
        return math.ceil(float(match[1]) * 1000 ** "MGT".index(match[2]))
    raise ValueError(f"write a size such as 500M or 32G, not {value}")


Minutes = Annotated[int, BeforeValidator(minutes, json_schema_input_type=int | str)]
Megabytes = Annotated[int, BeforeValidator(megabytes, json_schema_input_type=str), Field(ge=1)]
SlurmName = Annotated[str, Field(pattern=r"^[\w.,@+-]+$", coerce_numbers_to_str=True)]


class Cluster(Options):
    gpus: int = Field(1, ge=0, le=4096)
    """The GPUs of one training job, over all its nodes; 0 for CPU nodes. Decoding takes one."""
    nodes: int = Field(1, ge=1, le=4096)
    """The nodes of one training job. It must divide `gpus`."""
    jobs_per_gpu: int = Field(1, ge=1, le=64)
    """Without Slurm, how many jobs share each GPU. One small model leaves most of a GPU idle."""
    cpus: int | None = Field(None, ge=1, le=4096)
    """Cores for each GPU, or for each node of a job without any. On Slurm, by default 4."""
    memory: Megabytes | None = None
    """For each node of a job, as `500M` or `32G`. By default 8G for each GPU."""
    time: Minutes = Field(240, ge=1)
    """The limit of one allocation, in minutes or as `90m`, `12h`, `2d` or `1-12:00:00`. Training
    takes as many allocations as it needs."""
    account: SlurmName | None = None
    """The account to charge. By default Slurm's choice."""
    partition: SlurmName | None = None
    """Where training and decoding run. By default Slurm's choice."""
    cpu_partition: SlurmName | None = None
    """Where the jobs that prepare data run. By default `partition`."""
    gpu_type: SlurmName | None = None
    """As in `--gres=gpu:<type>:1`. By default any."""
    qos: SlurmName | None = None
    """The jobs' quality of service. By default Slurm's choice."""
    constraint: str | None = None
    """Node features that training and decoding need."""
    extra: str = ""
    """More options for `sbatch`, such as `--mail-type=FAIL`."""
    save_seconds: float = Field(600, ge=0)
    """Time between checkpoints."""
    device_tokens: int | None = Field(None, ge=1)
    """Tokens that a device works on at once: by default 4,096 on a CPU and 65,536 on a GPU. It
    changes memory and speed, and not an update's pairs."""

    @field_validator("extra")
    @classmethod
    def quoted_for_the_shell(cls, options: str) -> str:
        return shlex.join(shlex.split(options))

    @model_validator(mode="after")
    def nodes_share_gpus_evenly(self) -> Self:
        if self.gpus % self.nodes:
            raise ValueError(f"{self.gpus} gpus cannot be shared evenly among {self.nodes} nodes")
        return self
