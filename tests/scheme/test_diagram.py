from paraph.engine.scheme.diagram import mermaid
from tests.scheme.samples import load


def test_a_diagram_shows_every_way_between_activities():
    scheme = load("""
        on_change: [{ to: Both }]
        activities:
          Both:
            parallel: [Ask]
            on_error: Done
            transitions:
              - { command: Stop, allow: starter, if: not late, to: Done, classifier: reverse }
          Ask:
            task: { assignee: /groups/legal, options: [ok], timeout_edge: Done }
            transitions: [{ outcome: ok, join: true }]
          Done: { final: true }
    """).scheme
    assert [line.strip() for line in mermaid(scheme).splitlines()] == [
        "flowchart TD",
        'start((" "))',
        'a0[["Both"]]',
        'a1["Ask<br>approval by /groups/legal"]',
        'a2(["Done"])',
        "start --> a0",
        "a0 ==> a1",
        'a0 -.->|"Stop by starter if not late"| a2',
        'a0 -.->|"error"| a2',
        'a1 -->|"ok"| a1_end((("join")))',
        'a1 -.->|"expired"| a2',
        'edit>"edit"] -.-> a0',
    ]


def test_names_stay_text():
    scheme = load(r"""activities: { "\"]\n<b>`é`%%_x_;": { final: true } }""").scheme
    assert 'a0(["#34;#93; #60;b#62;#96;é#96;#37;#37;#95;x#95;#59;"])' in mermaid(scheme)
