# A head on demand, and up to four spot workers of 8 A100s. Set the image and the project, then:
#   ray up cluster/gcp.yaml --disable-usage-stats
cluster_name: groundray
auth_mode: token  # `ray up` sends this machine's token, and makes one if there is none
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: gcp
  project_id: my-project
  region: us-central1
  availability_zone: us-central1-a

auth:
  ssh_user: ubuntu

docker:
  image: registry.example.com/groundray:0.1.0
  container_name: groundray
  run_options: ["--ulimit nofile=65536:65536"]
  worker_run_options: ["--gpus all"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # its cores are for the jobs' drivers
    node_config:
      machineType: n2-standard-8
      disks: &disk
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 200
            # It must have Docker, NVIDIA's container toolkit and a driver for CUDA 13.
            sourceImage: projects/deeplearning-platform-release/global/images/family/common-cu129-ubuntu-2204-nvidia-580
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 96, GPU: 8}
    node_config:
      machineType: a2-highgpu-8g
      disks: *disk
      scheduling:
        provisioningModel: SPOT
        instanceTerminationAction: DELETE
        onHostMaintenance: TERMINATE
        automaticRestart: false
      # Ray gives its own account only to the head. This one may use your bucket.
      serviceAccounts:
        - email: groundray-worker@my-project.iam.gserviceaccount.com
          scopes: [https://www.googleapis.com/auth/cloud-platform]

initialization_commands: []  # on each host, before the pull: log in to a private registry here
setup_commands: []  # the image has everything, and Ray's defaults would install more
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  # The dashboard stays on loopback: `ray dashboard cluster/gcp.yaml` tunnels to it.
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
