# First: deploy/make-keys.sh deploy/kubernetes/keys axdsp.NAMESPACE.svc axdsp-failover.NAMESPACE.svc
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs: {app.kubernetes.io/name: axdsp}
    includeSelectors: true

resources:
  - deployment.yaml
  - service.yaml
  - scaling.yaml
  - network-policy.yaml

# Set this to where you pushed the image.
images:
  - {name: axdsp, newName: axdsp, newTag: 0.1.0}

# Its name follows its contents, so new keys roll the replicas.
secretGenerator:
  - name: axdsp-keys
    files:
      - keys/server/tls.crt
      - keys/server/tls.key
      - keys/server/token.key.pub
      - keys/server/snapshot.key
