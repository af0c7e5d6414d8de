# For a Ray cluster with GPUs: serve deploy serving/gpu.yaml
# The model must be an s3:// or gs:// URL, or at the same path on every node.
http_options:
  host: 127.0.0.1  # any other needs GROUNDRAY_API_KEY in the environment of Ray's nodes
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: groundray
    import_path: groundray.serving.app:build
    args:
      model: /models/my-model  # change it and deploy again to roll out another
      # index: /models/my-index
      settings:  # as for --set
        device: cuda
        serving:
          ingress_replicas: 2
          # The two share a card, and leave half of it for a rollout or for scaling up.
          retrieval: {gpus: 0.25, batch_size: 64, target_requests: 48}
          generation: {gpus: 0.25, batch_size: 128, target_requests: 96}
