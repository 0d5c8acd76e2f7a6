"""Every operation, with every field below it, tried over GraphQL by every kind of caller."""

import json
import re
from types import SimpleNamespace

import pytest
from graphql import GraphQLObjectType, build_schema, get_named_type

from paraph import Plugin
from paraph.engine.limits import Limits
from paraph.engine.store import log
from paraph.schema import roots
from tests.conftest import PURCHASE
from tests.servers import Refusal, serving

SCHEMA = build_schema(str(roots.schema))
ROOTS = SCHEMA.query_type, SCHEMA.mutation_type, SCHEMA.subscription_type
CALLERS = {
    "no one": (),
    "inactive": ("ida", "admin"),
    "stranger": ("sam",),
    "outsider": ("root", "admin"),  # of another tenant
    "starter": ("alice",),
    "approver": ("mona",),
    "auditor": ("audrey", "auditor"),
    "service": ("erp", "service"),
    "admin": ("root", "admin"),
}
SIGNS = {"UNAUTHENTICATED": "U", "FORBIDDEN": "F", "NOT_FOUND": "N"}
SCHEME = "{name: new, activities: {A: {final: true}}}"
ANSWER = 'taskId: $task, response: {action: "ok"}'
APPROVE = 'processId: $process, command: "Approve"'

# The columns are the callers, in their order above. `+` is an answer, and `-` null or an empty one.
TABLE = f"""
U F + + + + + + + viewer
U F - - - + - - - inbox
U F F + F + + + + inbox(identityId: "mona")
U F F + F + + + + inboxCounts(identityId: "mona")
U F F - F + + + + outbox(identityId: "mona")
U F F - F + + + + approvalHistory(identityId: "mona")
U F N N + + + + + approvalHistory(processId: $process)
U F N N + + + + + currentApprovers(processId: $process)
U F - - + + + + + process(id: $process)
U F - - + - + + + process(id: $failed)
U F - - + F + + + process(id: $process) {{ availableCommands(identityId: "alice") {{ name }} }}
U F - + + + + + + processes
U F - + + + + + + processCounts
U F - - + + + + + task(id: $task)
U F - - + + + + + task(id: $others)
U F F - F + + + + tasks(identityId: "mona")
U F F - F F + + + tasks(identityId: "*")
U F N N + + + + + explain(processId: $process)
U F F N F + + + + explain(processId: $process, identityId: "mona")
U F + + + + + + + previewProcess(scheme: "purchase", parameters: {{item: "Pen", amount: 1}})
U F F + + F F + + previewProcess(scheme: "purchase", parameters: $pen, onBehalfOf: "alice")
U F F + F F + + + processEvents(after: $cursor)
U F + + + + + + + schemes
U F + + + + + + + identities
U F F - F F + + + identities(group: "reviewers")
U F F + F F + + + auditLog

U F + + + + + + + startProcess(input: {{scheme: "purchase", parameters: $pen}})
U F F + + F F + + startProcess(input: {{scheme: "purchase", parameters: $pen, onBehalfOf: "alice"}})
U F F N F F F + + startProcess(input: {{scheme: "desk"}})
U F N N F + F F F executeCommand(input: {{{APPROVE}}})
U F N N F + F F + executeCommand(input: {{{APPROVE}, onBehalfOf: "mona"}})
U F N N F + F F + completeTask(input: {{{ANSWER}}})
U F N N F + F F F decide(input: [{{command: {{{APPROVE}}}}}, {{task: {{taskId: $task}}}}])
U F + + + + + + + createTask(input: {{assignee: "/users/bob", title: "Lunch?"}})
U F F + F F F + + createTask(input: {{assignee: "/groups/directors", title: "Lunch?"}})
U F N N + + F + + createTask(input: {{processId: $process, assignee: "/users/bob", title: "Why?"}})
U F N N F + F F + claimTask(taskId: $task)
U F N N F + F F + releaseTask(taskId: $claimed)
U F N N F + F F + reassignTask(input: {{taskId: $task, to: "dev"}})
U F N N + F F + + cancelProcess(input: {{processId: $process}})
U F N N + + F + + addComment(processId: $process, comment: "Soon, please")
U F F + F F F + + setSubstitute(input: {{identityId: "carol", substituteId: "dev"}})
U F F + F F F F + deployScheme(input: {{source: "{SCHEME}"}})
U F F + F F F + + saveIdentities(input: [{{id: "newcomer"}}])
U F F N F F F + + setParameters(input: {{processId: $process, parameters: {{amount: 2}}}})
U F F N F F F F + setState(input: {{processId: $process, state: "Rework"}})
U F F N F F F + + refreshInbox(processId: $process)
U F F N F F F F + retryProcess(processId: $failed)
U F F N F F F F + deleteProcess(processId: $process)
U F F + F F F F + migrateProcesses(input: {{scheme: "purchase", processIds: ["none"]}})

U F F + F + + + + inboxChanged(identityId: "mona", after: $cursor)
U F N N + + + + + processChanged(processId: $process)
U F N N + + + + + taskChanged(taskId: $task)
U F F + F F + + + processEvents(after: $cursor)
"""
ROWS = [
    (root, line[:17], line[18:])
    for root, block in zip(ROOTS, TABLE.strip().split("\n\n"), strict=True)
    for line in block.splitlines()
]

# Each of these is planted in the tenant, and may reach these callers alone, by whatever field.
ROLES = {"auditor", "service", "admin"}
SECRETS = {
    "secret-parameter": {"starter", "approver", *ROLES},
    "secret-data-for-mona": {"starter", "approver", *ROLES},
    "secret-data-for-dana": {"starter", *ROLES},
    "secret-attribute-of-alice": {"starter", *ROLES},
    "secret-attribute-of-mona": {"approver", *ROLES},
    "secret-source": ROLES,
    "secret-exception": {"admin"},
}
DESK = """
name: desk  # secret-source
parameters: { note: { type: string, default: "" } }
activities:
  Desk:
    task:
      task_type: approval
      title: Look
      assignee: /groups/reviewers
      restrict: starter
      data: { note: "{{ note }}" }
      options: [{ value: ok, label: OK }]
    transitions: [{ outcome: ok, to: Done }]
  Done: { final: true }
"""
FAILING = """
name: failing
starters: anyone
activities:
  Try: { job: { run: Fail, attempts: 1 }, transitions: [{ to: Done }] }
  Done: { final: true }
"""
plugin = Plugin()


@plugin.job("Fail")
async def fail(job):
    raise RuntimeError("secret-exception")


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


def name_of(call):
    return re.match(r"\w+", call)[0]


def everything_of(type_, unseen):
    """Selects all the fields of each type, where that type is first met."""
    type_ = get_named_type(type_)
    if not isinstance(type_, GraphQLObjectType):
        return ""
    if type_.name not in unseen:
        return "{ id profile { attributes } }" if type_.name == "Identity" else "{ __typename }"
    unseen.remove(type_.name)
    fields = (
        f"{name}{'(first: 3)' * ('first' in field.args)} {everything_of(field.type, unseen)}"
        for name, field in type_.fields.items()
    )
    return f"{{ __typename {' '.join(fields)} }}"


def document(root, call, scene):
    selection = (
        ""
        if call.endswith("}")
        else everything_of(root.fields[name_of(call)].type, {*SCHEMA.type_map})
    )
    call = re.sub(r"\$(\w+)", lambda found: getattr(scene, found[1]), call)
    return f"{root.name.lower()} {{ it: {call} {selection} }}"


def sign_of(data):
    found = data["it"]
    if isinstance(found, list) and found and "ok" in found[0]:
        return "+" if found[0]["ok"] else SIGNS[found[0]["error"]["code"]]
    is_empty = not found or (isinstance(found, dict) and found.get("totalCount") == 0)
    return "-" if is_empty else "+"


async def set_scene(box):
    """Alice has started all of it, and it waits for Mona. The other tenant has a Mona too."""
    cursor = str(await log.head(box.engine.node.database))
    host, alice, mona = [
        await box.session(*who) for who in (["erp", "service"], ["alice"], ["mona"])
    ]
    process = await box.start("alice", "purchase", item="secret-parameter", amount=1)
    failed = await box.start("alice", "failing")
    tasks = []
    for _ in range(2):
        note = {"note": "secret-data-for-mona"}
        desk = await host.processes.start("desk", note, on_behalf_of="alice")
        tasks += [t.id for t in (await mona.tasks.of_process(desk)).nodes if t.assignee == "mona"]
    await mona.tasks.claim(tasks[1])
    asked = {"process_id": process.id, "data": "secret-data-for-dana"}
    (others,) = await alice.tasks.create("/users/dana", "Agreed?", **asked)
    abroad = await box.session("alice", tenant="acme")
    await abroad.processes.start("purchase", {"item": "Pen", "amount": 1})
    await box.engine.settle()  # the failing job
    ids = {"process": process.id, "failed": failed.id, "task": tasks[0], "claimed": tasks[1]}
    ids |= {"others": others.id, "cursor": cursor}
    return SimpleNamespace(
        **{k: json.dumps(v) for k, v in ids.items()}, pen='{item: "Pen", amount: 1}'
    )


async def populate(sandbox):
    box = await sandbox(
        PURCHASE, FAILING, plugins=[plugin], limits=Limits(query_depth=40, query_nodes=10**8)
    )
    admin = await box.admin()
    await admin.schemes.deploy(DESK)
    people = [
        {"id": who, "attributes": {"pay": f"secret-attribute-of-{who}"}}
        for who in ("alice", "mona")
    ]
    await admin.directory.save([*people, {"id": "ida", "active": False}])
    abroad = await box.session("root", "admin", tenant="acme")
    await abroad.directory.save(
        [{"id": "alice", "manager": "mona"}, {"id": "dana", "groups": ["directors"]}]
    )
    await box.execute(
        "mona", await box.start("alice", "purchase", item="Desk", amount=1), "Approve"
    )
    return box


async def ask(server, caller, root, query):
    """The sign for the table, and all the text that came back."""
    client = server.client(*CALLERS[caller], tenant="acme" if caller == "outsider" else "default")
    try:
        if root is SCHEMA.subscription_type:
            async with client.sse(query) as events:
                data = await events.next()
        else:
            data = await client.query(query)
    except Refusal as refusal:
        return SIGNS.get(refusal.code, refusal.message), json.dumps([refusal.errors, refusal.data])
    return sign_of(data), json.dumps(data)


async def test_each_caller_gets_what_the_table_says_and_no_secret_of_another(sandbox):
    box = await populate(sandbox)
    database, scene = box.engine.node.database, await set_scene(box)
    wrong, told = [], dict.fromkeys(CALLERS, "")
    async with serving(box.engine) as server:
        for root, expected, call in ROWS:
            signs = []
            for caller in CALLERS:
                head = await log.head(database)
                sign, text = await ask(server, caller, root, document(root, call, scene))
                signs.append(sign)
                told[caller] += text
                await box.engine.settle()  # or its sweep would be laid to the next caller
                if await log.head(database) != head:
                    assert sign == "+", f"{call} refused {caller}, but changed something"
                    if "$" in call.replace("$pen", ""):
                        scene = await set_scene(box)
            if " ".join(signs) != expected:
                wrong.append(f"{' '.join(signs)} {call}")
    assert not wrong, "\n".join(wrong)
    assert {each: {who for who in told if each in told[who]} for each in SECRETS} == SECRETS

    met = set(re.findall(r'"__typename": "(\w+)"', "".join(told.values())))
    objects = {
        name for name, each in SCHEMA.type_map.items() if isinstance(each, GraphQLObjectType)
    }
    assert {name for name in objects - met if name[0] != "_"} == {root.name for root in ROOTS}


def test_every_operation_and_every_way_to_name_someone_else_has_a_row():
    for root in ROOTS:
        assert {name_of(call) for each, _, call in ROWS if each is root} == root.fields.keys()
    for type_ in SCHEMA.type_map.values():
        for name, field in type_.fields.items() if isinstance(type_, GraphQLObjectType) else ():
            for argument in field.args.keys() & {"identityId", "onBehalfOf"}:
                assert re.search(rf"\b{name}\(.*{argument}:", TABLE), f"{type_.name}.{name}"
