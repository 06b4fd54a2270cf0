- id: nodelint
  name: nodelint
  description: Checks user data, NodeConfig, containerd and kubelet configuration.
  entry: nodelint check --each
  language: python
  files: |
    (?ix)(^|/)(
      user[-_]?data(\.(txt|mime|sh|ps1|ya?ml))?
      | (node-?config|kubelet|kubelet-config)\.(ya?ml|json)
      | containerd([-/]config)?\.toml
      | [^/]+\.conflist
    )$
