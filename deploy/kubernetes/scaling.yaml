apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: axdsp
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: axdsp}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: axdsp
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: axdsp}
  minReplicas: 2
  maxReplicas: 10
  # Half, so that latency stays low and the others can take over a lost replica's sessions.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 50}
  # Each replica that goes makes its sessions move, so go down slowly.
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
