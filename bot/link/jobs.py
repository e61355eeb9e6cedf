"""The records of jobs: commands that a host runs for an agent, and that outlive its turn."""

from typing import Literal

from bot.link.failures import Failure
from bot.link.record import Record

MAX_JOB_OUTPUT = 8000
"""Characters of the end of a job's output that its agent is given."""

JobCut = Literal["stopped", "timed_out", "host_ended", "confined"]
"""Why a job was ended before it was done. `confined`: its session has moved into the sandbox."""


class JobStarted(Record, frozen=True, tag="JobStarted"):
    job: str
    command: str


class JobEnded(Record, frozen=True, tag="JobEnded"):
    job: str
    outcome: Literal["exited", "not_started"] | JobCut
    status: int | None = None
    output: str = ""
    failure: Failure | None = None
    """Why it could not start, or the limit that it hit."""


class StopJob(Record, frozen=True, tag="StopJob"):
    job: str


class ReadJob(Record, frozen=True, tag="ReadJob"):
    """Asks for the end of a job's output so far, which is None once the job has ended."""

    job: str
