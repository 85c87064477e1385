apiVersion: v1
kind: Service
metadata:
  {{- include "kubeadmiral-py.metadata" . | nindent 2 }}
spec:
  clusterIP: None # each replica is scraped on its own
  selector:
    {{- include "kubeadmiral-py.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
