"""The tabs that GraphiQL opens with, and who runs each in the demo."""

from typing import NamedTuple


class Example(NamedTuple):
    sample_identity: str
    query: str


INBOX = Example(
    "mona",
    """\
query MyTasks {
  viewer { identity { name } roles }
  inbox {
    totalCount
    nodes {
      title
      process { id state }
      availableCommands { name }
      task { id options { value } }
    }
  }
}
""",
)

WATCH = Example(
    "mona",
    """\
# Leave this running, and start a process from a second window.
subscription WatchInbox {
  inboxChanged {
    kind
    totalCount
    item { title availableCommands { name } }
  }
}
""",
)

SCHEMES = Example(
    "alice",
    """\
query Schemes {
  schemes { name version canStart parameterSchema }
}
""",
)


def _approval(name: str, identity: str) -> Example:
    return Example(
        identity,
        f"""\
mutation {name} {{
  executeCommand(input: {{ processId: "PO-1", command: "Approve", comment: "Fine by me" }}) {{
    process {{ status state currentApprovers {{ name }} }}
  }}
}}
""",
    )


START = Example(
    "alice",
    """\
mutation StartPurchase {
  startProcess(
    input: { scheme: "purchase", id: "PO-1", parameters: { item: "Laptop", amount: 1800 } }
  ) {
    process { title state currentApprovers { name } }
  }
}
""",
)

TIMELINE = Example(
    "alice",
    """\
query Timeline {
  approvalHistory(processId: "PO-1") {
    nodes { initialState pending allowedTo { name } identity { name } triggerName comment }
  }
}
""",
)

ANYWHERE = [INBOX, WATCH, SCHEMES]
IN_THE_DEMO = [
    INBOX,
    WATCH,
    START,
    _approval("ManagerApproves", "mona"),
    _approval("DirectorApproves", "dana"),
    TIMELINE,
]
