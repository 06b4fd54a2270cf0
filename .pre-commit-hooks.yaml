- id: nodelint
  name: nodelint
  description: Checks user data, NodeConfig, containerd and kubelet configuration.
  entry: nodelint check --each
  language: python
  files: (?i)(^|/)(user-?data[^/]*|node-?config[^/]*\.(ya?ml|json)|kubelet[^/]*\.(ya?ml|json)|containerd[^/]*\.toml|containerd/config\.toml|[^/]+\.conflist)$
