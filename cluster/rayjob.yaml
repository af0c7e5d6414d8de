# Trains on 8 GPUs, on a cluster that exists only for this run.
# Set the image and the bucket, then: kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: groundray-train
spec:
  entrypoint: >-
    groundray train /opt/groundray/training/recipes/default-multi-gpu.yaml
    --train s3://my-bucket/turns.jsonl --out s3://my-bucket/my-model
    --workers 8 --set device=cuda --address auto
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  backoffLimit: 2  # on a new cluster, where the same command resumes from the last checkpoint
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams:
        num-cpus: "0"  # its cores are for the driver
      template:
        spec:
          serviceAccountName: groundray  # may read and write your bucket
          containers:
            - name: head
              image: &image registry.example.com/groundray:0.1.0
              securityContext: &unprivileged
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
              resources:
                limits: {cpu: "8", memory: 32Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1  # times the GPUs of a pod, this is --workers
        minReplicas: 1
        maxReplicas: 1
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
                resources:
                  limits: {cpu: "32", memory: 256Gi, nvidia.com/gpu: 8}
