# For a Ray cluster without GPUs: serve deploy serving/cpu.yaml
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
        device: cpu
        serving.retrieval.max_replicas: 8
        serving.generation.max_replicas: 8
