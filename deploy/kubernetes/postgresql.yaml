# Several workers on your PostgreSQL. They keep nothing of their own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: housecall
  namespace: housecall
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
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
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: housecall
      containers:
        - name: housecall
          image: housecall:0.1.0  # build deploy/Dockerfile, and push it to your registry
          envFrom:
            - secretRef: {name: housecall}  # HOUSECALL_TOKEN, and the credentials that the configuration names
          env:
            - name: HOUSECALL_DATABASE_URL  # named here so that without it no pod starts on a SQLite of its own
              valueFrom:
                secretKeyRef: {name: housecall, key: HOUSECALL_DATABASE_URL}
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
        - {name: home, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: housecall
  namespace: housecall
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: housecall
