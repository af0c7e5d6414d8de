# Serves a model on one to four GPUs, as the load asks. The Secret `groundray-api` holds the API key.
# Set the image and the model, then: kubectl apply -f cluster/rayservice.yaml
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: groundray-chat
spec:
  serveConfigV2: |
    http_options:
      host: 0.0.0.0
      port: 8000
    logging_config:
      enable_access_log: false
    applications:
      - name: groundray
        import_path: groundray.serving.app:build
        args:
          model: s3://my-bucket/my-model  # change it and apply again to roll out another
          # index: s3://my-bucket/my-index
          settings:  # as for --set
            device: cuda
            serving:
              ingress_replicas: 2
              # At their most, the replicas leave one of the four cards for a rollout.
              retrieval: {gpus: 0.25, batch_size: 64, target_requests: 48, max_replicas: 4}
              generation: {gpus: 0.25, batch_size: 128, target_requests: 96, max_replicas: 8}
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
      securityContext: &unprivileged
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
    headGroupSpec:
      serviceType: ClusterIP  # the dashboard shares this type: put an Ingress before port 8000 only
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          serviceAccountName: groundray  # may read your bucket
          containers:
            - name: head
              image: &image registry.example.com/groundray:0.1.0
              securityContext: *unprivileged
              env: &key  # any node may be the one that builds the application
                - name: GROUNDRAY_API_KEY
                  valueFrom:
                    secretKeyRef: {name: groundray-api, key: key}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: groundray
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                securityContext: *unprivileged
                env: *key
                resources:
                  limits: {cpu: "6", memory: 28Gi, nvidia.com/gpu: 1}
