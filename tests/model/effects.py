"""What a call really did to a process, so that a random run shows that it met every feature."""

DECIDING = "decide", "command", "vote"


class Call:
    def __init__(self, action, before, after):
        self.action, self.before, self.after = action, before, after
        old, new = ({wait.id: wait for _, wait in step.state.waits()} for step in (before, after))
        self.ended = [old[id] for id in old.keys() - new.keys()]
        self.kept = [(old[id], new[id]) for id in old.keys() & new.keys()]
        self.decides = action in DECIDING
        self.ends_task = any(wait.rounds for wait in self.ended)
        self.moves = before.process.activity != after.process.activity
        self.changes_inbox = before.state.items != after.state.items

    def adds(self, count):
        return any(count(new) > count(old) for old, new in self.kept)

    def passes(self, moments):
        return self.action == "wait" and any(at and at <= self.after.now for at in moments)

    def new(self, parts):
        return parts(self.after.state) - parts(self.before.state)


def open_votes(wait):
    return sum(len(round.answered) for round in wait.open_rounds)


def stand_ins(state):
    pairs = set().union(*state.decisions.values())
    return {(who, whom) for who, whom in pairs if who not in (whom, "admin")}


EFFECTS = {
    "a command ended a wait": lambda c: c.decides and c.ended and not c.ends_task,
    "a vote ended a wait": lambda c: c.decides and c.ends_task,
    "a vote left its round open": lambda c: c.adds(open_votes),
    "a task expired": lambda c: c.passes(wait.due_at for wait in c.ended if wait.rounds),
    "a timer rang": lambda c: c.passes(at for wait in c.ended for at in wait.timers.values()),
    "a substitute was offered work": lambda c: any(i.on_behalf_of for i in c.after.state.items),
    "a substitute decided": lambda c: c.new(stand_ins),
    "the directory changed an inbox": lambda c: c.action == "directory" and c.changes_inbox,
    "a seat changed hands": lambda c: c.action == "reassign" and c.changes_inbox,
    "a branch started": lambda c: c.new(lambda state: {each.number for each in state.branches}),
    "a branch joined": lambda c: c.adds(lambda wait: len(wait.joined)),
    "a chain asked its next link": lambda c: c.decides and c.adds(lambda wait: len(wait.rounds)),
    "an edit renewed a task": lambda c: c.action == "edit" and c.ends_task,
    "an edit renewed branches": lambda c: c.action == "edit" and len(c.ended) > 1,
    "an edit sent a process back": lambda c: c.action == "edit" and c.moves,
    "a state was set": lambda c: c.action == "set_state" and c.moves,
    "a process changed version": lambda c: c.before.deployment is not c.after.deployment,
}


def effects_of(action, before, after):
    call = Call(action, before, after)
    return {name for name, happened in EFFECTS.items() if happened(call)}
