apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  serviceName: {{ .Release.Name }}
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
        - name: database
          image: database:1.0
          readinessProbe:
            tcpSocket: {port: 5432}
