"""Transitions: their triggers, restrictions and conditions, and the order of choice."""

from typing import Any

from paraph.engine.scheme.expressions import escape
from paraph.engine.scheme.formats.drafts import Block, suggestion
from paraph.engine.scheme.formats.wfe.calls import Calls
from paraph.engine.scheme.formats.wfe.elements import Element
from paraph.engine.scheme.formats.wfe.subprocesses import nesting, subprocess_keys
from paraph.engine.scheme.formats.wfe.timers import read_timer
from paraph.engine.scheme.model import ANYONE, STARTER

CLASSIFIERS = {"Direct": "direct", "Reverse": "reverse", "NotSpecified": "not_specified"}
ALWAYS, CONDITIONAL, OTHERWISE = range(3)
RANKS = {"Always": ALWAYS, "Action": CONDITIONAL, "Expression": CONDITIONAL, "Otherwise": OTHERWISE}


class Transitions:
    """Converts each activity's transitions, and gathers the actors and commands that they use."""

    def __init__(self, process: Element, activities: list[str], calls: Calls) -> None:
        self.calls = calls
        self.declared_actors = process.by_name("Actors", "Actor")
        self.timers = process.by_name("Timers", "Timer")
        self.actors: dict[str, Block] = {}
        self.commands: set[str] = set()
        self.leaving: dict[str, list[Element]] = {name: [] for name in activities}
        for transition in process.all("Transitions", "Transition"):
            ends = [transition.need("From"), transition.need("To")]
            if unknown := [end for end in ends if end not in self.leaving]:
                for end in filter(None, unknown):
                    hint = suggestion(end, activities, process.problems)
                    transition.refuse(f"No activity is '{end}'.{hint}")
            else:
                self.leaving[ends[0]].append(transition)
        self.depths = nesting(self.leaving)

    def out_of(self, activity: str) -> list[Block]:
        """In the order that makes the first whose condition holds the right one."""
        elements = sorted(self.leaving[activity], key=_rank)
        loops = [
            element
            for element in elements
            if element.get("To") == activity and "command" in self._trigger(element)
        ]
        transitions = [self._convert(element, activity, bool(loops)) for element in elements]
        if activity in self.calls.voting_stages:
            self._refuse_false_votes(loops)
        forks: dict[tuple[str | None, ...], list[tuple[Element, Block]]] = {}
        for element, transition in zip(elements, transitions, strict=True):
            if "fork" in transition:
                trigger = transition.get("command"), transition.get("timer")
                forks.setdefault(trigger, []).append((element, transition))
        for rivals in forks.values():
            _spell_out_otherwise(rivals)
        return transitions

    def _refuse_false_votes(self, loops: list[Element]) -> None:
        """Any command that loops back is a vote, so an approver's mere remark would approve."""
        others = [loop for loop in loops if not self._is_for_approvers(loop)]
        for loop in others if len(loops) > 1 else []:
            loop.refuse(
                "This command would count as a vote, since it loops back to a stage of parallel "
                "approval. Allow it to the rule Approver if it is one."
            )

    def _is_for_approvers(self, transition: Element) -> bool:
        allowed = self._actors(transition, "Allow")
        return any(self.actors[name]["rule"] == "Approver" for name in allowed)

    def _convert(self, element: Element, activity: str, takes_votes: bool) -> Block:
        transition = Block(element.line, self._trigger(element))
        is_command = "command" in transition
        transition.put("allow", self._who(element, "Allow") or (ANYONE if is_command else None))
        transition.put("restrict", self._who(element, "Restrict"))
        tests = [
            self._condition(condition, activity, takes_votes and not is_command)
            for condition in element.all("Conditions", "Condition")
            if _condition_rank(condition) == CONDITIONAL
        ]
        if tests:
            joined = {_concatenation(element, "Conditions"): tests}
            line = element.all("Conditions", "Condition")[0].line
            transition.put("if", tests[0] if len(tests) == 1 else joined, line)
        target = transition["to"] = element.need("To")
        classifier = CLASSIFIERS[element.choice("Classifier", CLASSIFIERS, "NotSpecified")]
        transition.put("classifier", classifier, default="direct")
        transition.update(subprocess_keys(element, self.depths[activity], self.depths[target]))
        return transition

    def _trigger(self, transition: Element) -> dict[str, Any]:
        triggers = transition.all("Triggers", "Trigger")
        if len(triggers) != 1:
            transition.refuse(f"A transition needs one Trigger, and this has {len(triggers)}.")
            return {}
        trigger = triggers[0]
        match trigger.choice("Type", ("Auto", "Command", "Timer")):
            case "Command":
                self.commands.add(name := trigger.need("NameRef"))
                return {"command": name}
            case "Timer":
                if (name := trigger.need("NameRef")) in self.timers:
                    return read_timer(self.timers[name], self.calls.parameters)
                hint = suggestion(name, self.timers, trigger.problems)
                trigger.refuse(f"No timer has this name.{hint}")
        return {}

    def _actors(self, transition: Element, kind: str) -> list[str]:
        return [
            self._actor(restriction)
            for restriction in transition.all("Restrictions", "Restriction")
            if restriction.choice("Type", ("Allow", "Restrict")) == kind
        ]

    def _who(self, transition: Element, kind: str) -> Any:
        actors = self._actors(transition, kind)
        if len(actors) < 2:
            return actors[0] if actors else None
        return {"all": actors} if _concatenation(transition, kind) == "all" else actors

    def _actor(self, restriction: Element) -> str:
        name = restriction.need("NameRef")
        actor = Block(restriction.line, {"rule": name})
        if declared := self.declared_actors.get(name):
            actor = Block(declared.line, {"rule": declared.need("Rule")})
            actor.put("value", escape(declared.get("Value")))
        if actor["rule"] == "CheckRole" and "CheckRole" not in self.calls.own_code:
            actor["rule"] = "group"
        if name in (ANYONE, STARTER) or name.startswith("/"):  # These mean something else here.
            name = f"actor {name}"
        self.actors.setdefault(name, actor)
        return name

    def _condition(self, element: Element, activity: str, counts_votes: bool) -> str | Block:
        test: str | Block
        if element.choice("Type", RANKS) == "Expression":
            test = self.calls.parameters.expression(element, element.need("Expression"))
        else:
            test = self.calls.condition(element, activity, counts_votes=counts_votes)
        if element.flag("ConditionInversion"):
            test = f"!({test})" if isinstance(test, str) else Block(element.line, {"not": test})
        if element.get("ResultOnPreExecution"):
            test = Block(element.line, {"expression": test} if isinstance(test, str) else test)
            test["predict"] = element.flag("ResultOnPreExecution")
        return test


def _concatenation(transition: Element, subject: str) -> str:
    joining = transition.choice(f"{subject}ConcatenationType", ("And", "Or"), "And")
    return "all" if joining == "And" else "any"


def _condition_rank(condition: Element) -> int:
    return RANKS.get(condition.choice("Type", RANKS), ALWAYS)


def _rank(transition: Element) -> int:
    ranks = set(map(_condition_rank, transition.all("Conditions", "Condition")))
    if len(ranks) > 1:
        transition.refuse("Always and Otherwise cannot be joined with another condition.")
    return max(ranks, default=ALWAYS)


def _spell_out_otherwise(forks: list[tuple[Element, Block]]) -> None:
    """Every fork whose condition holds starts, so Otherwise has to deny the others' conditions."""
    *others, (element, last) = forks
    if _rank(element) != OTHERWISE or not others:
        return
    if _rank(others[-1][0]) == OTHERWISE:
        element.refuse("Only one fork of a trigger can be Otherwise.")
    if "command" in last and any(
        fork.get(key) != last.get(key) for _, fork in others for key in ("allow", "restrict")
    ):
        element.refuse(
            "An Otherwise fork needs the same restrictions as its command's other forks."
        )
    tests = [fork.get("if", "true") for _, fork in others]
    last["if"] = {"not": tests[0] if len(tests) == 1 else {"any": tests}}
