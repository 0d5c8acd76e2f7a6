name: leave
title: "Leave for {{ user(process.started_by).name }} from {{ first_day }}"
starters: anyone

parameters:
  first_day: { type: string, format: date }
  days: { type: integer, minimum: 1 }

actors:
  Manager: { rule: manager }

commands:
  Reject: { comment: required }

activities:
  Manager:
    transitions:
      - { command: Approve, allow: Manager, if: days > 5, to: HR }
      - { command: Approve, allow: Manager, to: Approved }
      - { command: Reject, allow: Manager, to: Rejected, classifier: reverse }
  HR:
    transitions:
      - { command: Approve, allow: /groups/hr, restrict: starter, to: Approved }
      - { command: Reject, allow: /groups/hr, restrict: starter, to: Rejected, classifier: reverse }
  Approved: { final: true }
  Rejected: { final: true }
