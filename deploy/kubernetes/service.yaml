apiVersion: v1
kind: Service
metadata:
  name: axdsp
spec:
  # A client that reconnects, or makes unary calls, finds the replica that holds its sessions.
  sessionAffinity: ClientIP
  ports:
    - {name: data, port: 7420, targetPort: data}
