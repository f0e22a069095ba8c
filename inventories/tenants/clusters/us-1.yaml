clusters:
  - name: us-1
    namespacesFrom: {file: us-1.csv}
