"""The job in SpiffWorkflow, saved to SQLite at each step, with its parsed spec reused."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.serializer import DEFAULT_CONFIG, BpmnWorkflowSerializer
from SpiffWorkflow.bpmn.serializer.helpers.bpmn_converter import BpmnConverter
from SpiffWorkflow.bpmn.specs import BpmnProcessSpec

from benchmarks.company import Expense
from benchmarks.measure import expect

_parser = BpmnParser()
_parser.add_bpmn_file(str(Path(__file__).with_name("expense.bpmn")))
SPEC = _parser.get_spec("expense")


class ReusedSpec(BpmnConverter):
    """By default every saved workflow holds its spec, which is parsed again on each load."""

    def to_dict(self, spec: Any) -> dict[str, Any]:
        return {}

    def from_dict(self, saved: Any) -> Any:
        return SPEC


SERIALIZER = BpmnWorkflowSerializer(
    BpmnWorkflowSerializer.configure(DEFAULT_CONFIG | {BpmnProcessSpec: ReusedSpec})
)


def start(parameters: dict[str, Any]) -> tuple[str, str]:
    """Gives the saved workflow and its state."""
    workflow = BpmnWorkflow(SPEC)
    workflow.get_next_task(state=TaskState.READY).data.update(parameters)
    return _advance(workflow)


def execute(saved: str, command: str) -> tuple[str, str]:
    workflow = SERIALIZER.deserialize_json(saved)
    task = workflow.get_next_task(state=TaskState.READY, manual=True)
    task.data["command"] = command
    task.run()
    return _advance(workflow)


def _advance(workflow: Any) -> tuple[str, str]:
    workflow.do_engine_steps()
    task = workflow.get_next_task(state=TaskState.READY, manual=True) or workflow.get_next_task(
        state=TaskState.COMPLETED, spec_name="Approved"
    )
    return SERIALIZER.serialize_json(workflow), task.task_spec.name if task else "Rejected"


def connect(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(file, isolation_level=None, timeout=30)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    return connection


def rate(file: Path, expenses: Iterator[Expense], threads: int, seconds: float) -> float:
    """Jobs a second. With more threads, one works while another waits for the disk."""
    with closing(connect(file)) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS workflows (id INTEGER PRIMARY KEY, saved)")
    writing = threading.Lock()  # quicker than SQLite's own busy wait
    began = time.perf_counter()

    def client(_: int) -> int:
        done = 0
        with closing(connect(file)) as db:
            while time.perf_counter() < began + seconds:
                with writing:
                    expense = next(expenses)
                saved, state = start(expense.parameters)
                expect(state, "ManagerReview")
                with writing:
                    key = db.execute("INSERT INTO workflows (saved) VALUES (?)", [saved]).lastrowid
                for wanted in "DirectorReview", "Approved":
                    (saved,) = db.execute(
                        "SELECT saved FROM workflows WHERE id = ?", [key]
                    ).fetchone()
                    saved, state = execute(saved, "Approve")
                    expect(state, wanted)
                    with writing:
                        db.execute("UPDATE workflows SET saved = ? WHERE id = ?", [saved, key])
                done += 1
        return done

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(client, range(threads))) / (time.perf_counter() - began)
