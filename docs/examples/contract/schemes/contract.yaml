# Legal and finance review at the same time. One rejection ends both reviews, and so does the deadline.
name: contract
title: "Contract with {{ supplier }}"
starters: anyone

parameters:
  supplier: { type: string }
  sign_by: { type: string, format: date-time }

activities:
  Review:
    parallel: [Legal, Finance]
    transitions:
      - { to: Signed }

  Legal:
    due: "{{ sign_by }}"
    task: { assignee: /groups/legal, restrict: starter, timeout_edge: Lapsed }
    transitions:
      - { outcome: approve, join: true }
      - { outcome: reject, to: Rejected, classifier: reverse }

  Finance:
    due: "{{ sign_by }}"
    task: { assignee: /groups/finance, restrict: starter, timeout_edge: Lapsed }
    transitions:
      - { outcome: approve, join: true }
      - { outcome: reject, to: Rejected, classifier: reverse }

  Signed: { final: true }
  Rejected: { final: true }
  Lapsed: { final: true }
