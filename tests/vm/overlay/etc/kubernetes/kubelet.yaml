apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
staticPodPath: /etc/kubernetes/manifests
# There is no API server: the kubelet runs static pods alone.
enableServer: false
authentication:
  webhook:
    enabled: false
authorization:
  mode: AlwaysAllow
makeIPTablesUtilChains: false
resolvConf: ""
imageGCHighThresholdPercent: 100
syncFrequency: 10s
