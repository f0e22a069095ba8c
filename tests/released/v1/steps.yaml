inventories:
- {name: inventories/shop.json, command: validate shop.yaml --show-values east/shop-blue -o json, exit: 0}
- {name: inventories/tenants.json, command: validate tenants.yaml --show-values west/tenant-a -o json,
  exit: 0}
- {name: inventories/every-key.json, command: validate every-key.yaml --show-values by-context/red -o
    json, exit: 0}
- {name: inventories/registry.json, command: validate registry.yaml --show-values east/blue -o json, exit: 0}
- {name: inventories/every-target.json, command: validate every-key.yaml -o json, exit: 0}
journal:
- {name: journal/list.json, command: history -o json, exit: 0}
- {name: journal/list.jsonl, command: history -o jsonl, exit: 0}
- {name: journal/shop-first.jsonl, command: history shop-first -o jsonl, exit: 0}
- {name: journal/tenants-second.jsonl, command: history tenants-second -o jsonl, exit: 0}
- {name: journal/broken.jsonl, command: history broken -o jsonl, exit: 0}
- {name: journal/broken.json, command: history broken -o json, exit: 0}
offline:
- {name: offline/validate.json, command: validate shop.yaml -o json, exit: 0}
- {name: offline/schedule-next.json, command: schedule nightly.yaml --next 2 -o json, exit: 0}
- {name: bad-input/history.json, command: history no-such-run -o json, exit: 2}
- {name: bad-input/run.json, command: run mistaken.yaml -o json, exit: 2}
- {name: bad-input/plan.json, command: plan mistaken.yaml -o json, exit: 2}
- {name: bad-input/validate.json, command: validate mistaken.yaml -o json, exit: 2}
- {name: bad-input/status.json, command: status mistaken.yaml -o json, exit: 2}
- {name: bad-input/rollback.json, command: rollback mistaken.yaml --yes -o json, exit: 2}
- {name: bad-input/uninstall.json, command: uninstall mistaken.yaml --yes -o json, exit: 2}
- {name: bad-input/schedule.json, command: schedule mistaken.yaml -o json, exit: 2}
- {name: bad-input/doctor.json, command: doctor mistaken.yaml -o json, exit: 2}
- {name: offline/validate.jsonl, command: validate shop.yaml -o jsonl, exit: 0}
- {name: offline/schedule-next.jsonl, command: schedule nightly.yaml --next 2 -o jsonl, exit: 0}
- {name: bad-input/history.jsonl, command: history no-such-run -o jsonl, exit: 2, silent: true}
- {name: bad-input/run.jsonl, command: run mistaken.yaml -o jsonl, exit: 2}
- {name: bad-input/plan.jsonl, command: plan mistaken.yaml -o jsonl, exit: 2}
- {name: bad-input/validate.jsonl, command: validate mistaken.yaml -o jsonl, exit: 2}
- {name: bad-input/status.jsonl, command: status mistaken.yaml -o jsonl, exit: 2}
- {name: bad-input/rollback.jsonl, command: rollback mistaken.yaml --yes -o jsonl, exit: 2}
- {name: bad-input/uninstall.jsonl, command: uninstall mistaken.yaml --yes -o jsonl, exit: 2}
- {name: bad-input/schedule.jsonl, command: schedule mistaken.yaml -o jsonl, exit: 2}
- {name: bad-input/doctor.jsonl, command: doctor mistaken.yaml -o jsonl, exit: 2}
tour-json:
- name: tour/doctor.json
  command: doctor tour.yaml -o json
  env: {CONTEXT: east}
  exit: 0
- name: tour/plan-conflict.json
  command: plan conflict.yaml -o json
  env: {CONTEXT: east}
  exit: 3
- name: tour/run-failed.json
  command: run tour.yaml -o json
  env: {CONTEXT: east, IMAGE: Not An Image}
  exit: 1
- name: tour/run-deferred.json
  command: run tour.yaml -o json
  env: {CONTEXT: east, GREETING: first}
  exit: 5
- name: tour/plan.json
  command: plan tour.yaml --diff --exit-code -o json
  env: {CONTEXT: east}
  exit: 4
- name: tour/run.json
  command: run tour.yaml --approve last -o json
  env: {CONTEXT: east}
  exit: 0
- name: tour/status.json
  command: status tour.yaml --drift -o json
  env: {CONTEXT: east}
  exit: 0
- name: tour/rollback.json
  command: rollback tour.yaml --yes -o json
  env: {CONTEXT: east}
  exit: 0
- name: tour/uninstall.json
  command: uninstall tour.yaml --yes -o json
  env: {CONTEXT: east}
  exit: 0
tour-jsonl:
- name: tour/doctor.jsonl
  command: doctor tour.yaml -o jsonl
  env: {CONTEXT: west}
  exit: 0
- name: tour/plan-conflict.jsonl
  command: plan conflict.yaml -o jsonl
  env: {CONTEXT: west}
  exit: 3
- name: tour/run-failed.jsonl
  command: run tour.yaml -o jsonl
  env: {CONTEXT: west, IMAGE: Not An Image}
  exit: 1
- name: tour/run-deferred.jsonl
  command: run tour.yaml -o jsonl
  env: {CONTEXT: west, GREETING: first}
  exit: 5
- name: tour/plan.jsonl
  command: plan tour.yaml --diff --exit-code -o jsonl
  env: {CONTEXT: west}
  exit: 4
- name: tour/run.jsonl
  command: run tour.yaml --approve last -o jsonl
  env: {CONTEXT: west}
  exit: 0
- name: tour/status.jsonl
  command: status tour.yaml --drift -o jsonl
  env: {CONTEXT: west}
  exit: 0
- name: tour/rollback.jsonl
  command: rollback tour.yaml --yes -o jsonl
  env: {CONTEXT: west}
  exit: 0
- name: tour/uninstall.jsonl
  command: uninstall tour.yaml --yes -o jsonl
  env: {CONTEXT: west}
  exit: 0
