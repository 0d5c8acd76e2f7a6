# Which of an agent's tool calls need a person. The policy can change without touching the agent.
name: tool-call
title: "{{ tool }}: {{ reason }}"
starters: /agents/assistant

parameters:
  tool: { type: string }
  arguments: { type: object }
  reason: { type: string }

actors:
  Supervisor: { rule: manager }

activities:
  Triage:
    state: null
    transitions:
      - { if: tool == "look_up_order", to: Allowed }
      - { to: Review }

  Review:
    due: 1h
    task: { assignee: Supervisor, timeout_edge: Lapsed }
    transitions:
      - { outcome: approve, to: Allowed }
      - { outcome: reject, to: Refused, classifier: reverse }

  Allowed: { final: true }
  Refused: { final: true }
  Lapsed: { final: true }
