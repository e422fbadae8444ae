# Clients reach the data port, and only monitoring reaches the admin port. The server connects to nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: axdsp
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: axdsp}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: data}
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {port: admin}
