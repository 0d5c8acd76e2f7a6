"""What RaisinDB flows load as, and which are refused."""

import json

import pytest

from paraph.engine.scheme.load import KnownNames, load_scheme
from tests.scheme.formats.samples import ask, call, container, flow, refusals, step

TREE = """
node_type: raisin:Flow
properties:
  name: leave
  enabled: true
  workflow_data:
    version: 1
    error_strategy: fail_fast
    nodes:
      - id: decide
        node_type: raisin:FlowStep
        on_error: stop
        position: { x: 10, y: 20 }
        properties:
          step_type: human_task
          action: Leave for ${input.who}
          task_description: "{{ input.days }} days"
          assignee: /users/mona
          disabled: false
          isolated_branch: false
"""
FLAT = """
metadata: { name: leave }
nodes:
  - { id: end, step_type: end }
  - { id: start, step_type: start, next_node: decide }
  - id: decide
    step_type: human_task
    next_node: end
    properties:
      title: Leave for {{input.who}}
      description: ${ input.days } days
      assignee: /users/mona
"""
WITH_EDGES = FLAT.replace(", next_node: decide", "").replace("    next_node: end\n", "") + (
    "edges: [{ from: start, to: decide }, { from: decide, to: end }]"
)


@pytest.mark.parametrize("source", [TREE, FLAT, WITH_EDGES], ids=["tree", "flat", "edges"])
def test_both_forms_give_the_scheme_that_a_person_would_write(source):
    loaded = load_scheme(source)
    task = {
        "title": "Leave for {{ input.who }}",
        "description": "{{ input.days }} days",
        "assignee": "/users/mona",
    }
    assert loaded.scheme.initial == "decide"
    assert loaded.document == {
        "name": "leave",
        "activities": {
            "decide": {"task": task, "transitions": [{"to": "end"}]},
            "end": {"final": True},
        },
    }


def test_bare_workflow_data_takes_the_files_name():
    source = json.dumps({"nodes": [ask("decide")]})
    assert load_scheme(source, fallback_name="leave").scheme.name == "leave"


def test_a_decision_that_nothing_reads_is_warned_of():
    [warning] = load_scheme(TREE).warnings
    assert warning.line >= TREE.splitlines().index("      - id: decide") + 1
    gate = step("gate", condition="steps.decide.action == 'approve'", no_branch="end")
    assert load_scheme(flow(ask("decide"), gate, call("pay"))).warnings == []


def test_a_function_that_no_plugin_supplies_is_reported_at_its_line():
    [(message, line)] = refusals(flow(call("pay", "/lib/pay")), known=KnownNames())
    assert "/lib/pay" in message
    assert "function_ref" in line


@pytest.mark.parametrize(
    ("condition", "converted"),
    [
        ("input.a > 1", "input.a > 1"),
        ("${input.a}", "truthy(input.a)"),
        ("!input.a || input.b == '||'", "!truthy(input.a) || input.b == '||'"),
        ("!(input.a && input.b.isEmpty())", "!(truthy(input.a) && input.b.isEmpty())"),
        ("(input.a + 1) * 2", "truthy((input.a + 1) * 2)"),
    ],
)
def test_truthiness_is_spelled_out_only_where_it_is_needed(condition, converted):
    document = load_scheme(flow(step("gate", condition=condition))).document
    assert document["activities"]["gate"]["transitions"][0]["if"] == converted


@pytest.mark.parametrize(
    ("node", "message", "line"),
    [
        (call("a", compensation_ref="/lib/undo"), "Compensation", "compensation_ref"),
        (container("a", "parallel", call("b"), fan_out={"over": "x"}), "Fan-out", "fan_out"),
        (step("a", step_type="sub_flow", flow_ref="/f"), "'sub_flow'", "sub_flow"),
        (step("a", step_type="chat"), "'chat'", "chat"),
        (step("a", agent_ref="/agents/x"), "'ai_agent'", "{"),
        (container("a", "ai_sequence"), "'ai_sequence'", "ai_sequence"),
        (container("a", "competition"), "'competition'", "competition"),
        (container("a", "or", call("b"), router={"agent_ref": "x"}), "by an agent", "router"),
        (container("a", "parallel", merge_strategy="first_success"), "first_success", "merge_"),
        (container("a", "and", call("b"), timeout_ms=5), "'timeout_ms'", "timeout_ms"),
        (container("a", "loop", call("b"), times=1, over="input.x"), "exactly one of", "{"),
        (step("a", step_type="wait", wait_type="cron", cron="@daily"), "'cron'", "wait_type"),
        (step("a", step_type="wait", duration=30), "Give a unit", "duration"),
        (call("a", isolated_branch=True), "isolated branch", "isolated_branch"),
        (call("a", execution_identity="caller"), "'caller'", "execution_identity"),
        (call("a", timeout_edge="end"), "must equal its 'error_edge'", "timeout_edge"),
        (call("a", error_edge="handler"), "No node is 'handler'", "error_edge"),
        (call("a", retry={"max_retries": "3"}), "a whole number", "max_retries"),
        (call("a", arguments={"n": "${score}"}), "steps.<id>.score", "arguments"),
        (call("a", arguments={"n": "${trigger.actor}"}), "'trigger'", "arguments"),
        (step("a", condition="steps.a.decision"), "'a' has no output", "condition"),
        (step("a", condition="input.a >"), "ends too soon", "condition"),
        (ask("a", due_in_second=5), "Did you mean 'due_in_seconds'", "due_in_second"),
        (ask("a", assignee="${input.owner}"), "/users/", "assignee"),
        (step("a", task_type="approval"), "'assignee' is missing", "{"),
        (step("a", action="Nothing to do"), "'function_ref' is missing", "{"),
        (container("a", "and", call("a")), "already used", '"id"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_converted_is_refused_by_name_and_line(node, message, line):
    [(text, source_line)] = refusals(flow(node))
    assert message in text
    assert line in source_line


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nodes: []", "needs a list of 'nodes'"),
        ("nodes: 3", "must be a list"),
        ("nodes: [3]", "must be a mapping"),
        ("node_type: raisin:Function", "'raisin:Function' cannot be converted"),
        (TREE.replace("enabled: true", "enabled: false"), "disabled"),
        (TREE.replace("version: 1", "timeout_ms: 500"), "'timeout_ms'"),
        ("nodes: [{id: a, step_type: start, next_node: a}]", "never runs"),
        ("nodes: [{id: a, step_type: loop}]", "raisin:FlowContainer"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_runnable_flow_is_refused(source, message):
    assert any(message in text for text, _ in refusals(source))


def test_all_problems_come_at_once_in_the_files_order():
    source = flow(
        call("a", compensation_ref="/lib/undo"),
        container("b", "and", step("c", step_type="chat")),
        ask("d", timeout_edge="nowhere"),
    )
    keys = [line.split('"')[1] for _, line in refusals(source)]
    assert keys == ["compensation_ref", "step_type", "timeout_edge"]
