apiVersion: v1
kind: Service
metadata:
  name: axdsp
spec:
  # A client that reconnects, or makes unary calls, finds the replica that holds its sessions.
  sessionAffinity: ClientIP
  ports:
    - {name: data, port: 7420, targetPort: data}
---
apiVersion: v1
kind: Service
metadata:
  name: axdsp-failover
spec:
  # For clients with failover. Each connection may go to any replica, so a new attempt can avoid a dead one,
  # and one host's clients spread over all of them.
  sessionAffinity: None
  ports:
    - {name: data, port: 7420, targetPort: data}
