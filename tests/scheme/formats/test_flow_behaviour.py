"""How RaisinDB's steps and containers behave."""

import asyncio
import json

import pytest

from paraph.engine.errors import ExecutionFailed
from paraph.engine.records import ProcessStatus
from tests.scheme.formats.samples import ask, call, container, flow, step


@pytest.fixture(autouse=True)
def calls(plugin):
    """The arguments that `/lib/echo` and `/lib/broken` were given, in order."""
    arguments = []

    @plugin.job("/lib/echo")
    async def echo(job):
        arguments.append(job.argument)
        return job.argument

    @plugin.job("/lib/broken")
    async def broken(job):
        arguments.append(job.attempt)
        raise ConnectionError

    return arguments


def say(id, value=None):
    return call(id, arguments=id if value is None else value)


def fail(id, **properties):
    return call(id, "/lib/broken", **{"retry_strategy": "none"} | properties)


async def test_steps_run_in_order_and_read_the_outputs_before_them(start, calls):
    source = flow(
        call(
            "quote", arguments={"total": "${input.price * 2}", "before": "{{ __human_response }}"}
        ),
        container("both", "and", ask("first"), ask("second", "/users/${input.boss}")),
        say(
            "book",
            ["${steps.quote.total}", "${steps.first.action}", "${__human_response.completed_by}"],
        ),
    )
    run = await start(source, price=21, boss="dana")
    assert await run.answer("bob", "reject") == "second"
    assert await run.answer("dana") == "end"
    assert calls == [{"total": 42, "before": None}, [42, "reject", "dana"]]
    assert run.process.status == ProcessStatus.FINALIZED


async def test_the_flat_form_follows_next_node_and_may_go_back(start, calls):
    nodes = [
        {"id": "start", "step_type": "start", "next_node": "review"},
        {"id": "publish", "step_type": "function", "function_ref": "/lib/echo", "next_node": "end"},
        {"id": "review", "step_type": "human_task", "assignee": "/users/bob", "next_node": "check"},
        {
            "id": "check",
            "step_type": "decision",
            "properties": {
                "condition": "steps.review.action == 'approve'",
                "yes_branch": "publish",
                "no_branch": "review",
            },
        },
        {"id": "end", "step_type": "end"},
    ]
    run = await start(json.dumps({"nodes": nodes}))
    assert await run.answer("bob", "reject") == "review"
    assert await run.answer("bob") == "end"
    assert calls == [{}]


async def test_a_task_takes_its_keys_and_templates(start):
    task = ask(
        "form",
        task_type="input",
        action="Price of ${input.item}",
        task_description="For {{ input.item.toUpperCase() }}",
        priority="${input.urgency}",
        due_in_seconds="${input.hours * 3600}",
        input_schema={"type": "object", "required": ["price"]},
        data={"item": "${input.item}"},
    )
    run = await start(flow(task), item="ink", urgency=5, hours=2)
    [task] = await run.tasks("bob")
    assert (task.task_type, task.title, task.description) == ("input", "Price of ink", "For INK")
    assert (task.priority, task.data) == (5, {"item": "ink"})
    assert round((task.due_at - task.created_at) / 1e6) == 7200
    assert await run.answer("bob", {"price": 3}) == "end"


@pytest.mark.parametrize(
    ("keys", "status", "said"),
    [
        ({"timeout_edge": "late"}, ProcessStatus.FINALIZED, ["late"]),
        ({"error_edge": "late"}, ProcessStatus.FAILED, []),
        ({}, ProcessStatus.FAILED, []),
    ],
)
async def test_an_expired_task_goes_on_only_by_its_timeout_edge(start, calls, keys, status, said):
    task = ask("decide", due_in_seconds=60, **keys)
    run = await start(flow(task, say("pay"), say("late"), error_strategy="continue"))
    await run.advance(61)
    assert (run.process.status, calls) == (status, said)


@pytest.mark.parametrize(
    ("policy", "answers", "output"),
    [
        ({}, {"bob": "reject"}, "reject"),
        (
            {"group_completion": "all"},
            {"alice": "approve", "bob": "approve", "carol": "approve"},
            "approve",
        ),
        (
            {"group_completion": "all"},
            {"alice": "reject", "bob": "approve", "carol": "approve"},
            "reject",
        ),
        (
            {
                "group_completion": "quorum",
                "group_quorum": 2,
                "response_condition": "response.action == 'approve'",
            },
            {"alice": "approve", "bob": "reject", "carol": "reject"},
            "reject",
        ),
    ],
)
async def test_a_group_goes_on_to_the_next_step_satisfied_or_not(
    start, calls, policy, answers, output
):
    run = await start(
        flow(ask("vote", "/groups/staff", **policy), say("then", "${steps.vote.action}"))
    )
    for who, answer in answers.items():
        assert calls == []
        await run.answer(who, answer)
    assert calls == [output]


async def test_an_agents_task_keeps_its_threshold_and_escalation(start):
    task = ask("decide", "/agents/robot", min_confidence=0.9, escalation_assignee="/users/dana")
    run = await start(flow(task))
    [task] = await run.tasks("robot")
    robot = await run.box.session("robot")
    await robot.tasks.complete(task.id, {"action": "approve"}, confidence=0.8)
    assert await run.approvers() == ["dana"]


async def test_a_function_may_be_named_by_a_reference(start, calls):
    reference = {"raisin:ref": "a1b2", "raisin:workspace": "functions", "raisin:path": "/lib/echo"}
    await start(flow(call("a", reference)))
    assert calls == [{}]


async def test_a_function_is_retried_with_pauses_that_double_to_a_cap_and_then_fails(start, calls):
    retry = {"max_retries": 3, "base_delay_ms": 1500, "max_delay_ms": 4000}
    run = await start(flow(call("a", "/lib/broken", retry=retry), say("never")))
    attempts = []
    for seconds in 1.4, 0.2, 2.8, 0.2, 3.8, 0.2, 600:
        await run.advance(seconds)
        attempts.append(len(calls))
    assert attempts == [1, 2, 2, 3, 3, 4, 4]
    assert run.process.status == ProcessStatus.FAILED


async def test_a_function_is_retried_three_times_unless_it_says_otherwise(start, calls):
    await (await start(flow(call("a", "/lib/broken")))).advance("1h")
    assert calls == [1, 2, 3, 4]


async def test_a_handler_reads_the_error(start, calls):
    handler = say("handler", ["${error.step_id}", "${error.message}"])
    source = flow(fail("charge") | {"error_edge": "handler"}, say("skipped"), handler)
    await start(source, error="an input of the same name")
    assert calls[0] == 1
    [(step_id, message)] = calls[1:]
    assert step_id == "charge"
    assert "/lib/broken" in message


async def test_a_function_that_takes_too_long_has_failed(start, plugin, calls):
    @plugin.job("/lib/stuck")
    async def stuck(job):
        await asyncio.Event().wait()

    slow = call("a", "/lib/stuck", timeout_ms=20, retry_strategy="none", error_edge="late")
    await start(flow(slow, say("skipped"), say("late")))
    assert calls == ["late"]


@pytest.mark.parametrize(
    ("own", "strategy", "goes_on"),
    [(True, "fail_fast", True), (None, "continue", True), (None, "fail_fast", False)],
)
async def test_a_failure_may_be_passed_over(start, calls, own, strategy, goes_on):
    await start(flow(fail("a", continue_on_fail=own), say("next"), error_strategy=strategy))
    assert calls == ([1, "next"] if goes_on else [1])


async def test_a_disabled_step_is_skipped_with_no_output(start, calls):
    await start(flow(call("a", disabled=True), say("b", ["${steps.a.value}"])))
    assert calls == [[None]]


@pytest.mark.parametrize(
    ("value", "said"),
    [
        *((each, ["b"]) for each in (None, False, 0, "", [], {})),
        *((each, ["a", "b"]) for each in (1, "no", [0])),
    ],
)
async def test_a_decision_goes_by_truthiness_and_an_omitted_arm_is_the_next_sibling(
    start, calls, value, said
):
    await start(flow(step("gate", condition="input.x", no_branch="b"), say("a"), say("b")), x=value)
    assert calls == said


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("${input.tags}", ["a", "b"]),
        (" {{ input.tags.length }}\n", 2),
        ("${input.tags.first()}-{{ input.tags.last() }}${input.missing}", "a-b"),
        ("${input.tags.join('}')}", "a}b"),
        ("{${input.name.trim().toLowerCase()}}", "{ada}"),
        (
            "${input.tags.contains('a') && input.name.endsWith(' ') && input.tags.isNotEmpty()}",
            True,
        ),
        ("costs ${100 or {{ more", "costs ${100 or {{ more"),
    ],
)
async def test_both_kinds_of_template_are_filled_in(start, calls, template, value):
    await start(flow(say("a", template)), tags=["a", "b"], name=" Ada ")
    assert calls == [value]


@pytest.mark.parametrize(
    "keys",
    [
        {"duration": "2 hours"},
        {"wait_type": "delay", "duration": "${input.hours}h"},
        {"wait_type": "until", "until": "${input.day}T02:00:00Z"},
    ],
)
async def test_a_wait_ends_after_its_delay_or_at_its_time(start, keys):
    run = await start(flow(step("pause", step_type="wait", **keys)), hours=2, day="2030-01-01")
    assert await run.advance("119m") == "pause"
    assert await run.advance("2m") == "end"


@pytest.mark.parametrize("as_rules", [True, False])
@pytest.mark.parametrize(("amount", "said"), [(500, ["large"]), (50, ["medium"]), (5, [])])
async def test_or_runs_the_first_match_alone_and_is_skipped_without_one(
    start, calls, as_rules, amount, said
):
    tests = {"large": "input.sum > 100", "medium": "input.sum > 10"}
    if as_rules:
        rules = [{"condition": test, "next_step": id} for id, test in tests.items()]
        gate = container("gate", "or", say("medium"), say("large"), rules=rules)
    else:
        gate = container(
            "gate", "or", *(call(id, arguments=id, condition=test) for id, test in tests.items())
        )
    await start(flow(gate, say("after")), sum=amount)
    assert calls == [*said, "after"]


async def test_or_with_no_conditions_runs_its_first_child(start, calls):
    await start(flow(container("gate", "or", say("a"), say("b"))))
    assert calls == ["a"]


async def test_parallel_runs_each_child_as_a_branch_and_joins(start, calls):
    inner = container("inner", "parallel", ask("legal"), ask("money", "/users/dana"))
    branches = [
        inner,
        container("chain", "and", ask("staff", "/users/alice"), say("note")),
        call("off", disabled=True),
    ]
    outputs = ["${steps.legal.action}", "${steps.all.branch_1.output}"]
    run = await start(flow(container("all", "parallel", *branches), say("after", outputs)))
    assert await run.approvers() == ["alice", "bob", "dana"]
    assert await run.answer("alice") == "all"
    assert await run.answer("bob", "reject") == "all"
    assert await run.answer("dana") == "end"
    assert calls == ["note", ["reject", "note"]]


@pytest.mark.parametrize("keys", [{"continue_on_fail": True}, {"error_edge": "end"}])
async def test_a_branch_that_passes_over_its_failure_ends_only_itself(start, calls, keys):
    run = await start(flow(container("all", "parallel", fail("a", **keys), ask("b")), say("after")))
    assert run.process.activity == "all"
    await run.answer("bob")
    assert calls == [1, "after"]


@pytest.mark.parametrize(
    ("keys", "argument", "said"),
    [
        ({"over": "${input.names}"}, "${index}${item}", ["0a", "1b", "2c"]),
        ({"over": "input.names", "item": "name", "index": "n"}, "${n}${name}", ["0a", "1b", "2c"]),
        ({"over": "input.names", "until": "steps.body == 'b'"}, "${item}", ["a", "b"]),
        ({"over": "input.names", "until": "index == 1 && item == 'b'"}, "${item}", ["a", "b"]),
        ({"over": "input.names", "max_iterations": 1}, "${item}", ["a"]),
        ({"over": "input.none"}, "${item}", []),
        ({"over": ["x", "y"]}, "${item}", ["x", "y"]),
        ({"times": 2}, "${iteration}", [0, 1]),
        ({"times": "${input.names.length}"}, "${index}", [0, 1, 2]),
        ({"while": "steps.body != 2"}, "${index}", [0, 1, 2]),
        ({"while": "input.names || false", "max_iterations": 2}, "${index}", [0, 1]),
        ({"while": "input.none"}, "${index}", []),
    ],
)
async def test_a_loop_repeats_its_body_and_gathers_the_results(start, calls, keys, argument, said):
    loop = container("each-one", "loop", say("body", argument), loop=keys)
    await start(flow(loop, say("after", "${steps['each-one']}")), names=["a", "b", "c"], none=[])
    assert calls == [*said, {"count": len(said), "results": said}]


@pytest.mark.parametrize("value", [None, {"a": 1}, "abc", 3])
async def test_a_loop_over_anything_but_a_list_fails_and_is_not_skipped(start, value):
    with pytest.raises(ExecutionFailed):
        await start(flow(container("each", "loop", ask("a"), over="input.x")), x=value)


async def test_an_inner_loop_leaves_the_outer_ones_item_alone(start, calls):
    inner = container("inner", "loop", say("cell", "${item}"), over="${item}")
    outer = container("outer", "loop", inner, say("row", "${item}"), over="input.item")
    await start(flow(outer), item=[[1, 2], [3]])
    assert calls == [1, 2, [1, 2], 3, [3]]


async def test_loops_in_parallel_branches_keep_their_own_items(start, calls):
    def chain(id):
        body = [ask(f"ask_{id}", "/users/${item}"), say(f"say_{id}", "${item}")]
        return container(id, "loop", *body, over=f"input.{id}")

    source = flow(container("both", "parallel", chain("left"), chain("right")))
    run = await start(source, left=["alice", "bob"], right=["carol", "dana"])
    for who in (order := ["alice", "carol", "dana", "bob"]):
        await run.answer(who)
    assert (calls, run.process.activity) == (order, "end")


async def test_a_vote_in_one_branch_survives_a_loop_turning_in_another(start):
    loop = container("each", "loop", ask("a", "/users/alice"), times=2)
    vote = ask("vote", "/groups/finance", group_completion="all")
    run = await start(flow(container("both", "parallel", loop, vote)))
    for who in "carol", "alice", "alice":
        await run.answer(who)
    assert await run.answer("dana") == "end"


async def test_node_types_do_not_make_a_flat_flow_a_tree_nor_does_a_missing_one_cut_a_tree(start):
    nodes = step("start", step_type="start", next_node="b"), ask("a"), ask("b", next_node="a")
    assert await (await start(flow(*nodes))).look() == "b"
    untyped = {"id": "a", "task_type": "approval", "assignee": "/users/bob"}
    assert await (await start(flow(untyped, ask("b")))).answer("bob") == "b"


async def test_a_condition_may_use_words_and_a_step_id_with_hyphens(start, calls):
    condition = "input.no or steps.look-up.name and not input.amount > 5 and not input.no"
    gate = step("gate", condition=condition, no_branch="end")
    source = flow(say("look-up", {"name": "x"}), gate, say("passed", "${input.amount}"))
    for amount in 1, 9:
        await start(source, amount=amount)
    assert calls == [{"name": "x"}, 1, {"name": "x"}]
