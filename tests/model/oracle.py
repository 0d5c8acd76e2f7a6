"""Who should have what in their inbox, from a generated scheme's plain data and a plain directory.

It takes from the engine only where each branch waits, and which seats a round has.
"""

from dataclasses import dataclass, field


@dataclass
class Person:
    manager: str | None
    groups: list
    limit: int
    active: bool = True
    substitution: tuple = field(default=(None, 0, 0))  # who, from, until


class Oracle:
    def __init__(self, scheme, people, step):
        self.activities = scheme["activities"]
        self.people = people
        self.step = step
        self.starter = step.process.started_by

    def inbox(self):
        """`(identity, commands)` for the process's item, and `(identity, task id)` for tasks."""
        if self.step.process.status in ("failed", "cancelled"):
            return set()
        commands, tasks = {}, set()
        for branch, wait in self.step.state.waits():
            activity = self.activities[branch.activity]
            for who, names in self.commands(activity).items():
                commands[who] = commands.get(who, frozenset()) | names
            for round in wait.open_rounds:
                tasks |= self.tasks(activity["task"], round)
            self.check_chain(activity.get("task", {}), branch, wait)
        for question in self.step.state.questions:
            tasks |= self.question(question)
        return {*commands.items(), *tasks}

    def named(self, who):
        if isinstance(who, dict):
            return set.intersection(*map(self.named, who["all"]))
        if isinstance(who, list):
            return set.union(*map(self.named, who))
        if who is None:
            return set()
        if who in ("starter", "Manager"):
            return {self.starter if who == "starter" else self.people[self.starter].manager} - {
                None
            }
        _, kind, name = who.split("/")
        members = {each for each, person in self.people.items() if name in person.groups}
        return {name} if kind == "users" else members

    def fit(self, ids, restrict):
        return {who for who in ids if self.people[who].active} - self.named(restrict)

    def stand_ins(self, ids, restrict, barred):
        periods = (self.people[who].substitution for who in ids)
        current = {other for other, start, end in periods if start <= self.step.now < end}
        return self.fit(current - barred, restrict)

    def commands(self, activity):
        offered, direct = {}, set()
        for way in activity.get("transitions", []):
            if "command" in way:
                people = self.fit(self.named(way["allow"]), way.get("restrict"))
                people |= self.stand_ins(people, way.get("restrict"), {self.starter})
                for who in people:
                    offered.setdefault(who, set()).add(way["command"])
                direct |= set() if "classifier" in way else people
        return {who: offered[who] for who in direct}

    def tasks(self, task, round):
        assignee = f"/users/{round.item['id']}" if "for_each" in task else task["assignee"]
        restrict = task.get("restrict")
        members = set() if round.unlisted else self.fit(self.named(assignee), restrict)
        for seat in round.pending:
            handed_on = self.fit({seat.assignee} - {self.starter}, restrict)
            assert seat.assignee in (members if seat.assignee == seat.member else handed_on)
        taken = round.pending + round.answered
        seated = {who for seat in taken for who in (seat.member, seat.assignee, seat.completed_by)}
        assert members <= seated, "a member has no seat"
        voters = [seat.completed_by for seat in round.answered]
        assert len(voters) == len(set(voters)), "someone has voted twice"
        return self.holders(round, restrict, self.starter)

    def question(self, round):
        return self.holders(round, None, round.ask.created_by)

    def holders(self, round, restrict, asker):
        voters = {who for seat in round.answered for who in (seat.assignee, seat.completed_by)}
        return {
            (who, self.step.task_id(seat))
            for seat in round.pending
            if seat.assignee not in voters and round.ask.claimed_by in (None, seat.assignee)
            for who in {seat.assignee} | self.stand_ins([seat.assignee], restrict, voters | {asker})
        }

    def check_chain(self, task, branch, wait):
        """A chain asks those of the starter's present managers who have not yet approved."""
        for_each = task.get("for_each", {})
        if not (wait.open_rounds and for_each.get("over", "").startswith("managers")):
            return
        approved = {round.item["id"] for round in wait.rounds if round.output}
        owed, who = [], self.starter
        while who := self.people[who].manager:
            owed += [] if who in approved else [who]
        asked = {round.item["id"] for round in wait.open_rounds if not round.unlisted}
        assert asked == set(owed if for_each["order"] == "parallel" else owed[:1]), branch.activity
