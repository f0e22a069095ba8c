fleetdeploy/fleetdeploy-release-shop-blue-web-498e5f4d477a763a:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-release-shop-blue-web-498e5f4d477a763a
    namespace: fleetdeploy
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run shop-second of web (operator@host, process 21021)', fleetdeploy.io/subject: release
        shop-blue/web}
  spec: {holderIdentity: fleetdeploy-0d615b0031355f0d, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:16.216491Z',
    renewTime: '2026-12-25T13:14:16.216491Z'}
shop-blue/fleetdeploy-release-shop-blue-web-498e5f4d477a763a:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-release-shop-blue-web-498e5f4d477a763a
    namespace: shop-blue
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run shop-second of web (operator@host, process 21021)', fleetdeploy.io/subject: release
        shop-blue/web}
  spec: {holderIdentity: fleetdeploy-0d615b0031355f0d, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:16.223761Z',
    renewTime: '2026-12-25T13:14:16.223761Z'}
tenant-a/fleetdeploy-release-tenant-a-web-tenant-a-ebcca11f32339d3e:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-release-tenant-a-web-tenant-a-ebcca11f32339d3e
    namespace: tenant-a
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run tenants-second of tenants (operator@host, process 21161)', fleetdeploy.io/subject: release
        tenant-a/web-tenant-a}
  spec: {holderIdentity: fleetdeploy-3b118d2ade36edcb, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:20.347010Z',
    renewTime: '2026-12-25T13:14:20.347010Z'}
tenant-b/fleetdeploy-release-tenant-b-web-tenant-b-5e34426c9a6aa1e3:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-release-tenant-b-web-tenant-b-5e34426c9a6aa1e3
    namespace: tenant-b
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run tenants-second of tenants (operator@host, process 21161)', fleetdeploy.io/subject: release
        tenant-b/web-tenant-b}
  spec: {holderIdentity: fleetdeploy-3b118d2ade36edcb, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:20.347512Z',
    renewTime: '2026-12-25T13:14:20.347512Z'}
tenants-state/fleetdeploy-clusterrole-tenants-rbac-authoriza-4474eea96cafab89:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-clusterrole-tenants-rbac-authoriza-4474eea96cafab89
    namespace: tenants-state
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run tenants-second of tenants (operator@host, process 21161)', fleetdeploy.io/subject: ClusterRole/tenants/rbac.authorization.k8s.io}
  spec: {holderIdentity: fleetdeploy-3b118d2ade36edcb, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:20.372386Z',
    renewTime: '2026-12-25T13:14:20.372386Z'}
tenants-state/fleetdeploy-clusterrolebinding-tenants-rbac-au-7a0b8f68bf7efc23:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-clusterrolebinding-tenants-rbac-au-7a0b8f68bf7efc23
    namespace: tenants-state
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run tenants-second of tenants (operator@host, process 21161)', fleetdeploy.io/subject: ClusterRoleBinding/tenants/rbac.authorization.k8s.io}
  spec: {holderIdentity: fleetdeploy-3b118d2ade36edcb, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:20.386997Z',
    renewTime: '2026-12-25T13:14:20.386997Z'}
tenants-state/fleetdeploy-release-tenant-a-web-tenant-a-ebcca11f32339d3e:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-release-tenant-a-web-tenant-a-ebcca11f32339d3e
    namespace: tenants-state
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run tenants-second of tenants (operator@host, process 21161)', fleetdeploy.io/subject: release
        tenant-a/web-tenant-a}
  spec: {holderIdentity: fleetdeploy-3b118d2ade36edcb, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:20.351114Z',
    renewTime: '2026-12-25T13:14:20.351114Z'}
tenants-state/fleetdeploy-release-tenant-b-web-tenant-b-5e34426c9a6aa1e3:
  kind: Lease
  apiVersion: coordination.k8s.io/v1
  metadata:
    name: fleetdeploy-release-tenant-b-web-tenant-b-5e34426c9a6aa1e3
    namespace: tenants-state
    labels: {fleetdeploy.io/lock-format: '1'}
    annotations: {fleetdeploy.io/holder: 'run tenants-second of tenants (operator@host, process 21161)', fleetdeploy.io/subject: release
        tenant-b/web-tenant-b}
  spec: {holderIdentity: fleetdeploy-3b118d2ade36edcb, leaseDurationSeconds: 27, acquireTime: '2026-12-25T13:14:20.352654Z',
    renewTime: '2026-12-25T13:14:20.352654Z'}
