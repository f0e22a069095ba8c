- manager: Helm
  operation: Update
  object:
    apiVersion: v1
    kind: Secret
    metadata:
      name: sh.helm.release.v1.web.v1
      namespace: shop-blue
      labels: {fleetdeploy.io/inputs: v1-b8a4de371695be9266c17f099cd08f75, fleetdeploy.io/installed: '1',
        fleetdeploy.io/inventory: web, fleetdeploy.io/revision: '1', fleetdeploy.io/run: shop-first, modifiedAt: '1798204448',
        name: web, owner: helm, status: superseded, version: '1'}
    type: helm.sh/release.v1
  uid: feb4d826-4457-4013-8f44-1aa9c2ffab0c
  release:
    name: web
    info: {first_deployed: '2026-12-25T13:14:08.545212652Z', last_deployed: '2026-12-25T13:14:08.545212652Z',
      description: Install complete, status: superseded}
    chart: &id001
      metadata: {name: web, version: 1.0.0, apiVersion: v2}
      lock: null
      templates:
      - {name: templates/web.yaml, data: YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge2dyZWV0aW5nOiB7eyAuVmFsdWVzLmdyZWV0aW5nIHwgcXVvdGUgfX0sIHJlbmRlcmVyOiBub25lfQp7ey0gd2l0aCAuVmFsdWVzLmJpbmRpbmcgfX0KLS0tCmFwaVZlcnNpb246IHJiYWMuYXV0aG9yaXphdGlvbi5rOHMuaW8vdjEKa2luZDogQ2x1c3RlclJvbGUKbWV0YWRhdGE6IHtuYW1lOiB7eyAuIH19fQpydWxlczogW3thcGlHcm91cHM6IFsiIl0sIHJlc291cmNlczogW25vZGVzXSwgdmVyYnM6IFtnZXRdfV0KLS0tCmFwaVZlcnNpb246IHJiYWMuYXV0aG9yaXphdGlvbi5rOHMuaW8vdjEKa2luZDogQ2x1c3RlclJvbGVCaW5kaW5nCm1ldGFkYXRhOiB7bmFtZToge3sgLiB9fX0Kcm9sZVJlZjoge2FwaUdyb3VwOiByYmFjLmF1dGhvcml6YXRpb24uazhzLmlvLCBraW5kOiBDbHVzdGVyUm9sZSwgbmFtZToge3sgLiB9fX0Kc3ViamVjdHM6IFt7a2luZDogU2VydmljZUFjY291bnQsIG5hbWU6IHt7ICQuVmFsdWVzLmdyZWV0aW5nIH19LCBuYW1lc3BhY2U6IHt7ICQuUmVsZWFzZS5OYW1lc3BhY2UgfX19XQp7ey0gZW5kIH19Cnt7LSB3aXRoIC5WYWx1ZXMuaW1hZ2UgfX0KLS0tCmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHdlYn0Kc3BlYzoge2NvbnRhaW5lcnM6IFt7bmFtZTogd2ViLCBpbWFnZToge3sgcXVvdGUgLiB9fX1dfQp7ey0gZW5kIH19Cg==,
        modtime: '1970-01-01T00:00:00Z'}
      values: {dropped: by a null, greeting: hello}
      schema: null
      schemamodtime: '0001-01-01T00:00:00Z'
      files: null
      modtime: '1970-01-01T00:00:00Z'
    config:
      dropped: null
      greeting: first
      host: shop-blue.us.example.org
      key: placeholder-variable
      limits: {cpu: 1, memory: 2Gi, ratio: 0.5}
      plan: '007'
      seats: 30
      title: Café
      zones: [a, b]
    manifest: |+
      ---
      # Source: web/templates/web.yaml
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: web}
      data: {greeting: "first", renderer: none}

    version: 1
    namespace: shop-blue
    apply_method: ssa
- manager: Helm
  operation: Update
  object:
    apiVersion: v1
    kind: Secret
    metadata:
      name: sh.helm.release.v1.web.v2
      namespace: shop-blue
      labels: {fleetdeploy.io/inputs: v1-2ac5e03128b161a4d614933ab05606f6, fleetdeploy.io/installed: '1',
        fleetdeploy.io/inventory: web, fleetdeploy.io/revision: '2', fleetdeploy.io/run: shop-second,
        modifiedAt: '1798204448', name: web, owner: helm, status: deployed, version: '2'}
    type: helm.sh/release.v1
  uid: 3cf73f59-8b66-41ca-9541-dcbb8ec39fa3
  release:
    name: web
    info: {first_deployed: '2026-12-25T13:14:08.545212652Z', last_deployed: '2026-12-25T13:14:18.906499776Z',
      description: Upgrade complete, status: deployed}
    chart: *id001
    config:
      dropped: null
      greeting: second
      host: shop-blue.us.example.org
      key: placeholder-variable
      limits: {cpu: 1, memory: 2Gi, ratio: 0.5}
      plan: '007'
      seats: 30
      title: Café
      zones: [a, b]
    manifest: |+
      ---
      # Source: web/templates/web.yaml
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: web}
      data: {greeting: "second", renderer: none}

    version: 2
    namespace: shop-blue
    apply_method: ssa
- manager: fleetdeploy
  operation: Apply
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: fleetdeploy-shard-4b5e57f6eb2f42b9039b
      namespace: fleetdeploy
      labels: {app.kubernetes.io/managed-by: fleetdeploy}
    data: {report.json: '{"formatVersion":1,"run":"shop-second","inputs":"a3164974a13f6377d0fc","shard":1,"shards":2,"round":2,"serial":1,"written":"2026-12-25T13:14:18.392044Z","wave":null,"failures":0,"ending":"finished","why":""}'}
- manager: fleetdeploy
  operation: Update
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: fleetdeploy.shop-blue.web
      namespace: fleetdeploy
      labels: {fleetdeploy.io/inventory: web, fleetdeploy.io/record: target}
    data: {record.json: '{"formatVersion": 1, "namespace": "shop-blue", "release": "web", "healthy": ["feb4d826-4457-4013-8f44-1aa9c2ffab0c",
        "3cf73f59-8b66-41ca-9541-dcbb8ec39fa3"], "soaked": null, "failedInputs": null, "secretKeys": ["key"],
        "changes": [{"run": "shop-first", "at": "2026-12-25T13:14:08.329669+00:00", "action": "install",
        "wave": 1, "before": null, "after": 1, "undone": false}, {"run": "shop-second", "at": "2026-12-25T13:14:18.272179+00:00",
        "action": "upgrade", "wave": 1, "before": 1, "after": 2, "undone": false}]}'}
- manager: helm
  operation: Apply
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: web
      namespace: shop-blue
      labels: {app.kubernetes.io/managed-by: Helm}
      annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop-blue}
    data: {greeting: second, renderer: none}
- manager: helm
  operation: Apply
  object:
    apiVersion: v1
    kind: Secret
    metadata:
      name: fleetdeploy-shared.web-tenant-a
      namespace: tenant-a
      labels: {app.kubernetes.io/managed-by: Helm}
      annotations: {meta.helm.sh/release-name: web-tenant-a, meta.helm.sh/release-namespace: tenant-a}
    type: fleetdeploy.io/shared.v1
    stringData: {objects: '[{"object": {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
        "metadata": {"name": "tenants"}, "rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs":
        ["get"]}]}, "source": "web/templates/web.yaml"}, {"object": {"apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding", "metadata": {"name": "tenants"}, "roleRef": {"apiGroup": "rbac.authorization.k8s.io",
        "kind": "ClusterRole", "name": "tenants"}, "subjects": [{"kind": "ServiceAccount", "name": "second",
        "namespace": "tenant-a"}]}, "source": "web/templates/web.yaml"}]'}
- manager: Helm
  operation: Update
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: sh.helm.release.v1.web-tenant-a.v1
      namespace: tenant-a
      labels: {fleetdeploy.io/inputs: v1-7e3ada2bd95a005382c131820d83da93, fleetdeploy.io/installed: '1',
        fleetdeploy.io/inventory: tenants, fleetdeploy.io/revision: '1', fleetdeploy.io/run: tenants-first,
        modifiedAt: '1798204454', name: web-tenant-a, owner: helm, status: superseded, version: '1'}
  uid: 91bdbed8-5f7b-4423-8f86-47468e2babbd
  release:
    name: web-tenant-a
    info: {first_deployed: '2026-12-25T13:14:14.518031407Z', last_deployed: '2026-12-25T13:14:14.518031407Z',
      description: Install complete, status: superseded}
    chart: *id001
    config: {binding: tenants, greeting: first}
    manifest: |+
      ---
      # Source: generated-by-postrender-1.yaml
      apiVersion: v1
      kind: Secret
      metadata:
        name: fleetdeploy-shared.web-tenant-a
      type: fleetdeploy.io/shared.v1
      data:
        objects: W3sib2JqZWN0IjogeyJhcGlWZXJzaW9uIjogInJiYWMuYXV0aG9yaXphdGlvbi5rOHMuaW8vdjEiLCAia2luZCI6ICJDbHVzdGVyUm9sZSIsICJtZXRhZGF0YSI6IHsibmFtZSI6ICJ0ZW5hbnRzIn0sICJydWxlcyI6IFt7ImFwaUdyb3VwcyI6IFsiIl0sICJyZXNvdXJjZXMiOiBbIm5vZGVzIl0sICJ2ZXJicyI6IFsiZ2V0Il19XX0sICJzb3VyY2UiOiAid2ViL3RlbXBsYXRlcy93ZWIueWFtbCJ9LCB7Im9iamVjdCI6IHsiYXBpVmVyc2lvbiI6ICJyYmFjLmF1dGhvcml6YXRpb24uazhzLmlvL3YxIiwgImtpbmQiOiAiQ2x1c3RlclJvbGVCaW5kaW5nIiwgIm1ldGFkYXRhIjogeyJuYW1lIjogInRlbmFudHMifSwgInJvbGVSZWYiOiB7ImFwaUdyb3VwIjogInJiYWMuYXV0aG9yaXphdGlvbi5rOHMuaW8iLCAia2luZCI6ICJDbHVzdGVyUm9sZSIsICJuYW1lIjogInRlbmFudHMifSwgInN1YmplY3RzIjogW3sia2luZCI6ICJTZXJ2aWNlQWNjb3VudCIsICJuYW1lIjogImZpcnN0IiwgIm5hbWVzcGFjZSI6ICJ0ZW5hbnQtYSJ9XX0sICJzb3VyY2UiOiAid2ViL3RlbXBsYXRlcy93ZWIueWFtbCJ9XQ==

      ---
      # Source: web/templates/web.yaml
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: web-tenant-a}
      data: {greeting: "first", renderer: ours}

    version: 1
    namespace: tenant-a
    apply_method: ssa
- manager: Helm
  operation: Update
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: sh.helm.release.v1.web-tenant-a.v2
      namespace: tenant-a
      labels: {fleetdeploy.io/inputs: v1-ba395e297a57c344e6aee9bfd5c6653b, fleetdeploy.io/installed: '1',
        fleetdeploy.io/inventory: tenants, fleetdeploy.io/revision: '2', fleetdeploy.io/run: tenants-second,
        modifiedAt: '1798204454', name: web-tenant-a, owner: helm, status: deployed, version: '2'}
  uid: ab1ccd65-9cbd-4e51-94d8-820de976886f
  release:
    name: web-tenant-a
    info: {first_deployed: '2026-12-25T13:14:14.518031407Z', last_deployed: '2026-12-25T13:14:22.592785379Z',
      description: Upgrade complete, status: deployed}
    chart: *id001
    config: {binding: tenants, greeting: second}
    manifest: |+
      ---
      # Source: generated-by-postrender-1.yaml
      apiVersion: v1
      kind: Secret
      metadata:
        name: fleetdeploy-shared.web-tenant-a
      type: fleetdeploy.io/shared.v1
      data:
        objects: W3sib2JqZWN0IjogeyJhcGlWZXJzaW9uIjogInJiYWMuYXV0aG9yaXphdGlvbi5rOHMuaW8vdjEiLCAia2luZCI6ICJDbHVzdGVyUm9sZSIsICJtZXRhZGF0YSI6IHsibmFtZSI6ICJ0ZW5hbnRzIn0sICJydWxlcyI6IFt7ImFwaUdyb3VwcyI6IFsiIl0sICJyZXNvdXJjZXMiOiBbIm5vZGVzIl0sICJ2ZXJicyI6IFsiZ2V0Il19XX0sICJzb3VyY2UiOiAid2ViL3RlbXBsYXRlcy93ZWIueWFtbCJ9LCB7Im9iamVjdCI6IHsiYXBpVmVyc2lvbiI6ICJyYmFjLmF1dGhvcml6YXRpb24uazhzLmlvL3YxIiwgImtpbmQiOiAiQ2x1c3RlclJvbGVCaW5kaW5nIiwgIm1ldGFkYXRhIjogeyJuYW1lIjogInRlbmFudHMifSwgInJvbGVSZWYiOiB7ImFwaUdyb3VwIjogInJiYWMuYXV0aG9yaXphdGlvbi5rOHMuaW8iLCAia2luZCI6ICJDbHVzdGVyUm9sZSIsICJuYW1lIjogInRlbmFudHMifSwgInN1YmplY3RzIjogW3sia2luZCI6ICJTZXJ2aWNlQWNjb3VudCIsICJuYW1lIjogInNlY29uZCIsICJuYW1lc3BhY2UiOiAidGVuYW50LWEifV19LCAic291cmNlIjogIndlYi90ZW1wbGF0ZXMvd2ViLnlhbWwifV0=

      ---
      # Source: web/templates/web.yaml
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: web-tenant-a}
      data: {greeting: "second", renderer: ours}

    version: 2
    namespace: tenant-a
    apply_method: ssa
- manager: helm
  operation: Apply
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: web-tenant-a
      namespace: tenant-a
      labels: {app.kubernetes.io/managed-by: Helm}
      annotations: {meta.helm.sh/release-name: web-tenant-a, meta.helm.sh/release-namespace: tenant-a}
    data: {greeting: second, renderer: ours}
- manager: fleetdeploy
  operation: Apply
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: fleetdeploy-shard-056e22b6f7137dc52366
      namespace: tenants-state
      labels: {app.kubernetes.io/managed-by: fleetdeploy}
    data: {report.json: '{"formatVersion":1,"run":"tenants-second","inputs":"5333edb29306e0dfae14","shard":1,"shards":2,"round":2,"serial":1,"written":"2026-12-25T13:14:22.582348Z","wave":null,"failures":0,"ending":"finished","why":""}'}
- manager: fleetdeploy
  operation: Update
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: fleetdeploy.tenant-a.web-tenant-a
      namespace: tenants-state
      labels: {fleetdeploy.io/inventory: tenants, fleetdeploy.io/record: target}
    data: {record.json: '{"formatVersion": 1, "namespace": "tenant-a", "release": "web-tenant-a", "healthy":
        ["91bdbed8-5f7b-4423-8f86-47468e2babbd", "ab1ccd65-9cbd-4e51-94d8-820de976886f"], "soaked": null,
        "failedInputs": null, "secretKeys": [], "changes": [{"run": "tenants-first", "at": "2026-12-25T13:14:14.337587+00:00",
        "action": "install", "wave": 0, "before": null, "after": 1, "undone": false}, {"run": "tenants-second",
        "at": "2026-12-25T13:14:22.304751+00:00", "action": "upgrade", "wave": 0, "before": 1, "after":
        2, "undone": false}]}'}
- manager: fleetdeploy
  operation: Apply
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: tenants
      labels: {app.kubernetes.io/managed-by: fleetdeploy}
      annotations: {fleetdeploy.io/claimants: '{"claimants":{"tenant-a/web-tenant-a":{"chart":"1.0.0","content":"29316cfaefacf05e","items":[0]}},"formatVersion":1,"items":[{"apiGroups":[""],"resources":["nodes"],"verbs":["get"]}]}'}
    rules:
    - verbs: [get]
      apiGroups: ['']
      resources: [nodes]
- manager: fleetdeploy
  operation: Apply
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: tenants
      labels: {app.kubernetes.io/managed-by: fleetdeploy}
      annotations: {fleetdeploy.io/claimants: '{"claimants":{"tenant-a/web-tenant-a":{"chart":"1.0.0","content":"afe1abc533fdcf4e","items":[0]}},"formatVersion":1,"items":[{"kind":"ServiceAccount","name":"second","namespace":"tenant-a"}]}'}
    subjects:
    - {kind: ServiceAccount, name: second, namespace: tenant-a}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenants}
