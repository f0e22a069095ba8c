apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
      annotations:
        lab.fleetdeploy.io/ready-after: {{ quote .Values.lab.startSeconds }}
    spec:
      containers:
        - name: operator
          image: operator:1.0
          readinessProbe:
            tcpSocket: {port: 8081}
