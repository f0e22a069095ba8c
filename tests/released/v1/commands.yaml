? ''
: {--version: null, --install-completion: null, --show-completion: null, --help: null}
run:
  -l: value
  --selector: value
  -t: value
  --target: value
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  -y: null
  --yes: null
  --diff: null
  --parallel: value
  --skip-blocked: null
  --skip-failed: null
  --recover-pending: null
  --reapply: null
  --adopt: null
  --allow-data-loss: null
  --approve: value
  --ignore-windows: null
  --shard: value
  --junit: value
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
plan:
  -l: value
  --selector: value
  -t: value
  --target: value
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --diff: null
  --exit-code: null
  --recover-pending: null
  --reapply: null
  --adopt: null
  --allow-data-loss: null
  --shard: value
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
validate:
  -l: value
  --selector: value
  -t: value
  --target: value
  --show-values: value
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
status:
  -l: value
  --selector: value
  -t: value
  --target: value
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --drift: null
  --exit-code: null
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
rollback:
  -l: value
  --selector: value
  -t: value
  --target: value
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --run: value
  --diff: null
  -y: null
  --yes: null
  --parallel: value
  --skip-blocked: null
  --recover-pending: null
  --allow-data-loss: null
  --junit: value
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
uninstall:
  -l: value
  --selector: value
  -t: value
  --target: value
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --orphans: null
  --adopt: null
  --ignore-windows: null
  -y: null
  --yes: null
  --parallel: value
  --skip-blocked: null
  --recover-pending: null
  --allow-data-loss: null
  --junit: value
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
history:
  -n: value
  --limit: value
  --diff: null
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --help: null
schedule:
  --next: value
  -l: value
  --selector: value
  -t: value
  --target: value
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --diff: null
  --junit: value
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
export: {--image: value, --shards: value, --name: value, --namespace: value, --cluster-role: value, -l: value,
  --selector: value, -t: value, --target: value, --approve: value, --help: null}
init: {--from-release: value, --context: value, -n: value, --namespace: value, --chart: value, --repo: value,
  --kubeconfig: value, --help: null}
doctor:
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  --log-level: [debug, info, warning, error]
  --log-format: [console, json]
  --log-file: value
  --help: null
schema: {--help: null}
completion: {--help: null}
demo:
  --scenario: [rollout, conflict, failure, waves]
  -o: [auto, plain, json, jsonl]
  --output: [auto, plain, json, jsonl]
  -y: null
  --yes: null
  --help: null
lab: {--help: null}
lab up: {--clusters: value, --dir: value, --help: null}
lab down: {--dir: value, --help: null}
