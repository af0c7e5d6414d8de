# A head on demand, and up to four spot workers of 8 A100s. Set the image and the two profiles, then:
#   ray up cluster/aws.yaml --disable-usage-stats
cluster_name: groundray
auth_mode: token  # `ray up` sends this machine's token, and makes one if there is none
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: false
  # Ray's own security group opens SSH, and nothing else, to the outside.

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
      InstanceType: m7i.2xlarge
      # Ubuntu with Docker and NVIDIA's driver. Ray's default image is too old for CUDA 13.
      ImageId: &ami resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      # May use your bucket, manage EC2 instances, read that SSM parameter and pass the workers' role.
      IamInstanceProfile: {Name: groundray-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 96, GPU: 8}
    node_config:
      InstanceType: p4d.24xlarge
      InstanceMarketOptions: {MarketType: spot}
      ImageId: *ami
      IamInstanceProfile: {Name: groundray-worker}  # may use your bucket
      BlockDeviceMappings: *disk

initialization_commands: []  # on each host, before the pull: log in to a private registry here
setup_commands: []  # the image has everything, and Ray's defaults would install more
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  # The dashboard stays on loopback: `ray dashboard cluster/aws.yaml` tunnels to it.
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
