"""An agent that asks before each tool call. Set PARAPH_TOKEN to `paraph token assistant`."""

import json
import os
import sys

import httpx

URL = os.environ.get("PARAPH_URL", "http://127.0.0.1:8000/graphql")
ASK = """mutation ($call: JSON!) {
  startProcess(input: {scheme: "tool-call", parameters: $call}) { process { id } }
}"""
FOLLOW = "subscription ($id: ID!) { processChanged(processId: $id) { state status } }"

# These stand for your tools, and for the calls that your model would choose.
TOOLS = {
    "look_up_order": lambda order: f"Order {order} was charged twice.",
    "refund": lambda order, amount: f"Refunded {amount} EUR on order {order}.",
}
CALLS = [
    {"tool": "look_up_order", "arguments": {"order": 1042}, "reason": "The customer complains"},
    {"tool": "refund", "arguments": {"order": 1042, "amount": 80}, "reason": "Charged twice"},
]


def data(text):
    answer = json.loads(text)
    if answer.get("errors"):
        sys.exit(answer["errors"][0]["message"])
    return answer["data"]


def verdict(client, call):
    """Starts a process for the call, and waits for the state that it ends in."""
    asked = client.post(URL, json={"query": ASK, "variables": {"call": call}})
    follow = {"query": FOLLOW, "variables": data(asked.text)["startProcess"]["process"]}
    sse = {"Accept": "text/event-stream"}
    with client.stream("POST", URL, json=follow, headers=sse, timeout=None) as stream:
        for line in stream.iter_lines():
            if line.startswith("data: "):
                process = data(line.removeprefix("data: "))["processChanged"]
                if process["status"] != "IDLED":
                    return process["state"]
    sys.exit("The connection ended before there was an answer.")


with httpx.Client(headers={"Authorization": f"Bearer {os.environ['PARAPH_TOKEN']}"}) as client:
    for call in CALLS:
        state = verdict(client, call)
        if state != "Allowed":
            sys.exit(f"{state}: {call['tool']}")
        print(TOOLS[call["tool"]](**call["arguments"]))
