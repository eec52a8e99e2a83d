# One worker, with SQLite on a volume. Choose block storage, not NFS, and never more than one replica.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: housecall
  namespace: housecall
spec:
  replicas: 1
  serviceName: housecall
  selector:
    matchLabels:
      app.kubernetes.io/name: housecall
  template:
    metadata:
      labels:
        app.kubernetes.io/name: housecall
    spec:
      serviceAccountName: housecall
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: housecall
          image: housecall:0.1.0  # build deploy/Dockerfile, and push it to your registry
          envFrom:
            - secretRef: {name: housecall}  # HOUSECALL_TOKEN, and the credentials that the configuration names
          ports:
            - {name: http, containerPort: 8710}
          startupProbe:  # a migration may take minutes
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:  # until the Service has stopped sending to it
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/housecall}
            - {name: config, mountPath: /var/lib/housecall/housecall.yaml, subPath: housecall.yaml, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: housecall}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
