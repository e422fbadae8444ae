apiVersion: apps/v1
kind: Deployment
metadata:
  name: axdsp
spec:
  # The autoscaler sets the number of replicas. A new one is ready before an old one drains.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 5
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7421"
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service would add AXDSP_* variables, and the server reads those as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: axdsp}
      containers:
        - name: axdsp
          image: axdsp
          args:
            - --listen=tls+tcp://0.0.0.0:7420
            - --admin=0.0.0.0:7421
            - --tls-cert=/keys/tls.crt
            - --tls-key=/keys/tls.key
            - --token-key=/keys/token.key.pub
            - --snapshot-key=/keys/snapshot.key
            - --log-format=json
          ports:
            - {name: data, containerPort: 7420}
            - {name: admin, containerPort: 7421}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
          # Whole and equal, so that a node with the static CPU policy gives the pod cores of its own. The
          # server sizes its workers and its memory budget from these limits.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: keys
          # 0440: the server refuses a secret key that others can read.
          secret: {secretName: axdsp-keys, defaultMode: 288}
