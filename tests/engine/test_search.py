"""Filters, search and counts on the inbox and the processes."""

import asyncio
import re
import sqlite3
from contextlib import closing

import pytest

from paraph.engine.clock import SECOND
from paraph.engine.errors import InvalidInput
from paraph.engine.filters import InboxFilter, ParameterFilter, ProcessFilter
from paraph.engine.records import Count, ProcessStatus
from paraph.engine.store import search
from tests.conftest import PURCHASE, RELEASE
from tests.engine.approvals import calls, command, lists, process_ids, purchase, review, scheme

TITLED = review(command(), title="{{ parameters.title }}")


async def start_all(box, parameters_by_id):
    alice = await calls(box, "alice")
    await asyncio.gather(
        *(alice.start("doc", given, id=name) for name, given in parameters_by_id.items())
    )


async def found(box, *parameters, search=None):
    """The ids that match. An inbox, a participant's list and an auditor's must agree on them."""
    mona, auditor = await lists(box, "mona"), await lists(box, "audra", "auditor")
    inbox = await mona.inbox(filter=InboxFilter(search=search, parameters=parameters))
    ids, wanted = sorted(process_ids(inbox)), ProcessFilter(search=search, parameters=parameters)
    assert await inbox.total_count() == len(ids)
    for page in await mona.processes(wanted), await auditor.processes(wanted):
        assert sorted(each.id for each in page.nodes) == ids
    return " ".join(ids)


async def test_search_finds_the_starts_of_words_in_any_script_and_letter_case(sandbox):
    box = await sandbox(TITLED)
    titles = {
        "de": "Große Straße für Müller",
        "ru": "Счёт на НОУТБУК",
        "el": "ΟΔΟΣ Αθηνάς",
        "tr": "İstanbul ofisi",
        "ja": "東京の出張申請",
        "hi": "यात्रा अनुरोध",
        "ar": "طلب شراء",
    }
    await start_all(box, {name: {"title": title} for name, title in titles.items()})
    for words, expected in {
        "STRASSE": "de",
        "mu\u0308ll  GROß": "de",
        "ноутбук": "ru",
        "οδος": "el",
        "istanbul OFISI": "tr",
        "出張": "ja",
        "張出": "",
        "अनुरोध": "hi",
        "شراء": "ar",
        "traße": "",
        "straße ноутбук": "",
        " ": "ar de el hi ja ru tr",
    }.items():
        assert await found(box, search=words) == expected, words


async def test_search_takes_wildcards_and_quotes_as_plain_text(sandbox):
    box = await sandbox(TITLED)
    titles = ["50% off", "500 off", 'O\'Brien "Ltd"', "a_b c:\\temp", "axb PO-1042", "x" * 300]
    await start_all(box, {str(n): {"title": title} for n, title in enumerate(titles)})
    for words, expected in {
        "%": "0",
        "50%": "0",
        "50": "0 1",
        "o'brien": "2",
        '"ltd"': "2",
        "a_b": "3",
        "\\": "3",
        "po-10": "4",
        "1042": "4",
        "x" * 200: "5",
        "x" * 301: "",
        "*": "",
        "' OR 1=1 --": "",
    }.items():
        assert await found(box, search=words) == expected, words


async def test_a_parameter_filter_compares_values_of_one_type(sandbox):
    box = await sandbox(TITLED)
    values = {
        "a": -2.5,
        "b": 0,
        "c": 9,
        "d": 1200.0,
        "e": 2**60 + 1,
        "f": "1200",
        "g": "2030-02-01",
        "h": True,
        "i": None,
        "j": "é" * 200,
    }
    await start_all(box, {name: {"value": value} for name, value in values.items()} | {"k": {}})
    for test, expected in [
        ({"eq": 1200}, "d"),
        ({"eq": "1200"}, "f"),
        ({"eq": -0.0}, "b"),
        ({"eq": 2**60}, ""),
        ({"eq": 2**60 + 1}, "e"),
        ({"eq": True}, "h"),
        ({"eq": 1}, ""),
        ({"eq": None}, "i"),
        ({"eq": "é" * 200}, "j"),
        ({"eq": "é" * 201}, ""),
        ({"in_": [9, "1200", None, 7]}, "c f i"),
        ({"in_": []}, ""),
        ({"gte": 9}, "c d e"),
        ({"lte": 0}, "a b"),
        ({"gte": -3, "lte": 10}, "a b c"),
        ({"gte": 10, "lte": 9}, ""),
        ({"gte": 2**60 + 2}, ""),
        ({"gte": "2030-01-01", "lte": "2030-12-31"}, "g"),
        ({"gte": 1, "in_": [0, 9]}, "c"),
    ]:
        assert await found(box, ParameterFilter("value", **test)) == expected, test


async def test_a_dotted_name_reaches_into_objects_and_lists_and_all_filters_must_hold(sandbox):
    box = await sandbox(TITLED)
    await start_all(
        box,
        {
            "a": {"title": "Chairs", "buyer": {"site": "Oslo"}, "lines": [{"sum": 5}, {"sum": 50}]},
            "b": {"title": "Desks", "buyer": {"site": "Oslo"}, "lines": [{"sum": 7}], "sum": 50},
            "c": {"title": "Desks", "buyer": {"site": "oslo"}, "tags": ["rush", "it"]},
        },
    )
    oslo = ParameterFilter("buyer.site", "Oslo")
    assert await found(box, oslo) == "a b"
    assert await found(box, oslo, ParameterFilter("lines.sum", gte=10)) == "a"
    assert await found(box, ParameterFilter("lines.sum", gte=1)) == "a b"
    assert await found(box, oslo, search="desk") == "b"
    assert await found(box, ParameterFilter("tags", "it")) == "c"
    assert await found(box, ParameterFilter("site", "Oslo")) == ""


async def test_edits_inputs_and_actions_keep_the_index_right(sandbox):
    renaming = {"actions": [{"set": {"title": "Chair"}}, {"unset": ["cost"]}]}
    source = scheme(
        {"One": [command(to="Two")], "Two": renaming | {"transitions": [command()]}},
        title="{{ parameters.title }}",
        commands={"Approve": {"inputs": {"code": "optional"}}},
    )
    box = await sandbox(source)
    await start_all(box, {"a": {"title": "Desk", "cost": 1}})

    async def matches():
        values = ("cost", 1), ("cost", 2), ("code", 7)
        by_word = [await found(box, search=word) for word in ("desk", "lamp", "chair")]
        return by_word + [await found(box, ParameterFilter(*value)) for value in values]

    assert await matches() == ["a", "", "", "a", "", ""]
    await (await box.admin()).processes.set_parameters("a", {"title": "Lamp", "cost": 2})
    assert await matches() == ["", "a", "", "", "a", ""]
    await (await calls(box, "mona")).execute("a", "Approve", {"code": 7})
    assert await matches() == ["", "", "a", "", "", "a"]


async def test_a_search_has_no_silent_cap_however_many_match(sandbox, monkeypatch):
    monkeypatch.setattr(search, "FEW", 8)  # so that terms count as common, and are not rare
    box = await sandbox(TITLED)
    await start_all(box, {f"{n}": {"title": "Desk", "site": n % 10} for n in range(250)})
    wanted = {"search": "desk", "parameters": [ParameterFilter("site", lte=8)]}
    mona, auditor = await lists(box, "mona"), await lists(box, "audra", "auditor")
    for listing, filter in (mona.inbox, InboxFilter), (auditor.processes, ProcessFilter):
        one = await listing(filter=filter(**wanted), first=200)
        two = await listing(filter=filter(**wanted), first=200, after=one.end_cursor)
        assert (len(one.nodes), len(two.nodes), await two.total_count()) == (200, 25, 225)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_search_on_a_business_field_is_led_by_the_index_of_values(sandbox, monkeypatch):
    box = await sandbox(TITLED)
    await start_all(box, {"a": {"order": 7}, "b": {"order": 8}})
    auditor, database = await lists(box, "audra", "auditor"), box.engine.node.database
    fetch, statements = database.fetch, []

    def noting(*arguments):
        statements.append(database.prepare(*arguments))
        return fetch(*arguments)

    monkeypatch.setattr(database, "fetch", noting)
    page = await auditor.processes(ProcessFilter(parameters=[ParameterFilter("order", 7)]))

    assert [each.id for each in page.nodes] == ["a"]
    sql, values = [each for each in statements if "paraph_terms" in each[0]][-1]
    with closing(sqlite3.connect(database.url.database)) as connection:
        plan = [row[3] for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}", values)]
    reads = " ".join(line for line in plan if "paraph_" in line)
    assert "SCAN" not in reads
    assert re.search(r"paraph_processes [^(]*\([^)]*(rowid|key)=\?", reads), plan
    assert re.search(r"paraph_terms [^(]*\(tenant=\? AND name=\? AND value", reads), plan


async def test_a_filter_that_cannot_be_answered_is_refused(sandbox):
    box = await sandbox(TITLED)
    for test, message in [
        ({}, "Give `eq`"),
        ({"eq": {"a": 1}}, "dotted name"),
        ({"in_": [[1]]}, "dotted name"),
        ({"eq": float("inf")}, "a number"),
        ({"gte": 1, "lte": "9"}, "one type"),
        ({"eq": "a\0"}, "U.0000"),
    ]:
        with pytest.raises(InvalidInput, match=f"filter.parameters.0.*{message}"):
            await found(box, ParameterFilter("value", **test))
    with pytest.raises(InvalidInput, match="at most 16"):
        await found(box, search=" ".join(map(str, range(17))))


async def test_an_inbox_is_filtered_and_counted_by_scheme_state_task_type_and_due_time(sandbox):
    task = {"task_type": "review", "title": "Read the lease", "assignee": "/users/mona"}
    source = scheme({"Reading": {"task": task, "due": "1h", "transitions": [{"to": "Done"}]}})
    box = await sandbox(PURCHASE, source)
    bought = [(await purchase(box)).id for _ in range(2)][::-1]
    lease, mona = [(await box.start("alice", "doc")).id], await lists(box, "mona")
    now = box.clock.now()
    for wanted, expected in [
        (InboxFilter(scheme="purchase"), bought),
        (InboxFilter(state="Reading"), lease),
        (InboxFilter(task_type="review"), lease),
        (InboxFilter(due_before=now + 3600 * SECOND), lease),
        (InboxFilter(due_before=now), []),
        (InboxFilter(search="lease"), lease),
        (InboxFilter(scheme="purchase", state="Reading"), []),
    ]:
        page = await mona.inbox(filter=wanted)
        assert (process_ids(page), await page.total_count()) == (expected, len(expected)), wanted
    counts = [Count("doc", "Reading", 1), Count("purchase", "ManagerReview", 2)]
    assert await mona.inbox_counts() == counts


async def test_processes_are_filtered_and_counted_among_those_that_the_caller_sees(sandbox):
    box = await sandbox(PURCHASE, RELEASE)
    early = await box.execute("mona", await purchase(box, 5), "Approve")
    noon = box.clock.now()
    late = await box.execute("mona", await purchase(box, 5, who="bob"), "Reject")
    stuck, release = await purchase(box, who="dev"), await box.start("alice", "release", tag="v1")
    auditor, alice = await lists(box, "audra", "auditor"), await lists(box, "alice")
    for wanted, expected in [
        (ProcessFilter(), [release, stuck, late, early]),
        (ProcessFilter(scheme="release"), [release]),
        (ProcessFilter(state="Rejected"), [late]),
        (ProcessFilter(status=ProcessStatus.FINALIZED), [late, early]),
        (ProcessFilter(started_by="alice"), [release, early]),
        (ProcessFilter(finished_after=noon), [late]),
        (ProcessFilter(finished_before=noon), [early]),
        (ProcessFilter(unassigned=True), [stuck]),
        (ProcessFilter(unassigned=False, status=ProcessStatus.IDLED), [release]),
    ]:
        hers = [each for each in expected if each.started_by == "alice"]
        for theirs, seen in (auditor, expected), (alice, hers):
            page = await theirs.processes(wanted)
            assert (page.nodes, await page.total_count()) == (seen, len(seen)), wanted
            counts = [Count(each.scheme_name, each.state, 1) for each in seen]
            assert await theirs.process_counts(wanted) == sorted(
                counts, key=lambda each: (each.scheme, each.state)
            )
