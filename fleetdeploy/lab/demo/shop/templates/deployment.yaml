apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
      annotations:
        lab.fleetdeploy.io/ready-after: {{ quote .Values.lab.startSeconds }}
        {{- with .Values.lab.log }}
        lab.fleetdeploy.io/log: {{ quote . }}
        {{- end }}
    spec:
      {{- if .Values.priorityClass }}
      priorityClassName: {{ .Release.Name }}
      {{- end }}
      containers:
        - name: shop
          image: {{ .Values.image }}
          env:
            - name: SHOP_HOST
              value: {{ quote .Values.host }}
          readinessProbe:
            httpGet: {path: /, port: 80}
