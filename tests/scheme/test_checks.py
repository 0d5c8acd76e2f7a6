import pytest

from paraph.engine.errors import InvalidScheme, LimitExceeded
from paraph.engine.limits import Limits
from paraph.engine.scheme.load import KnownNames, load_rules, load_scheme
from paraph.engine.scheme.model import Scheme
from tests.scheme.samples import each_example, load, problems

PARAMETERS = """parameters:
  amount: {type: number}
  size: {enum: [small, large]}
  lines: {type: array, items: {type: object, properties: {centre: {type: string}}}}
"""
ONWARD = "transitions: [{to: Done}]"
EITHER = "transitions: [{outcome: approve, to: Done}, {outcome: reject, to: Done}]"


def scheme(activity=ONWARD, top="", others=""):
    """Its one activity in the making, `A`, is on line 2."""
    parameters = "" if "parameters" in top else PARAMETERS
    return (
        f"activities:\n  A: {{{activity}}}\n  Done: {{final: true}}\n{others}\n{top}\n{parameters}"
    )


def transition(keys):
    return scheme(f"transitions: [{{to: Done, {keys}}}]")


def task(keys, transitions=EITHER):
    return scheme(f"task: {{assignee: starter, {keys}}}, {transitions}")


def condition(source, keys=""):
    return task(keys, f"transitions: [{{to: Done, if: '{source}'}}]")


@each_example
def test_the_examples_load_with_no_warning_and_can_be_rebuilt(example):
    loaded = load_scheme(example.read_bytes(), known=KnownNames())
    assert loaded.warnings == []
    assert Scheme.model_validate(loaded.document) == loaded.scheme
    assert loaded.source == example.read_text()


def test_a_given_name_beats_the_written_one_which_beats_the_files():
    assert load(scheme()).document["name"] == "sample"
    assert load(scheme(top="name: own")).document["name"] == "own"
    assert load(scheme(top="name: own"), name="given").document["name"] == "given"
    with pytest.raises(InvalidScheme, match="`name` is missing"):
        load_scheme(scheme())


T = "activities.A.transitions.0"
WAYS = "activities.A.transitions"
TASK = "activities.A.task"
FORM = "task_type: input, input_schema: {properties: {announce: {type: boolean}}}"
ERRORS = [
    (scheme("transitions: [{to: Dne}]"), f"{T}.to", "Did you mean 'Done'"),
    (scheme("transitions: [{}]"), T, "`to` is missing"),
    (transition("comand: Go, allow: starter"), f"{T}.comand", "Did you mean 'command'"),
    (transition("classifier: revers"), f"{T}.classifier", "Did you mean 'reverse'"),
    (transition("command: Go"), T, "Add `allow`"),
    (transition("command: Go, allow: []"), f"{T}.allow", "names nobody"),
    (transition("command: Go, allow: {all: []}"), f"{T}.allow", "names nobody"),
    (transition("command: Go, allow: Boss"), f"{T}.allow", "Declare it under `actors`"),
    (transition("command: Go, allow: [starter, /users/]"), f"{T}.allow.1", "id is missing"),
    (transition("command: Go, allow: '/{{ size }}/x'"), f"{T}.allow", "never its kind"),
    (transition("command: Go, allow: starter, restrict: "), f"{T}.restrict", "is empty"),
    (transition("command: , allow: starter"), f"{T}.command", "is empty"),
    (transition("command: Go, allow: starter, after: 0"), T, "`command` and `after`"),
    (transition("outcome: approve"), f"{T}.outcome", "Only a task"),
    (transition("after: soon"), f"{T}.after", "not a duration"),
    (transition("at: 31.01.2030"), f"{T}.at", "not a time"),
    (transition("restart: never"), f"{T}.restart", "goes with `after`"),
    (transition("join: true"), f"{T}.join", "main line"),
    (transition("exit: true"), f"{T}.exit", "main line"),
    (transition("fork: true"), f"{T}.to", "is final"),
    (transition("merge: {}"), f"{T}.merge", "goes with `join`"),
    (transition("if: "), f"{T}.if", "is empty"),
    (transition("if: {all: []}"), f"{T}.if", "Give one of"),
    (transition("if: {expression: 'true', not: 'true'}"), f"{T}.if", "Keep one"),
    (transition("if: amount = 1"), f"{T}.if", "write =="),
    (transition("if: amont > 1"), f"{T}.if", "Did you mean 'amount'"),
    (transition("if: previous.amount > 1"), f"{T}.if", "Nothing is named 'previous'"),
    (transition("if: amount.value > 1"), f"{T}.if", "is a number"),
    (transition("if: input.amont > 1"), f"{T}.if", "Did you mean 'amount'"),
    (transition("if: lines.centre == 1"), f"{T}.if", "is a list"),
    (transition("if: size != 'smal'"), f"{T}.if", "Did you mean 'small'"),
    (transition("if: process.startedBy == 1"), f"{T}.if", "Did you mean 'started_by'"),
    (transition("if: user('a').limit > 1"), f"{T}.if", "no member 'limit'"),
    (transition("if: steps.Done.action == 1"), f"{T}.if", "task or a job"),
    (condition("lines.all(line, line.center == 1)"), f"{T}.if", "Did you mean 'centre'"),
    (condition("steps.A.acton == 1"), f"{T}.if", "Did you mean 'action'"),
    (condition('steps["A"].action != "rejct"'), f"{T}.if", "Did you mean 'reject'"),
    (condition('__human_response.action in ["aprove"]'), f"{T}.if", "Did you mean 'approve'"),
    (condition("steps.A.group.totl > 1"), f"{T}.if", "Did you mean 'total'"),
    (condition("steps.A.anounce == true", FORM), f"{T}.if", "Did you mean 'announce'"),
    (task("", "transitions: [{outcome: approve, to: Done}]"), WAYS, "'reject' has no transition"),
    (task("group_completion: all", ONWARD), WAYS, "'unsatisfied' has no transition"),
    (task("response_condition: 'true'"), WAYS, "'unsatisfied' has no transition"),
    (task("task_type: review", ""), WAYS, "'review' has no transition"),
    (task("options: [approve]"), f"{WAYS}.1.outcome", "no outcome 'reject'"),
    (task("options: [a, a]", ONWARD), f"{TASK}.options.1", "twice"),
    (task("options: [unsatisfied]", ONWARD), f"{TASK}.options.0", "Paraph's own"),
    (task("group_quorum: 2"), f"{TASK}.group_quorum", "group_completion: quorum"),
    (task("priority: 6"), f"{TASK}.priority", "1 to 5"),
    (task("title: 'For {{ amount'"), f"{TASK}.title", "closing"),
    (task("data: {a: ['{{ item }}']}"), f"{TASK}.data.a.0", "Nothing is named 'item'"),
    (task("timeout_edge: Late"), f"{TASK}.timeout_edge", "no activity 'Late'"),
    (task("min_confidence: 75"), f"{TASK}.min_confidence", "less than or equal to 1"),
    (task("task_type: Sign Off"), f"{TASK}.task_type", "small letters"),
    (task("input_schema: {type: objet}"), f"{TASK}.input_schema.type", "Did you mean 'object'"),
    (
        task("input_schema: {properties: {completed_by: {}}}"),
        f"{TASK}.input_schema.properties.completed_by",
        "own names",
    ),
    (
        task("group_completion: quorum", "transitions: [{to: A}, {outcome: unsatisfied, to: A}]"),
        f"{TASK}.group_completion",
        "needs `group_quorum`",
    ),
    (
        task("", "transitions: [{outcome: approve, allow: starter, to: Done}, {to: Done}]"),
        f"{T}.allow",
        "does not limit who answers",
    ),
    (scheme(f"task: {{assignee: anyone}}, {EITHER}"), f"{TASK}.assignee", "`anyone` cannot"),
    (scheme(f"task: {{}}, {EITHER}"), f"{TASK}.assignee", "is missing"),
    (
        scheme(f"task: {{assignee: starter}}, job: {{run: J}}, {EITHER[:-1]}, {{to: A}}]"),
        "activities.A",
        "Keep",
    ),
    (scheme("job: {run: J}"), WAYS, "result has no transition"),
    (scheme(f"job: {{run: J, timeout: 0}}, {ONWARD}"), "activities.A.job.timeout", "zero"),
    (scheme(f"parallel: [A], {ONWARD}"), "activities.A.parallel.0", "reached outside"),
    (scheme("priority: true"), "activities.A.priority", "1 to 5"),
    (scheme("actions: [{run: X, unset: [amount]}]"), "activities.A.actions.0", "Keep one"),
    (scheme("actions: [{set: {amont: 1}}]"), "activities.A.actions.0.set.amont", "'amount'"),
    (
        scheme("transitions: [{after: 1h, timer: T, to: A}, {after: 2h, timer: T, to: A}]"),
        f"{WAYS}.1",
        "sets this timer otherwise",
    ),
    (scheme(top="parameters: {steps: {}}"), "parameters.steps", "own names"),
    (scheme(top="parameters: {n: {type: integer, default: x}}"), "parameters.n.default", "fit"),
    (scheme(top="parameters: {n: {cosmetic: maybe}}"), "parameters.n.cosmetic", "true or false"),
    (
        scheme(top="commands: {Go: {inputs: {amont: optional}}}"),
        "commands.Go.inputs.amont",
        "'amount'",
    ),
    (
        scheme(top="commands: {Go: {inputs: {amount: requird}}}"),
        "commands.Go.inputs.amount",
        "'required'",
    ),
    (scheme(top="actors: {X: {rule: group}}"), "actors.X", "needs a `value`"),
    (scheme(top="actors: {X: {rule: decided, value: B}}"), "actors.X.value", "no activity 'B'"),
    (scheme(top="actors: {X: {rule: parameter, value: b}}"), "actors.X.value", "no parameter"),
    (scheme(top="actors: {starter: {rule: manager}}"), "actors.starter", "another name"),
    (scheme(top="rules: {R: {}}"), "rules.R", "`identities`, `check`"),
    (scheme(top="rules: {R: {identities: identity}}"), "rules.R.identities", "Nothing is named"),
    (scheme(top="rules: {group: {check: 'true'}}"), "rules.group", "built-in"),
    (scheme(top="on_change: [{to: B}]"), "on_change.0.to", "no activity 'B'"),
    (scheme(top="inbox: {actors: [Boss]}"), "inbox.actors.0", "no actor 'Boss'"),
    ("activities: {}", "activities", "empty"),
]


@pytest.mark.parametrize(("source", "path", "words"), ERRORS, ids=[error[2] for error in ERRORS])
def test_one_mistake_is_one_problem_with_its_place_and_remedy(source, path, words):
    (problem,) = problems(source)
    assert problem.path == path
    assert words in problem.message
    assert (problem.line == 2) == path.startswith("activities.A")


@pytest.mark.parametrize(
    "source",
    [
        scheme(top="starters: anyone\nviewers: anyone"),
        scheme(top="parameters: {n: {type: integer, default: null, x-unit: kg, label: N}}"),
        scheme(top="actors: {X: {rule: user, value: [ann, bo]}}"),
        scheme(top="on_change: [{if: amount > previous.amount, to: A}]"),
        scheme(top="rules: {R: {identities: '[value]', check: identity == value}}"),
        scheme("transitions: [{if: other > 1, to: Done}]", "undeclared_parameters: true"),
        scheme("final: true, transitions: [{command: Reopen, allow: starter, to: Done}]"),
        transition("allow: starter, if: 'Comment != null and error == null and lines.length > 0'"),
        transition("if: 'lines[0].anything == 1'"),
        condition("steps.A.value.announce and steps.A.confidence > 0", FORM),
        condition("steps.A.whatever", "task_type: review"),
        condition('steps.A.outcome == "approve"'),
        task("task_type: review", "transitions: [{outcome: review, to: Done}]"),
        task("priority: '{{ amount }}'"),
        task("priority: 4.0"),
        task("priority: '4'"),
        task(
            "for_each: {over: lines, as: line, until: line.centre == 'it'}, title: '{{ line }}'",
            "transitions: [{outcome: unsatisfied, if: steps.A.rounds.length > 0, to: Done}]",
        ),
    ],
    ids=range(17),
)
def test_what_is_right_draws_no_warning(source):
    assert load(source, known=KnownNames()).warnings == []


def test_problems_of_shape_and_of_meaning_come_together_in_the_files_order():
    found = problems("""
        titel: Order
        parameters:
          amount: { type: number }
        activities:
          Review:
            final: perhaps
            transitions:
              - { command: Approve, allow: starter, to: Done, classifier: forward }
              - { command: Reject, to: Done }
              - { if: amout > 1, to: Don }
          Done: { final: true }
    """)
    assert [problem.line for problem in found] == [1, 6, 8, 9, 10, 10]


def test_every_name_that_no_plugin_supplies_is_listed():
    source = scheme(
        "actions: [Total, Mail], job: {run: Erp}, transitions: [{to: Done, if: {condition: Ok}}]",
        "actors: {X: {rule: IsOwner}}",
    )
    named = [problem.message.split("'")[1] for problem in problems(source, known=KnownNames())]
    assert named == ["Total", "Mail", "Erp", "Ok", "IsOwner"]
    known = KnownNames({"IsOwner"}, {"Ok"}, {"Total"}, {"Erp", "Mail"})
    assert load(source, known=known).scheme == load(source).scheme


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        (condition("1 + " * 1000 + "1 > 0"), "expression_length"),
        (condition("(" * 40 + "true" + ")" * 40), "expression_depth"),
        (condition("!" * 3000 + "true"), "expression_depth"),
        (task("title: '{{ amount" + "[0]" * 40 + " }}'"), "expression_depth"),
        ("#" * (Limits.request_bytes + 1), "request_bytes"),
    ],
    ids=range(5),
)
def test_passing_a_limit_names_it(source, limit):
    with pytest.raises(LimitExceeded, match=limit):
        load(source)


GO = "command: Go, to: Done, allow"
WARNINGS = [
    (scheme(others="  B: {final: true}"), "activities.B", "Nothing leads"),
    (
        scheme("transitions: [{if: amount > 1, to: B}, {to: Done}]", others="  B:"),
        "activities.B",
        "dead end",
    ),
    (
        scheme(f"transitions: [{{{GO}: starter}}, {{{GO}: starter, if: amount > 1}}]"),
        f"{WAYS}.1",
        "never fires",
    ),
    (scheme(f"transitions: [{{{GO}: starter}}, {{to: Done}}]"), T, "never fires"),
    (task("", "transitions: [{to: Done}, {outcome: reject, to: A}]"), f"{WAYS}.1", "never fires"),
    (task("timeout_edge: Done"), f"{TASK}.timeout_edge", "never expires"),
    (scheme(top="commands: {Go: {comment: required}}"), "commands.Go", "No transition has"),
    (task("", ONWARD), TASK, "Nothing reads this decision"),
    (condition("steps.A.comment != null"), TASK, "Nothing reads this decision"),
    (transition("command: Go, allow: anyone"), "activities.A", "nobody's inbox"),
    (
        transition("command: Go, allow: starter, classifier: reverse"),
        "activities.A",
        "nobody's inbox",
    ),
    (
        scheme(
            f"transitions: [{{{GO}: X}}]", "actors: {X: {rule: R}}\nrules: {R: {check: 'true'}}"
        ),
        "activities.A",
        "only `check`",
    ),
]


@pytest.mark.parametrize(("source", "path", "words"), WARNINGS, ids=[w[2] for w in WARNINGS])
def test_what_is_seldom_meant_draws_a_warning(source, path, words):
    (warning,) = load(source).warnings
    assert warning.path == path
    assert words in warning.message
    assert warning.line


def test_global_rules_may_read_any_parameter_and_step():
    rules = load_rules("rules:\n  Owner: { identities: '[owner, steps.Review.completed_by]' }")
    assert rules["Owner"].identities == "[owner, steps.Review.completed_by]"
    with pytest.raises(InvalidScheme, match=r"line 2, rules\.Owner\.check"):
        load_rules("rules:\n  Owner: { check: identity = owner }")


def test_a_given_name_must_be_storable():
    (problem,) = problems(scheme(), name="a\0b")
    assert problem.path == "name"
    assert "NUL" in problem.message
