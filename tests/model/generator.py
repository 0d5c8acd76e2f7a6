"""Random schemes that use every part of the process model."""

from random import Random

PEOPLE = ["ann", "ben", "cai", "dee", "eve"]
GROUPS = ["red", "blue"]
ACTORS = [*(f"/users/{who}" for who in PEOPLE), *(f"/groups/{name}" for name in GROUPS * 3)]
ACTORS += ["starter", "Manager"]
CONDITIONS = ["amount > 50", "amount <= 50", "amount % 2 == 0"]
CHAINS = [
    {"over": "managers(process.started_by)", "until": "item.attributes.limit >= amount"},
    {"over": "managers(process.started_by)"},
    {"over": "signers.map(id, user(id))"},
]


def random_scheme(seed):
    return Generator(seed).scheme()


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice
        self.activities = {}

    def maybe(self, chance, **keys):
        return keys if self.random.random() < chance else {}

    def scheme(self):
        self.line("S", self.random.randint(2, 4), {"to": "Done"}, ["Rejected"], depth=0)
        self.activities["Done"] = {"final": True}
        reopen = {"command": "Reopen", "allow": "starter", "to": "S0"}
        self.activities["Rejected"] = {"final": True, **self.maybe(0.5, transitions=[reopen])}
        return {
            "name": "random",
            "title": "{{ note }} {{ amount }}",
            "starters": "anyone",
            "parameters": {
                "amount": {"type": "integer"},
                "signers": {"type": "array"},
                "note": {"type": "string", "default": "", "cosmetic": True},
            },
            "actors": {"Manager": {"rule": "manager"}},
            "commands": {"Amend": {"inputs": {"amount": "required"}}},
            **self.maybe(0.6, on_change=[{"if": "amount > previous.amount", "to": "S0"}]),
            "activities": self.activities,
        }

    def line(self, prefix, length, end, ways_out, depth):
        """Stages in a row. A refusal goes back to one of them, or out to an outer line."""
        names = [f"{prefix}{number}" for number in range(length)]
        kinds = [self.commands, self.task] * 3 + [self.chain, self.chain, self.routing, self.job]
        kinds += [self.parallel, self.parallel, self.fork, self.fork] if depth < 2 else []
        for number, name in enumerate(names):
            onward = {"to": names[number + 1]} if names[number + 1 :] else end
            back = [*ways_out, *names[: number + 1]]
            activity = self.activities[name] = {}
            activity |= self.pick(kinds)(name, onward, back, depth)
            if activity.get("state", name):
                activity |= self.maybe(0.3, priority=self.random.randint(1, 5))
                activity |= self.maybe(0.15, remind_every="1d")
                activity |= self.maybe(0.3, auto_update=True)
                activity["transitions"] += self.timer(onward, back)
        return names[0]

    def back(self, targets):
        return {"to": self.pick(targets), "classifier": "reverse"}

    def timer(self, onward, back):
        if self.random.random() > 0.25:
            return []
        restart = self.pick(["on_entry", "every_step", "never"])
        timer = {"after": self.pick(["1d", "2d"]), "timer": "Late", "restart": restart}
        return [timer | self.maybe(0.3, **self.condition()) | self.pick([onward, self.back(back)])]

    def condition(self):
        return {"if": self.pick(CONDITIONS)}

    def who(self):
        several = self.random.sample(sorted(set(ACTORS)), 2)
        return self.pick([self.pick(ACTORS)] * 4 + [several] * 2 + [{"all": several}])

    def restrict(self):
        return self.maybe(0.35, restrict=self.pick(["starter", self.who()]))

    def commands(self, name, onward, back, depth):
        def command(command, way):
            return {"command": command, "allow": self.who(), **self.restrict(), **way}

        ways = [command("Approve", onward | self.maybe(0.3, **self.condition()))]
        others = [("Approve", onward), ("Return", self.back(back)), ("Amend", {"to": name})]
        ways += [command(*each) for each in others if self.random.random() < 0.6]
        return {"transitions": ways, **self.maybe(0.3, due="2d")}

    def task(self, name, onward, back, depth):
        policy = self.pick(["any", "any", "all", "quorum"])
        task = {"assignee": self.who(), **self.restrict(), "group_completion": policy}
        task |= {"group_quorum": 2} if policy == "quorum" else {}
        task |= self.maybe(0.3, response_condition="response.action == 'approve'")
        return self.asking(task, onward, back)

    def chain(self, name, onward, back, depth):
        for_each = self.pick(CHAINS) | {"order": self.pick(["sequential", "parallel"])}
        task = {"for_each": for_each, "assignee": "/users/{{ item.id }}", **self.restrict()}
        # An empty list that led back to itself would go round for ever.
        return self.asking(task, onward, ["Rejected"])

    def asking(self, task, onward, back):
        task |= self.maybe(0.35, due_in_seconds=100_000, **self.maybe(0.6, timeout_edge=back[-1]))
        ways = [{"outcome": "approve", **onward}]
        if "for_each" not in task:
            ways.append({"outcome": "reject", **self.back(back)})
        if task.get("group_completion") != "any" or "response_condition" in task:
            ways.append({"outcome": "unsatisfied", **self.back(back)})
        return {"task": task, "transitions": ways}

    def routing(self, name, onward, back, depth):
        actions = self.maybe(0.5, actions=[{"set": {"amount": "{{ amount + 1 }}"}}])
        ways = [{"if": "amount > 95", **self.back(back[:1])}, onward]
        return {"state": None, **actions, "transitions": ways}

    def job(self, name, onward, back, depth):
        job = {"run": "Book", "argument": "{{ amount }}", "attempts": self.pick([1, 2])}
        return {"job": job, "transitions": [onward], **self.maybe(0.4, on_error="Rejected")}

    def branches(self, name, end, back, depth):
        return [
            self.line(f"{name}{letter}", self.pick([1, 1, 2]), end, back, depth + 1)
            for letter in "ab"
        ]

    def parallel(self, name, onward, back, depth):
        firsts = self.branches(name, {"join": True}, back, depth)
        stop = {"command": "Return", "allow": self.who(), **self.back(back)}
        return {"parallel": firsts, "transitions": self.pick([[onward], [onward, stop]])}

    def fork(self, name, onward, back, depth):
        end = {"join": True, **self.maybe(0.5, merge={"only": ["amount"]})}
        ways = [
            {"fork": self.maybe(0.2, detached=True) or True, "to": first}
            | self.pick([{}, {}, self.condition(), {"command": "Consult", "allow": self.who()}])
            for first in self.branches(name, end, back, depth)
        ]
        joined = {"if": f"process.open_branches == 0 && process.previous_activity != '{name}'"}
        ways.append({"command": "Approve", "allow": self.who(), **onward})
        if self.random.random() < 0.5:
            ways.append(joined | onward)
        return {"transitions": ways}
