# A standing cluster for `groundray submit`, which grows to 32 GPUs and shrinks to none.
# Set the image, then: kubectl apply -f cluster/raycluster.yaml
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: groundray
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token  # KubeRay puts a random one in the Secret `groundray`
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
    serviceType: ClusterIP  # reach the dashboard with kubectl port-forward
    rayStartParams:
      num-cpus: "0"  # its cores are for the jobs' drivers
    template:
      spec:
        serviceAccountName: groundray  # may read and write your bucket
        containers:
          - name: head
            image: &image registry.example.com/groundray:0.1.0
            securityContext: *unprivileged
            resources:
              limits: {cpu: "8", memory: 32Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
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
              resources:
                limits: {cpu: "32", memory: 256Gi, nvidia.com/gpu: 8}
