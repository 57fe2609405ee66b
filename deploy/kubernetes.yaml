# Two replicas on a Postgres or Redis of yours, whose URL is in a Secret. See docs/service.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: memsvc
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: memsvc
  template:
    metadata:
      labels:
        app.kubernetes.io/name: memsvc
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: memsvc
          image: memsvc:0.1.0 # built from deploy/Dockerfile; give its name in your registry
          env:
            - name: MEMSVC_STORE
              valueFrom:
                secretKeyRef:
                  name: memsvc
                  key: store
          ports:
            - name: grpc
              containerPort: 50051
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 90
          # Needs the store, so a replica that has lost it gets no calls, and is not restarted.
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The server refuses calls from SIGTERM on, so the Service must drop the pod first.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /var/lib/memsvc
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: home
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: memsvc
spec:
  selector:
    app.kubernetes.io/name: memsvc
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
      appProtocol: kubernetes.io/h2c
    - name: http
      port: 8080
      targetPort: http
